package amfs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// Stats sum up the entries that a caller can read.
type Stats struct {
	TotalEntries       int64            `json:"total_entries"`
	TotalEntities      int              `json:"total_entities"`
	TotalAgents        int              `json:"total_agents"`
	Agents             map[string]int64 `json:"agents"`
	Entities           map[string]int64 `json:"entities"`
	ConfidenceAvg      float64          `json:"confidence_avg"`
	ConfidenceMin      float64          `json:"confidence_min"`
	ConfidenceMax      float64          `json:"confidence_max"`
	OutcomeLinkedCount int64            `json:"outcome_linked_count"`
	OldestEntryAt      *time.Time       `json:"oldest_entry_at"`
	NewestEntryAt      *time.Time       `json:"newest_entry_at"`
}

// StatsOf adds tallies up.
func StatsOf(tallies []memory.Tally) Stats {
	stats := Stats{Agents: map[string]int64{}, Entities: map[string]int64{}}
	var oldest, newest models.Time
	rated, sum, lowest := int64(0), 0.0, 1.0
	for _, tally := range tallies {
		stats.TotalEntries += tally.Entries
		stats.OutcomeLinkedCount += tally.WithOutcomes
		stats.Entities[tally.EntityPath] += tally.Entries
		if tally.AgentID != "" {
			stats.Agents[tally.AgentID] += tally.Entries
		}
		rated, sum = rated+tally.Rated, sum+tally.ConfidenceSum
		lowest, stats.ConfidenceMax = min(lowest, tally.ConfidenceMin), max(stats.ConfidenceMax, tally.ConfidenceMax)
		oldest, newest = min(cmp.Or(oldest, tally.Oldest), tally.Oldest), max(newest, tally.Newest)
	}
	if rated > 0 {
		stats.ConfidenceAvg, stats.ConfidenceMin = sum/float64(rated), lowest
	}
	stats.TotalEntities, stats.TotalAgents = len(stats.Entities), len(stats.Agents)
	stats.OldestEntryAt, stats.NewestEntryAt = oldest.OrNil(), newest.OrNil()
	return stats
}

// A Briefing is what an agent should know before it starts.
type Briefing struct {
	Digests []Digest `json:"digests"`
	Total   int      `json:"total"`
}

// A Digest sums up one entity path.
type Digest struct {
	DigestType   string        `json:"digest_type"`
	Scope        string        `json:"scope"`
	Summary      DigestSummary `json:"summary"`
	EntryCount   int64         `json:"entry_count"`
	SourceAgents []string      `json:"source_agents"`
	CompiledAt   time.Time     `json:"compiled_at"`
}

// A DigestSummary is a digest's content.
type DigestSummary struct {
	Narrative     string     `json:"narrative"`
	TotalKeys     int64      `json:"total_keys"`
	TopKeys       []TopKey   `json:"top_keys"`
	Agents        []string   `json:"agents"`
	AvgConfidence float64    `json:"avg_confidence"`
	LastWrite     *time.Time `json:"last_write"`
}

// A TopKey is one of a path's most confident entries.
type TopKey struct {
	Key        string          `json:"key"`
	Value      json.RawMessage `json:"value"`
	Confidence *float64        `json:"confidence,omitempty"`
	Agent      string          `json:"agent"`
	Updated    time.Time       `json:"updated"`
}

// BriefingOf words the store's digests.
func BriefingOf(digests []memory.Digest) Briefing {
	briefing := Briefing{Digests: []Digest{}, Total: len(digests)}
	for _, digest := range digests {
		stats := StatsOf(digest.Tallies)
		agents := slices.AppendSeq([]string{}, maps.Keys(stats.Agents))
		slices.Sort(agents)
		summary := DigestSummary{TotalKeys: stats.TotalEntries, Agents: agents, AvgConfidence: stats.ConfidenceAvg, LastWrite: stats.NewestEntryAt}
		summary.Narrative = fmt.Sprintf("%s holds %s from %s.", digest.EntityPath, english.Plural(int(stats.TotalEntries), "entry", "entries"), english.Plural(len(agents), "known agent", ""))
		for _, top := range digest.Top {
			summary.TopKeys = append(summary.TopKeys, TopKey{top.Entry.Key, top.Value, top.Version.Confidence, top.Version.AgentID, top.Version.WrittenAt.Time()})
		}
		briefing.Digests = append(briefing.Digests, Digest{"entity", digest.EntityPath, summary, stats.TotalEntries, agents, time.Now().UTC()})
	}
	return briefing
}
