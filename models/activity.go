package models

import (
	"encoding/binary"
	"slices"
)

// A Read records that a version's value went to an agent in one session.
type Read struct {
	TenantID  int64
	VersionID int64
	AgentID   string
	SessionID string
	EntryID   int64
	Count     int64
	FirstAt   Time
	LastAt    Time
}

// A ListRead records all the versions that one list or history gave an agent.
type ListRead struct {
	ID          int64
	TenantID    int64
	NamespaceID int64
	// EntityPath is the path of every version listed, or empty if they had several.
	EntityPath string
	AgentID    string
	SessionID  string
	ReadAt     Time
	VersionIDs []byte `gorm:"column:version_ids"`
}

// PackIDs stores ids as the gaps between them, which is a byte or two each.
func PackIDs(ids []int64) []byte {
	var packed []byte
	var last int64
	for _, id := range slices.Sorted(slices.Values(ids)) {
		packed = binary.AppendVarint(packed, id-last)
		last = id
	}
	return packed
}

// UnpackIDs undoes PackIDs. The ids come in ascending order.
func UnpackIDs(packed []byte) []int64 {
	var ids []int64
	var last int64
	for {
		gap, size := binary.Varint(packed)
		if size <= 0 {
			return ids
		}
		last += gap
		ids, packed = append(ids, last), packed[size:]
	}
}

// The kinds of activity.
const (
	OutcomeActivity = "outcome"
	TraceActivity   = "trace"
)

// An Activity is an outcome or a trace: what an agent did with what it read.
type Activity struct {
	ID int64
	Fence
	Kind string
	// TraceID is empty for an outcome.
	TraceID     string
	AgentID     string
	SessionID   string
	OutcomeRef  string
	OutcomeType string
	CreatedAt   Time `gorm:"autoCreateTime:false"`
	// Body is the JSON that the agent sent, with its secrets masked for good.
	Body []byte
}

// A Citation records that an activity names a version.
type Citation struct {
	TenantID   int64
	EntryID    int64
	VersionID  int64
	ActivityID int64
}

// An AuditEvent records who did what. It never holds a value.
type AuditEvent struct {
	ID       int64
	TenantID int64
	At       Time
	Actor    string
	Action   string
	Target   string
	Detail   string
	Denied   bool
}
