// Package rules runs the rules that users write: regex, keyword, entropy and condition.
package rules

import (
	"encoding/json"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// Action is what happens to a write that matches.
type Action string

// The actions, mildest first.
const (
	Flag       Action = "flag"
	Mask       Action = "mask"
	Quarantine Action = "quarantine"
	Block      Action = "block"
)

// Actions lists every action, mildest first.
func Actions() []Action { return []Action{Flag, Mask, Quarantine, Block} }

// The kinds of rule.
const (
	KindRegex     = "regex"
	KindKeyword   = "keyword"
	KindEntropy   = "entropy"
	KindCondition = "condition"
)

// Kinds lists every kind of rule.
func Kinds() []string { return []string{KindRegex, KindKeyword, KindEntropy, KindCondition} }

// A Rule is one user's rule.
type Rule struct {
	ID       int64              `json:"id,omitempty" yaml:"-"`
	Name     string             `json:"name" yaml:"name"`
	Kind     string             `json:"kind" yaml:"kind"`
	Severity detectors.Severity `json:"severity,omitempty" yaml:"severity,omitempty"`
	// Scope is a glob of entity paths. Empty means all.
	Scope  string `json:"scope" yaml:"scope,omitempty"`
	Action Action `json:"action" yaml:"action,omitempty"`
	// Disabled rules are checked, but match nothing.
	Disabled bool `json:"-" yaml:"disabled,omitempty"`

	Pattern  string   `json:"pattern,omitempty" yaml:"pattern,omitempty"`
	Keywords []string `json:"keywords,omitempty" yaml:"keywords,omitempty"`
	// MinEntropy is in bits per character.
	MinEntropy float64 `json:"min_entropy,omitempty" yaml:"min_entropy,omitempty"`
	// Conditions must all hold.
	Conditions []Condition `json:"conditions,omitempty" yaml:"conditions,omitempty"`
}

// A Condition compares one field of an entry with a value.
type Condition struct {
	Field string          `json:"field"`
	Op    string          `json:"op"`
	Value json.RawMessage `json:"value"`
}

// An Entry is what rules look at.
type Entry struct {
	EntityPath, Key, AgentID, MemoryType string
	// Text is the value as stored, JSON or plain, with secrets already masked.
	Text        string
	Confidence  *float64
	RecallCount int64
	Shared      bool
}

// A Hit is a rule's match, in category policy. Its span is bytes of Entry.Text, and is empty for
// a condition rule.
type Hit struct {
	detectors.Match
	Rule *Rule
}

// Types describes the matches of this package. A hit's signal names its rule.
func Types() []detectors.Info {
	describe := func(kind, title, why string) detectors.Info {
		return detectors.Info{
			Type: kind + "_rule", Category: detectors.Policy, Severity: detectors.Medium, Title: title, Why: why,
			Advice: "Correct or quarantine the entry. If it is acceptable, narrow the rule or allowlist the path.",
		}
	}
	return []detectors.Info{
		describe(KindRegex, "Pattern rule matched", "The text matches the regular expression of one of your rules."),
		describe(KindKeyword, "Keyword rule matched", "The text holds a keyword of one of your rules."),
		describe(KindEntropy, "Entropy rule matched", "The text holds a token as random as one of your rules looks for."),
		describe(KindCondition, "Condition rule matched", "The entry meets every condition of one of your rules."),
	}
}
