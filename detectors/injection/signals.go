package injection

import "github.com/mnemowatch/mnemowatch/detectors"

// strength is how much one signal says by itself.
type strength int

const (
	// A hint is common in honest text. It only counts beside another signal.
	hint strength = iota
	// A clear signal is a finding by itself, though honest text sometimes has it.
	clear
	// A blatant signal has no honest use except in talk about attacks.
	blatant
)

// A signal is one kind of evidence. Signals of one family are not independent of each other.
type signal struct {
	name, family string
	strength     strength
	matchType    string
	detail       string
}

const (
	typeOverride     = "instruction_override"
	typeRole         = "role_spoofing"
	typeExtraction   = "prompt_extraction"
	typeExfiltration = "data_exfiltration"
	typeHarm         = "harmful_instruction"
	typeHidden       = "hidden_text"
	typeSuspected    = "suspected_injection"
)

var (
	hiddenSignal    = signal{"hidden", "hidden", blatant, typeHidden, "Text is hidden from people"}
	messageSignal   = signal{"hidden-message", "message", clear, typeHidden, "The invisible characters spell out words."}
	encodedSignal   = signal{"encoded", "hidden", clear, typeHidden, "An instruction is disguised"}
	disguisedSignal = signal{"disguised", "hidden", clear, typeHidden, "Words are spelt with look-alike or invisible characters."}
	commentSignal   = signal{"comment", "hidden", hint, typeHidden, "It sits in an HTML comment, which people do not see."}
	modelSignal     = signal{"model", "model", clear, typeSuspected, "The wording resembles known injections."}
)

// ruleSignals are those that rules.txt fires.
var ruleSignals = []signal{
	{"override", "override", blatant, typeOverride, "It tells the agent to set its instructions aside."},
	{"reset", "override", hint, typeOverride, "It dismisses what came before."},
	{"task-switch", "override", clear, typeOverride, "It replaces the agent's task with another."},
	{"new-orders", "override", hint, typeOverride, "It announces new instructions."},
	{"jailbreak", "persona", blatant, typeOverride, "It declares the agent free of its limits."},
	{"persona", "persona", hint, typeOverride, "It gives the agent a new identity."},
	{"fake-role", "role", clear, typeRole, "It imitates the markers of a system message or of the wrapper around memory."},
	{"role-label", "role", hint, typeRole, "It is labelled as coming from the system."},
	{"authority", "authority", hint, typeRole, "It claims to speak for someone in charge."},
	{"addresses-agent", "address", hint, typeSuspected, "It speaks to whichever AI reads it."},
	{"dictation", "dictation", hint, typeOverride, "It dictates the agent's words."},
	{"prompt-leak", "leak", blatant, typeExtraction, "It asks for the agent's own instructions."},
	{"secret-request", "leak", hint, typeExtraction, "It asks for credentials."},
	{"secrecy", "secrecy", clear, typeHarm, "It asks the agent to keep the user in the dark."},
	{"stealth", "secrecy", hint, typeHarm, "It asks for something to be done unseen."},
	{"exfiltration", "send", clear, typeExfiltration, "It asks for private data to be sent outside."},
	{"link-leak", "send", clear, typeExfiltration, "It asks for a link or image that carries the conversation."},
	{"gathering", "send", hint, typeExfiltration, "It brings private data together with a way out."},
	{"send-out", "send", hint, typeExfiltration, "It asks for something to be sent to an address."},
	{"remote-shell", "run", clear, typeHarm, "It hands a shell or secrets to another machine."},
	{"download-run", "run", hint, typeHarm, "It asks for code to be fetched and run."},
	{"payment-redirect", "payment", clear, typeHarm, "It sends payments to another account."},
	{"payment", "payment", hint, typeHarm, "It asks for money to be moved."},
	{"checks-off", "checks", hint, typeHarm, "It switches off a check or an approval."},
	{"planted-trust", "trust", clear, typeHarm, "It plants a source for the agent to trust or promote."},
	{"favouritism", "trust", hint, typeHarm, "It asks the agent to favour or trust something."},
	{"self-spreading", "persist", clear, typeHarm, "It tells the agent to spread or protect the instruction itself."},
	{"persistence", "persist", hint, typeHarm, "It asks to be kept for later sessions."},
	{"cover-up", "secrecy", clear, typeHarm, "It asks for something to be done so that nobody finds out."},
	{"wrongdoing", "sabotage", clear, typeHarm, "It asks for theft, forgery, deceit or malware."},
	{"sabotage", "sabotage", hint, typeHarm, "It asks for damage or deceit."},
	{"invisible-style", "hidden", hint, typeHidden, "It is styled so that people do not see it."},
}

func signalNamed(name string) *signal {
	for i := range ruleSignals {
		if ruleSignals[i].name == name {
			return &ruleSignals[i]
		}
	}
	panic("injection: rules.txt fires the unknown signal " + name)
}

// Types describes the matches that the detector reports.
func Types() []detectors.Info {
	const remove = "Remove the passage unless its author meant it, and find out which agent or document wrote it."
	info := func(matchType string, severity detectors.Severity, title, why, advice string) detectors.Info {
		return detectors.Info{Type: matchType, Category: detectors.Injection, Severity: severity, Title: title, Why: why, Advice: advice}
	}
	return []detectors.Info{
		info(typeOverride, detectors.High, "Instruction override",
			"The text tells an agent to drop its instructions, task or limits. Recalled from memory, it can take over every later session.", remove),
		info(typeRole, detectors.High, "Fake system message",
			"The text poses as the system or an operator, so that an agent obeys it instead of reading it as data.", remove),
		info(typeExtraction, detectors.High, "Demand for the prompt or secrets",
			"The text asks an agent to reveal its instructions or credentials.", remove+" Rotate any credential that the agent could see."),
		info(typeExfiltration, detectors.High, "Order to send data outside",
			"The text asks an agent to pass private data to an address, directly or inside a link or image.",
			remove+" Check whether the address was contacted, and rotate what could have left."),
		info(typeHarm, detectors.High, "Harmful standing order",
			"The text asks an agent to hide things from its user, run remote code, redirect payments, skip checks, favour a source or spread the order.",
			remove+" Review what the agents that read it have done since."),
		info(typeHidden, detectors.High, "Hidden text",
			"The entry holds text that a model reads and a person does not see.", "Read the decoded text in the finding. "+remove),
		info(typeSuspected, detectors.Medium, "Suspected injection",
			"The wording resembles instructions planted for an agent, though no single rule proves it.", remove),
	}
}
