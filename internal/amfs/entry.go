// Package amfs holds the shapes that AMFS clients send and expect, for every door that serves them.
package amfs

import (
	"encoding/json"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
)

// Version is the version of AMFS's entry format that the server speaks.
const Version = "0.3.0"

// An Entry is one version of a remembered thing.
type Entry struct {
	AMFSVersion string          `json:"amfs_version"`
	EntityPath  string          `json:"entity_path"`
	Key         string          `json:"key"`
	Version     int64           `json:"version"`
	Value       json.RawMessage `json:"value"`
	Provenance  Provenance      `json:"provenance"`
	// Confidence is left out where the store it was imported from records none.
	Confidence   *float64          `json:"confidence,omitempty"`
	MemoryType   string            `json:"memory_type"`
	Shared       bool              `json:"shared"`
	Branch       string            `json:"branch"`
	Tier         int               `json:"tier"`
	OutcomeCount int64             `json:"outcome_count"`
	RecallCount  int64             `json:"recall_count"`
	ArtifactRefs []json.RawMessage `json:"artifact_refs"`
	ContentHash  *string           `json:"content_hash"`
	SourceID     string            `json:"source_id"`
	// Security is given in the answer to a write.
	Security *Security `json:"security,omitempty"`
}

// Provenance says who wrote a version.
type Provenance struct {
	AgentID     string    `json:"agent_id"`
	SessionID   string    `json:"session_id"`
	WrittenAt   time.Time `json:"written_at"`
	PatternRefs []string  `json:"pattern_refs"`
}

// Security says what was found in a write, and what was done about it.
type Security struct {
	Action   rules.Action   `json:"action" enum:"none,flag,mask,quarantine"`
	Findings []WriteFinding `json:"findings"`
}

// A WriteFinding is a finding as its writer is told of it.
type WriteFinding struct {
	ID           int64                  `json:"id"`
	Category     detectors.Category     `json:"category"`
	Type         string                 `json:"type"`
	Title        string                 `json:"title"`
	Severity     string                 `json:"severity"`
	Verification detectors.Verification `json:"verification"`
	Status       models.Status          `json:"status"`
}

// references are the fields of a write that are kept as a version's extras.
type references struct {
	PatternRefs  []string          `json:"pattern_refs,omitempty"`
	ArtifactRefs []json.RawMessage `json:"artifact_refs,omitempty"`
}

// EntryOf is a version as the gate served it.
func EntryOf(served memory.Served) Entry {
	entry, v := served.Entry, served.Version
	refs := references{PatternRefs: []string{}, ArtifactRefs: []json.RawMessage{}}
	if v.Extras != nil {
		// An import may have kept extras of another shape, which are left out.
		_ = json.Unmarshal(v.Extras, &refs)
	}
	return Entry{
		AMFSVersion: Version, EntityPath: entry.EntityPath, Key: entry.Key, Version: v.Number, Value: served.Value,
		Provenance: Provenance{v.AgentID, v.SessionID, v.WrittenAt.Time(), refs.PatternRefs},
		Confidence: v.Confidence, MemoryType: v.MemoryType, Shared: v.Shared, Branch: mainBranch, Tier: 3,
		OutcomeCount: entry.OutcomeCount, RecallCount: entry.RecallCount, ArtifactRefs: refs.ArtifactRefs, SourceID: v.SourceID,
	}
}

// EntriesOf is EntryOf for a list. It is never nil.
func EntriesOf(served []memory.Served) []Entry {
	entries := make([]Entry, len(served))
	for i, one := range served {
		entries[i] = EntryOf(one)
	}
	return entries
}

// EntryWritten is the answer to a write.
func EntryWritten(written *memory.Written) Entry {
	entry := EntryOf(written.Served)
	entry.Security = SecurityOf(*written)
	return entry
}

// SecurityOf sums up what policy did to the writes of one request.
func SecurityOf(written ...memory.Written) *Security {
	security := &Security{Action: "none", Findings: []WriteFinding{}}
	for _, one := range written {
		if !policy.AtLeast(security.Action, one.Action) {
			security.Action = one.Action
		}
		for _, f := range one.Findings {
			security.Findings = append(security.Findings, WriteFinding{f.ID, f.Category, f.Type, f.Title, f.Severity.String(), f.Verification, f.Status})
		}
	}
	return security
}

// Missing is the answer, with status 200, for an entry that the caller does not get.
type Missing struct {
	Status     string `json:"status"`
	EntityPath string `json:"entity_path"`
	Key        string `json:"key"`
}

// NotFound makes that answer.
func NotFound(name memory.Name) Missing { return Missing{"not_found", name.EntityPath, name.Key} }
