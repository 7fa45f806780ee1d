package policy

import (
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
)

// Settings are a tenant's choices. What is missing from the stored JSON keeps its default.
type Settings struct {
	OnWrite    map[detectors.Category]Response `json:"on_write"`
	Thresholds poisoning.Thresholds            `json:"thresholds"`
	// Liveness allows asking vendors whether a found key works.
	Liveness bool `json:"liveness"`
}

// A Response is what happens to a write with a match in one category.
type Response struct {
	Action rules.Action `json:"action"`
	// Potential extends the action to every match above info. Otherwise it applies to Confirmed
	// matches, and to secrets and personal data of severity high and above.
	Potential bool `json:"potential"`
}

// DefaultSettings are those of a new tenant.
func DefaultSettings() Settings {
	return Settings{
		OnWrite: map[detectors.Category]Response{
			detectors.Secret:    {Action: rules.Mask},
			detectors.PII:       {Action: rules.Mask},
			detectors.Injection: {Action: rules.Quarantine},
			detectors.Anomaly:   {Action: rules.Flag},
			detectors.Poisoning: {Action: rules.Flag},
		},
		Thresholds: poisoning.DefaultThresholds(),
	}
}

// ActionsFor lists the actions that a category can be given. It is empty for those that are not
// known at the time of a write, and for policy, where each rule has its own.
func ActionsFor(category detectors.Category) []rules.Action {
	switch category {
	case detectors.Secret, detectors.PII:
		return rules.Actions()
	case detectors.Injection, detectors.Anomaly, detectors.Poisoning:
		return []rules.Action{rules.Flag, rules.Quarantine, rules.Block}
	}
	return nil
}

// AtLeast reports whether an action is as strict as another.
func AtLeast(action, other rules.Action) bool {
	actions := rules.Actions()
	return slices.Index(actions, action) >= slices.Index(actions, other)
}
