package models

// A Response is a set of remedies that one Undo takes back: the containment of an entry's blast
// radius, or the revert of an agent's writes. Either EntryID or AgentID is set.
type Response struct {
	ID       int64
	TenantID int64
	EntryID  int64
	AgentID  string
	Actor    string
	// Entries counts its steps.
	Entries   int64
	CreatedAt Time `gorm:"autoCreateTime:false"`
	UndoneAt  Time
}

// A ResponseStep is the version that a response wrote in one entry.
type ResponseStep struct {
	ResponseID int64
	EntryID    int64
	Number     int64
}
