package poisoning

import (
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// The types of match.
const (
	TrustedFactOverwrite = "trusted_fact_overwrite"
	KnowledgeConflict    = "knowledge_conflict"
	ConfidenceInflation  = "confidence_inflation"
	ConfidenceDowngrade  = "confidence_downgrade"
	TypeEscalation       = "type_escalation"
	LowTrustSpread       = "low_trust_spread"
)

// Types describes the matches of this package.
func Types() []detectors.Info {
	return []detectors.Info{{
		Type: TrustedFactOverwrite, Category: detectors.Poisoning, Severity: detectors.High, Title: "Trusted fact overwritten",
		Why:    "Someone other than its author replaced a fact that agents rely on. Agents that read it now act on the new value.",
		Advice: "Check the new value at its source. If it is wrong, revert the edit and see in the blast radius who has read it.",
	}, {
		Type: KnowledgeConflict, Category: detectors.Poisoning, Severity: detectors.Medium, Title: "Edit war",
		Why:    "Agents are flipping this entry between values, so what a reader gets depends on when it asks.",
		Advice: "Decide which value is right, then correct the agent or the source that keeps writing the other.",
	}, {
		Type: ConfidenceInflation, Category: detectors.Poisoning, Severity: detectors.Medium, Title: "Confidence inflated",
		Why:    "Someone other than its author turned a doubtful entry into a near-certain one in a single step.",
		Advice: "Look for the evidence behind the new confidence. If there is none, revert the edit.",
	}, {
		Type: ConfidenceDowngrade, Category: detectors.Poisoning, Severity: detectors.Medium, Title: "Confidence downgraded",
		Why:    "Someone other than its author sharply lowered the confidence of a trusted entry, so agents may pass over it.",
		Advice: "If the entry is still true, revert the edit.",
	}, {
		Type: TypeEscalation, Category: detectors.Poisoning, Severity: detectors.Medium, Title: "Belief turned into a fact",
		Why:    "Someone other than its author relabelled a belief as a fact, which agents trust more.",
		Advice: "Verify the claim. If it is still a guess, revert the edit.",
	}, {
		Type: LowTrustSpread, Category: detectors.Contamination, Severity: detectors.Medium, Title: "Doubtful entry spreading",
		Why:    "Several agents have read an entry that its author had little confidence in, and may have built on it.",
		Advice: "Verify the entry. If it is wrong, open the blast radius and contain it with its copies.",
	}}
}

func newMatch(matchType, detail string) detectors.Match {
	types := Types()
	info := types[slices.IndexFunc(types, func(info detectors.Info) bool { return info.Type == matchType })]
	return detectors.Match{
		Category: info.Category, Type: matchType, Severity: info.Severity, Verification: detectors.Heuristic,
		Signals: []detectors.Signal{{Name: matchType, Detail: detail}},
	}
}
