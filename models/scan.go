package models

// The states of a scan.
const (
	ScanRunning = "running"
	ScanDone    = "done"
	ScanFailed  = "failed"
)

// A Scan is one pass over a tenant's memory.
type Scan struct {
	ID       int64
	TenantID int64
	// Cause says in a few words why it ran.
	Cause string
	State string
	// The next three say what it started from, so that it is known when another is due.
	PolicyRevision  int64
	EngineVersion   int64
	LastVersionID   int64
	EntriesTotal    int64
	EntriesScanned  int64
	VersionsScanned int64
	Opened          int64
	Resolved        int64
	StartedAt       Time
	FinishedAt      Time
}

// A ScanPart is a range of entries that a scan has still to cover.
type ScanPart struct {
	ID           int64
	ScanID       int64
	AfterEntryID int64
	LastEntryID  int64
}
