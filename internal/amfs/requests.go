package amfs

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

const mainBranch = "main"

// CheckBranch refuses any branch but main, so that a draft is never taken for shared memory.
func CheckBranch(branch string) error {
	if branch != "" && branch != mainBranch {
		return fault.Invalid("branch", "Only the branch main exists. Keep separate memory in another namespace.")
	}
	return nil
}

// A WriteRequest adds a version to an entry.
type WriteRequest struct {
	EntityPath    string            `json:"entity_path"`
	Key           string            `json:"key"`
	Value         json.RawMessage   `json:"value,omitempty"`
	Confidence    *float64          `json:"confidence,omitempty"`
	MemoryType    string            `json:"memory_type,omitempty"`
	Shared        *bool             `json:"shared,omitempty"`
	PatternRefs   []string          `json:"pattern_refs,omitempty"`
	ArtifactRefs  []json.RawMessage `json:"artifact_refs,omitempty"`
	AgentID       string            `json:"agent_id,omitempty"`
	SessionID     string            `json:"session_id,omitempty"`
	SourceID      string            `json:"source_id,omitempty"`
	UserPartition string            `json:"user_partition,omitempty"`
	Branch        string            `json:"branch,omitempty"`
}

// Write is the request as the store takes it.
func (r WriteRequest) Write() (write memory.Write, err error) {
	write = memory.Write{EntityPath: r.EntityPath, Key: r.Key, Value: r.Value, Confidence: r.Confidence, MemoryType: r.MemoryType, Shared: r.Shared, SourceID: r.SourceID}
	if err = CheckBranch(r.Branch); err == nil && len(r.PatternRefs)+len(r.ArtifactRefs) > 0 {
		write.Extras, err = json.Marshal(references{r.PatternRefs, r.ArtifactRefs})
	}
	return write, err
}

// A SearchRequest asks for the entries that hold every word of a query.
type SearchRequest struct {
	Query              string   `json:"query,omitempty"`
	EntityPath         string   `json:"entity_path,omitempty"`
	IncludeDescendants bool     `json:"include_descendants,omitempty"`
	MinConfidence      float64  `json:"min_confidence,omitempty"`
	MaxConfidence      *float64 `json:"max_confidence,omitempty"`
	// AgentID keeps the entries that this agent wrote.
	AgentID       string `json:"agent_id,omitempty"`
	Since         string `json:"since,omitempty"`
	PatternRef    string `json:"pattern_ref,omitempty"`
	Limit         int    `json:"limit,omitempty"`
	SortBy        string `json:"sort_by,omitempty"`
	UserPartition string `json:"user_partition,omitempty"`
	Branch        string `json:"branch,omitempty"`
}

// Search is the request as the store takes it.
func (r SearchRequest) Search() (memory.Search, error) {
	since, err := ParseTime("since", r.Since)
	if err == nil {
		err = CheckBranch(r.Branch)
	}
	return memory.Search{
		Query: r.Query, EntityPath: r.EntityPath, Descendants: r.IncludeDescendants, MinConfidence: r.MinConfidence, MaxConfidence: r.MaxConfidence,
		Author: r.AgentID, Since: since, PatternRef: r.PatternRef, Limit: r.Limit, SortBy: r.SortBy,
	}, err
}

// ParseTime reads an ISO 8601 time or date, which is UTC unless it says otherwise. Empty is zero.
func ParseTime(field, text string) (models.Time, error) {
	if text == "" {
		return 0, nil
	}
	// Python puts a space before the time, and a URL turns the zone's plus into one.
	if date := len(time.DateOnly); len(text) > date {
		text = text[:date] + "T" + strings.ReplaceAll(text[date+1:], " ", "+")
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return models.At(at), nil
		}
	}
	return 0, fault.Invalid(field, "%s must be a time like 2030-01-31T09:00:00Z.", field)
}
