package recall

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A RetrieveRequest is AMFS's ranked search.
type RetrieveRequest struct {
	Query            string   `json:"query"`
	EntityPath       string   `json:"entity_path,omitempty"`
	MinConfidence    float64  `json:"min_confidence,omitempty"`
	Limit            int      `json:"limit,omitempty"`
	SemanticWeight   *float64 `json:"semantic_weight,omitempty"`
	RecencyWeight    *float64 `json:"recency_weight,omitempty"`
	ConfidenceWeight *float64 `json:"confidence_weight,omitempty"`
	UserPartition    string   `json:"user_partition,omitempty"`
	Branch           string   `json:"branch,omitempty"`
}

// A RetrievedEntry is an entry with its rank.
type RetrievedEntry struct {
	amfs.Entry
	Score     float64        `json:"_score"`
	Breakdown ScoreBreakdown `json:"_breakdown"`
}

// A ScoreBreakdown is the parts of a score before they are weighted, each from 0 to 1.
type ScoreBreakdown struct {
	Semantic    float64 `json:"semantic"`
	Recency     float64 `json:"recency"`
	Confidence  float64 `json:"confidence"`
	LexicalOnly bool    `json:"lexical_only,omitempty"`
}

// Retrieve gives a caller the entries that bear on a query, ranked by relevance, age and confidence.
func (s *Service) Retrieve(ctx context.Context, caller memory.Caller, request RetrieveRequest) ([]RetrievedEntry, error) {
	access, err := s.admit(ctx, caller, Asker{UserPartition: request.UserPartition}, rbac.ReadMemory)
	if err = cmp.Or(err, checkQuestion("query", request.Query, "limit", request.Limit), amfs.CheckBranch(request.Branch)); err != nil {
		return nil, err
	}
	semantic, recency, confidence := *cmp.Or(request.SemanticWeight, new(0.5)), *cmp.Or(request.RecencyWeight, new(0.3)), *cmp.Or(request.ConfidenceWeight, new(0.2))
	if min(semantic, recency, confidence) < 0 || max(semantic, recency, confidence) > 1000 {
		return nil, fault.Invalid("semantic_weight", "semantic_weight, recency_weight and confidence_weight must each be from 0 to 1000.")
	}
	limit := min(cmp.Or(request.Limit, 10), mostEvidence)
	found, err := s.Find(ctx, access, Query{Text: request.Query, Limit: 3 * limit, EntityPath: request.EntityPath, MinConfidence: request.MinConfidence, Partial: true})
	if err != nil {
		return nil, err
	}
	partsOf := func(e Evidence) ScoreBreakdown {
		// Whole days, so that the same query ranks the same way all day.
		const halfLifeDays, day = 30, 24 * time.Hour
		age := max(0, time.Since(e.Version.WrittenAt.Time())/day)
		return ScoreBreakdown{rounded(e.Score / found.Evidence[0].Score), rounded(math.Exp2(-float64(age) / halfLifeDays)), *cmp.Or(e.Version.Confidence, new(0.5)), found.LexicalOnly}
	}
	scoreOf := func(e Evidence) float64 {
		parts := partsOf(e)
		return rounded(semantic*parts.Semantic + recency*parts.Recency + confidence*parts.Confidence)
	}
	ranked := slices.SortedStableFunc(slices.Values(found.Evidence), func(a, b Evidence) int { return cmp.Compare(scoreOf(b), scoreOf(a)) })
	ranked = ranked[:min(len(ranked), limit)]
	err = access.Record((&Found{Evidence: ranked}).Served(), 1)
	entries := make([]RetrievedEntry, len(ranked))
	for i, e := range ranked {
		entries[i] = RetrievedEntry{amfs.EntryOf(e.Served), scoreOf(e), partsOf(e)}
	}
	return entries, err
}
