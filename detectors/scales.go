package detectors

import (
	"fmt"
	"slices"
	"strings"
)

// Category is the kind of problem.
type Category string

// The categories.
const (
	Secret        Category = "secret"
	PII           Category = "pii"
	Injection     Category = "injection"
	Contradiction Category = "contradiction"
	Anomaly       Category = "anomaly"
	Poisoning     Category = "poisoning"
	Contamination Category = "contamination"
	Policy        Category = "policy"
)

// Categories lists every category, in the order people see them.
func Categories() []Category {
	return []Category{Secret, PII, Injection, Contradiction, Anomaly, Poisoning, Contamination, Policy}
}

// ParseCategory reads a category's name, in any case.
func ParseCategory(name string) (Category, error) {
	if category := Category(strings.ToLower(strings.TrimSpace(name))); slices.Contains(Categories(), category) {
		return category, nil
	}
	return "", fmt.Errorf("unknown category %q: use one of %v", name, Categories())
}

// Severity is how bad a problem would be. A greater value is worse.
type Severity int

// The severities. Their numbers are stored, so they never change.
const (
	Informational Severity = iota + 1
	Low
	Medium
	High
	Critical
)

var severityNames = [...]string{"unknown", "info", "low", "medium", "high", "critical"}

// Severities lists every severity, worst first.
func Severities() []Severity { return []Severity{Critical, High, Medium, Low, Informational} }

// ParseSeverity reads a severity's name, in any case.
func ParseSeverity(name string) (Severity, error) {
	if rank := slices.Index(severityNames[:], strings.ToLower(strings.TrimSpace(name))); rank > 0 {
		return Severity(rank), nil
	}
	return 0, fmt.Errorf("unknown severity %q: use one of %v", name, Severities())
}

func (s Severity) String() string {
	if s < Informational || s > Critical {
		return severityNames[0]
	}
	return severityNames[s]
}

// MarshalText writes the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the severity's name.
func (s *Severity) UnmarshalText(name []byte) (err error) {
	*s, err = ParseSeverity(string(name))
	return err
}

// Verification is how sure a match is.
type Verification string

// The levels of verification.
const (
	// Live means that the vendor says the key works.
	Live Verification = "confirmed"
	// Structural means proven by format, or by two independent signals.
	Structural Verification = "structural"
	// Heuristic means one pattern.
	Heuristic Verification = "heuristic"
)

// Confirmed reports whether a match this sure belongs in the Confirmed lane.
func (v Verification) Confirmed() bool { return v == Live || v == Structural }
