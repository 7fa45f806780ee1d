package models

// A Provider is where a tenant's model calls of one kind go.
type Provider struct {
	TenantID int64
	Kind     string
	URL      string
	// Credential is encrypted, and opens only for this URL.
	Credential []byte
	SetAt      Time
}

// A Quote is the part of a version that a model was given, by position in its served text.
type Quote struct {
	VersionID int64 `json:"v"`
	Start     int   `json:"start"`
	End       int   `json:"end"`
}

// A ProxyTurn says what the proxy had added to a conversation when the model gave one reply.
type ProxyTurn struct {
	// Mark is a keyed hash of the caller and the reply.
	Mark     string
	TenantID int64
	// Quotes were added to the question that the reply answers.
	Quotes JSON[[]Quote]
	// Shown is a keyed hash of all that was added up to the reply.
	Shown  string
	UsedAt Time
}

// A ProxyReceipt records one model call. It holds ids and counts, never text.
type ProxyReceipt struct {
	ID          int64
	ReceiptID   string
	TenantID    int64
	NamespaceID int64
	AgentID     string
	Protocol    string
	Model       string
	MemoryMode  string
	MemoryState string
	// Status is the provider's, or 0 if it gave none.
	Status   int
	Outcome  string
	Recalled JSON[[]RecalledVersion]
	Captured JSON[[]CapturedText]
	// Of the evidence of earlier turns, Replayed was sent again and Withheld no longer passed the gate.
	Replayed        int
	Withheld        int
	ThinkingDropped bool
	InputTokens     int64
	RecalledTokens  int64
	OutputTokens    int64
	InputEstimated  bool
	StartedAt       Time
	EndedAt         Time
}

// A RecalledVersion was added to a model call.
type RecalledVersion struct {
	EntryID int64 `json:"entry_id"`
	Version int64 `json:"version"`
}

// CapturedText says what became of one side of a model call.
type CapturedText struct {
	Role  string `json:"role" enum:"user,assistant"`
	State string `json:"state" enum:"stored,masked,quarantined,duplicate,blocked,private,withdrawn,failed"`
	// SourceID is what deletes it.
	SourceID string `json:"source_id,omitempty"`
	// EntryID is the first of its entries.
	EntryID   int64 `json:"entry_id,omitempty"`
	Truncated bool  `json:"truncated,omitempty"`
}
