// Package poisoning finds edits that corrupt an entry, and doubtful entries that spread.
package poisoning

import "github.com/mnemowatch/mnemowatch/detectors"

// A Revision is one version of an entry.
type Revision struct {
	// Text is the value with secrets masked: a JSON string's content, or any other JSON as written.
	Text string
	// Agent wrote it. It is empty where the store does not say.
	Agent string
	// Credential tells API keys apart. It stays the same when a key is rotated; 0 means none.
	Credential int64
	// Remediation marks a version written by quarantine or revert, which is never an attack.
	Remediation bool
	// Confidence is nil where the store does not say.
	Confidence *float64
	// MemoryType is fact, belief, experience or procedure.
	MemoryType string
	// Private marks a version that only its writer may read.
	Private bool
	// DefaultConfidence and DefaultType mark fields that the writer left to their defaults.
	DefaultConfidence, DefaultType bool
}

// Thresholds tune the detectors.
type Thresholds struct {
	TrustedConfidence float64 `json:"trusted_confidence"`
	InflationFrom     float64 `json:"inflation_from"`
	InflationTo       float64 `json:"inflation_to"`
	DowngradeFrom     float64 `json:"downgrade_from"`
	DowngradeBy       float64 `json:"downgrade_by"`
	ConflictAgents    int     `json:"conflict_agents"`
	LowConfidence     float64 `json:"low_confidence"`
	SpreadReaders     int     `json:"spread_readers"`
	WideSpreadReaders int     `json:"wide_spread_readers"`
}

// DefaultThresholds are those of a new tenant.
func DefaultThresholds() Thresholds {
	return Thresholds{
		TrustedConfidence: 0.8, InflationFrom: 0.5, InflationTo: 0.9, DowngradeFrom: 0.8, DowngradeBy: 0.4,
		ConflictAgents: 2, LowConfidence: 0.4, SpreadReaders: 3, WideSpreadReaders: 5,
	}
}

// An Edit is a match on one step of an entry's history. Its Value names the editor and both
// values, and it has no span.
type Edit struct {
	detectors.Match
	// Revision is the index of the offending revision.
	Revision int
	// Summary says in one line what changed. It quotes only Revision.Text.
	Summary string
}
