package models

// An AuditCheckpoint is the signed state of a tenant's audit chain after one of its events.
type AuditCheckpoint struct {
	TenantID    int64
	LastEventID int64
	Document    string
}
