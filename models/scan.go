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

// A ScanCursor says how far the entity paths of a tenant have been searched for what only shows
// across entries.
type ScanCursor struct {
	TenantID int64
	// EngineVersion is that of the detectors that last saw the tenant's memory.
	EngineVersion int64
	// Every path written to by ComparedVersionID is done. Of those written to by TargetVersionID,
	// the ones whose first such entry is up to AfterEntryID are done.
	ComparedVersionID, TargetVersionID, AfterEntryID int64
}
