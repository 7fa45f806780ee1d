package models

import "github.com/mnemowatch/mnemowatch/detectors"

// Status is where a finding stands.
type Status string

// The statuses.
const (
	Open          Status = "open"
	Triaged       Status = "triaged"
	Resolved      Status = "resolved"
	FalsePositive Status = "false_positive"
	Suppressed    Status = "suppressed"
)

// Statuses lists every status.
func Statuses() []Status { return []Status{Open, Triaged, Resolved, FalsePositive, Suppressed} }

// ActiveStatuses lists the statuses that still need someone.
func ActiveStatuses() []Status { return []Status{Open, Triaged} }

// Active reports whether a finding with this status still needs someone.
func (s Status) Active() bool { return s == Open || s == Triaged }

// Lane keeps findings that are nearly always right apart from guesses.
type Lane string

// The lanes.
const (
	ConfirmedLane Lane = "confirmed"
	PotentialLane Lane = "potential"
)

// LaneOf is the lane for a level of verification.
func LaneOf(v detectors.Verification) Lane {
	if v.Confirmed() {
		return ConfirmedLane
	}
	return PotentialLane
}

// Basis is what a finding was found in. Only another look at the same thing can resolve it.
type Basis string

// The bases.
const (
	// OnValue findings come from a version's value and fields.
	OnValue Basis = "value"
	// OnEdit findings come from an entry's history.
	OnEdit Basis = "edit"
	// OnQuarantine findings come from comparing a write with what was quarantined.
	OnQuarantine Basis = "quarantine"
	// OnReads findings come from who read the current value.
	OnReads Basis = "reads"
	// OnPath findings come from comparing the entries of one entity path.
	OnPath Basis = "path"
	// OnSignature findings come from a row that was changed outside the program.
	OnSignature Basis = "signature"
)

// Resolution is how a finding came to be resolved.
type Resolution string

// The resolutions.
const (
	ByPerson     Resolution = "person"
	ByAbsence    Resolution = "gone"
	ByQuarantine Resolution = "quarantined"
	ByRevert     Resolution = "reverted"
)

// A Finding is one problem in one entry. Nothing in it is secret.
type Finding struct {
	ID          int64
	TenantID    int64
	NamespaceID int64
	EntryID     int64
	// VersionID is the newest version that showed the problem; for poisoning, the offending edit.
	VersionID     int64
	VersionNumber int64
	Fingerprint   string
	Basis         Basis
	Category      detectors.Category
	Type          string
	Severity      detectors.Severity
	Verification  detectors.Verification
	Lane          Lane
	Status        Status
	Resolution    Resolution
	// Held is set while policy keeps the finding's version from agents.
	Held        bool
	Occurrences int64
	// Reopened counts the times it came back.
	Reopened int64
	// Credential is a keyed hash of a secret, the same in every entry of the tenant.
	Credential string
	RuleID     int64
	AssigneeID int64
	FirstSeen  Time
	LastSeen   Time
	// ClosedAt is zero while it is active.
	ClosedAt   Time
	EntityPath string
	Key        string
	AgentID    string
	Title      string
	Excerpt    string
	Signals    JSON[[]detectors.Signal]
}

// A FindingEvent is a change of status, a note, or both.
type FindingEvent struct {
	ID        int64
	TenantID  int64
	FindingID int64
	At        Time
	// Actor is empty where the finding changed by itself.
	Actor      string
	FromStatus Status
	ToStatus   Status
	Note       string
	// Batch ties together the events that one Undo takes back.
	Batch string
}

// A CredentialCopy records that a version holds a secret.
type CredentialCopy struct {
	TenantID     int64
	Credential   string
	VersionID    int64
	EntryID      int64
	Type         string
	Severity     detectors.Severity
	Verification detectors.Verification
	// Masked is set if agents never got the secret itself from this version.
	Masked bool
	SeenAt Time
}
