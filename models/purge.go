package models

import "time"

// PurgeKind is what sort of thing a purge removes.
type PurgeKind string

// The kinds of purge.
const (
	PurgeSource     PurgeKind = "source"
	PurgeEntry      PurgeKind = "entry"
	PurgePartition  PurgeKind = "partition"
	PurgeNamespace  PurgeKind = "namespace"
	PurgeCredential PurgeKind = "credential"
)

// PurgeStage is how far a purge has come.
type PurgeStage string

// The stages, in order.
const (
	// Striking takes quotations out of traces, outcomes and notes, while the text is still known.
	Striking PurgeStage = "striking"
	// Searching looks for copies of a credential that no detector recognised.
	Searching PurgeStage = "searching"
	Removing  PurgeStage = "removing"
	// Scrubbing takes what was removed out of SQLite's pages, and Flushing out of its log.
	Scrubbing PurgeStage = "scrubbing"
	Flushing  PurgeStage = "flushing"
	Purged    PurgeStage = "done"
)

// A Purge is one deletion. It outlives what it deletes, so it holds none of it in the clear.
type Purge struct {
	ID       int64
	TenantID int64
	// NamespaceID is 0 for a credential, which is purged from the whole tenant.
	NamespaceID int64
	ReceiptID   string
	// RequestKey and TargetKey are keyed hashes of the idempotency key, if any, and of the target.
	RequestKey, TargetKey string
	// Subject says what to remove. It is encrypted, and dropped once that is done.
	Subject []byte
	// FencedAt is when agents stopped getting the target. What is stored later is not part of it.
	FencedAt Time
	Stage    PurgeStage
	// Steps counts the steps taken, so that two workers never take the same one.
	Steps  int64
	Place  JSON[PurgePlace]
	Report JSON[PurgeReport]
	// Receipt is the signed report, and empty until the stage is Purged.
	Receipt string
}

// A PurgePlace is where a stage goes on from.
type PurgePlace struct {
	AfterVersionID int64 `json:"after_version_id"`
	Sweep          int   `json:"sweep"`
	AfterRowID     int64 `json:"after_row_id"`
}

// A PurgeReport is what a receipt says.
type PurgeReport struct {
	ID          string      `json:"id"`
	Tenant      string      `json:"tenant"`
	Target      PurgeTarget `json:"target"`
	RequestedBy string      `json:"requested_by"`
	AgentID     string      `json:"agent_id,omitempty"`
	RequestedAt time.Time   `json:"requested_at"`
	CompletedAt time.Time   `json:"completed_at,omitzero"`
	Counts      PurgeCounts `json:"counts"`
	Recheck     PurgeCheck  `json:"recheck,omitzero"`
	NotReached  []string    `json:"not_reached,omitempty"`
}

// A PurgeTarget names what was deleted, without its path, key or partition.
type PurgeTarget struct {
	Kind       PurgeKind `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	SourceID   string    `json:"source_id,omitempty"`
	EntryID    int64     `json:"entry_id,omitempty"`
	Credential string    `json:"credential,omitempty"`
	// NamesSHA256 lets whoever knows the partition, path and key show that they are the ones meant.
	NamesSHA256 string `json:"names_sha256,omitempty"`
}

// PurgeCounts says how much was removed from each store.
type PurgeCounts struct {
	Entries           int64 `json:"entries"`
	Versions          int64 `json:"versions"`
	VersionsRewritten int64 `json:"versions_rewritten"`
	SealedOriginals   int64 `json:"sealed_originals"`
	IndexRows         int64 `json:"index_rows"`
	Vectors           int64 `json:"vectors"`
	Findings          int64 `json:"findings"`
	Excerpts          int64 `json:"excerpts"`
	Notes             int64 `json:"notes"`
	Activities        int64 `json:"traces_and_outcomes"`
	Reads             int64 `json:"reads"`
	ImportedFiles     int64 `json:"imported_files"`
}

// A PurgeCheck is the result of looking for the target again once the work was done.
type PurgeCheck struct {
	Result    string `json:"result"`
	Remaining int64  `json:"remaining"`
	// DataFiles is "scrubbed" on SQLite, and "not_reached" on Postgres.
	DataFiles string `json:"data_files"`
}
