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

// A Rule is one user's rule.
type Rule struct {
	ID         int64
	Name       string
	Kind       string
	Severity   detectors.Severity
	Scope      string
	Action     Action
	Pattern    string
	Keywords   []string
	MinEntropy float64
	Conditions []Condition
}

// A Condition compares one field of an entry with a value.
type Condition struct {
	Field string
	Op    string
	Value json.RawMessage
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

// A Set is compiled rules. It is safe for concurrent use.
type Set struct{}

// Compile checks rules and prepares them to run together.
func Compile(rules []Rule) (*Set, error) { return &Set{}, nil }

// Match returns the entry's hits, ordered by Start.
func (s *Set) Match(entry Entry) []Hit { return nil }

// Empty reports whether the set has no rule.
func (s *Set) Empty() bool { return true }
