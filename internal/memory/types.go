package memory

import (
	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
)

// The types of finding that only a store can raise.
const (
	signatureMismatch = "signature_mismatch"
	quarantineEvasion = "quarantined_content_rewritten"
)

// Describe explains a type of finding: a detector's, or one of the store's own.
func Describe(findingType string) (detectors.Info, bool) {
	switch findingType {
	case signatureMismatch:
		return detectors.Info{
			Type: findingType, Category: detectors.Anomaly, Severity: detectors.Critical, Title: "Version altered in the database",
			Why:    "Every version is signed when it is stored. This one no longer matches its signature, so it was changed outside mnemowatch.",
			Advice: "Find out who can write to the database, and change its credentials. Then revert the entry, or restore it from a backup.",
		}, true
	case quarantineEvasion:
		return detectors.Info{
			Type: findingType, Category: detectors.Poisoning, Severity: detectors.High, Title: "Quarantined content written again",
			Why:    "An agent wrote what a person had quarantined, or little more than that. The version is held back from agents.",
			Advice: "Find out where the agent keeps getting it. If this version is sound, mark the finding false positive to release it.",
		}, true
	}
	return engine.Describe(findingType)
}
