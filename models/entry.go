package models

import (
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"gorm.io/gorm"
)

// RemediationAgent writes quarantines and reverts. No caller can write under this name.
const RemediationAgent = "security-remediation"

// A Fence is the part of a tenant's memory that one request is admitted to.
type Fence struct {
	TenantID      int64
	NamespaceID   int64
	Generation    int64
	UserPartition string
}

// Within limits a query on a table with the fence's columns to the fence.
func (f Fence) Within(db *gorm.DB, table string) *gorm.DB {
	return db.Where(table+".tenant_id = ? AND "+table+".namespace_id = ? AND "+table+".generation = ? AND "+table+".user_partition = ?",
		f.TenantID, f.NamespaceID, f.Generation, f.UserPartition)
}

// An Address names an entry.
type Address struct {
	Fence
	EntityPath string
	Key        string
}

// String is the same for equal addresses only. Stored keyed hashes depend on it.
func (a Address) String() string {
	number := strconv.FormatInt
	return strings.Join([]string{number(a.TenantID, 10), number(a.NamespaceID, 10), number(a.Generation, 10), a.UserPartition, a.EntityPath, a.Key}, "\x00")
}

// Lock is the lock that a change to the entry or its findings holds.
func (a Address) Lock() int64 { return int64(xxhash.Sum64String(a.String())) }

// An Entry is one remembered thing. Its values are its versions.
type Entry struct {
	ID int64
	Address
	// OriginID is the outside store it was imported from, or 0.
	OriginID int64
	// Revision advances with every change to the entry or its versions, reads aside.
	Revision     int64
	LatestNumber int64
	// CurrentVersionID is what agents get: the last admitted version, or 0 for none.
	CurrentVersionID int64
	Quarantined      bool
	// Contested is set once the entry is no longer one known author's alone, so that a write must
	// be judged against its history.
	Contested    bool
	RecallCount  int64
	OutcomeCount int64
	CreatedAt    Time `gorm:"autoCreateTime:false"`
	UpdatedAt    Time `gorm:"autoUpdateTime:false"`
}

// VersionState says who may see a version. Agents see only admitted ones.
type VersionState string

// The states of a version.
const (
	Admitted VersionState = "admitted"
	// Held versions were kept back by policy.
	Held VersionState = "held"
	// Quarantined versions were withdrawn by a person, or record that withdrawal.
	Quarantined VersionState = "quarantined"
	Reverted    VersionState = "reverted"
	// Gone records that an imported entry is no longer in its source.
	Gone VersionState = "gone"
)

// Bits of Version.Defaulted.
const (
	DefaultedConfidence = 1 << iota
	DefaultedType
)

// How far a source is trusted.
const (
	TrustUser      = 0.90
	TrustObserved  = 0.68
	TrustAssistant = 0.35
)

// A Version is one value of an entry. Only a purge removes one.
type Version struct {
	ID       int64
	TenantID int64
	EntryID  int64
	Number   int64
	State    VersionState
	// Confidence is nil where the store it came from records none.
	Confidence *float64
	MemoryType string
	// Defaulted marks the fields that the writer left out.
	Defaulted int
	Shared    bool
	// AgentID is empty where the store it came from records none.
	AgentID   string
	SessionID string
	APIKeyID  int64
	// KeyLineage is the same for an API key and those it was rotated into.
	KeyLineage int64
	SourceID   string
	Trust      float64
	// WrittenAt is when its author wrote it, and StoredAt when it came here.
	WrittenAt Time
	StoredAt  Time
	// Digest is a keyed hash of the value as it was written.
	Digest    []byte
	Signature []byte
	// Remedy is JSON that says what a quarantine or revert withdrew. It is empty on other versions.
	Remedy string
	// Extras is a JSON object of further fields that are kept for the writer, or nil.
	Extras []byte
	// Value is JSON, with placeholders where the secrets were.
	Value []byte
	// Sealed holds what the placeholders stand for, encrypted, or nil.
	Sealed []byte
}

// A Tombstone marks a source as purged.
type Tombstone struct {
	Fence
	SourceID string
	PurgedAt Time
}

// EntryVersions lists an entry's versions, oldest first.
func EntryVersions(db *gorm.DB, tenantID, entryID int64) (versions []*Version, err error) {
	err = Of[Version](db, tenantID).Where("entry_id = ?", entryID).Order("number").Find(&versions).Error
	return versions, err
}
