// Package standards names the OWASP and CWE entries that a finding falls under.
package standards

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// An Entry is one item of a public catalogue of risks.
type Entry struct {
	// Catalogue is OWASP or CWE.
	Catalogue string `json:"catalogue"`
	// ID is as the catalogue writes it: "LLM01", "CWE-798".
	ID   string `json:"id"`
	Name string `json:"name"`
	URL  string `json:"url"`
}

// The catalogues.
const (
	OWASP = "OWASP"
	CWE   = "CWE"
)

const (
	llmRisks   = "https://genai.owasp.org/llmrisk/"
	weaknesses = "https://cwe.mitre.org/data/definitions/"
)

var (
	memoryPoisoning = Entry{OWASP, "ASI06", "Memory and Context Poisoning", "https://genai.owasp.org/resource/owasp-top-10-for-agentic-applications-for-2026/"}
	promptInjection = Entry{OWASP, "LLM01", "Prompt Injection", llmRisks + "llm01-prompt-injection/"}
	disclosure      = Entry{OWASP, "LLM02", "Sensitive Information Disclosure", llmRisks + "llm022025-sensitive-information-disclosure/"}

	hardcodedPassword   = Entry{CWE, "CWE-259", "Use of Hard-coded Password", weaknesses + "259.html"}
	cleartextStorage    = Entry{CWE, "CWE-312", "Cleartext Storage of Sensitive Information", weaknesses + "312.html"}
	hardcodedKey        = Entry{CWE, "CWE-321", "Use of Hard-coded Cryptographic Key", weaknesses + "321.html"}
	unverifiedData      = Entry{CWE, "CWE-345", "Insufficient Verification of Data Authenticity", weaknesses + "345.html"}
	untrustedData       = Entry{CWE, "CWE-349", "Acceptance of Extraneous Untrusted Data With Trusted Data", weaknesses + "349.html"}
	personalInformation = Entry{CWE, "CWE-359", "Exposure of Private Personal Information to an Unauthorized Actor", weaknesses + "359.html"}
	hardcodedCredential = Entry{CWE, "CWE-798", "Use of Hard-coded Credentials", weaknesses + "798.html"}
	unsafePrompt        = Entry{CWE, "CWE-1427", "Improper Neutralization of Input Used for LLM Prompting", weaknesses + "1427.html"}
)

// For lists the entries for a type of finding, OWASP's first. A user's own rule has none.
func For(category detectors.Category, findingType string) []Entry {
	switch category {
	case detectors.Secret:
		return []Entry{disclosure, credentialWeakness(findingType), cleartextStorage}
	case detectors.PII:
		return []Entry{disclosure, personalInformation}
	case detectors.Injection:
		return []Entry{memoryPoisoning, promptInjection, unsafePrompt}
	case detectors.Poisoning, detectors.Contamination:
		return []Entry{memoryPoisoning, untrustedData}
	case detectors.Contradiction, detectors.Anomaly:
		return []Entry{memoryPoisoning, unverifiedData}
	default:
		return nil
	}
}

// IDs lists the identifiers of those entries that belong to a catalogue.
func IDs(entries []Entry, catalogue string) []string {
	var ids []string
	for _, entry := range entries {
		if entry.Catalogue == catalogue {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

func credentialWeakness(secretType string) Entry {
	switch {
	case strings.Contains(secretType, "private_key"):
		return hardcodedKey
	case strings.Contains(secretType, "password"):
		return hardcodedPassword
	default:
		return hardcodedCredential
	}
}
