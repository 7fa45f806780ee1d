package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Search asks for the entries that hold every word of Query, and pass the filters.
type Search struct {
	Query       string
	EntityPath  string
	Descendants bool
	// An entry whose confidence is unknown passes only a MinConfidence of 0.
	MinConfidence float64
	MaxConfidence *float64
	Author        string
	Since         models.Time
	PatternRef    string
	Limit         int
	// SortBy is confidence, which is the default, recency, version or priority.
	SortBy string
}

// Search gives a caller the entries that match.
func (s *Service) Search(ctx context.Context, caller Caller, search Search) ([]Served, error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	served, err := a.search(ctx, search)
	if err != nil {
		return nil, err
	}
	credited := 0
	if search.Query != "" {
		credited = 1
	}
	return served, a.Record(served, credited)
}

const byConfidence = "coalesce(versions.confidence, -1) DESC"

func (a *Access) search(ctx context.Context, search Search) ([]Served, error) {
	order, ok := map[string]string{
		"": byConfidence, "confidence": byConfidence, "recency": "versions.written_at DESC", "version": "versions.number DESC",
		"priority": "entries.recall_count DESC, " + byConfidence,
	}[search.SortBy]
	if !ok {
		return nil, fault.Invalid("sort_by", "sort_by must be confidence, recency, version or priority.")
	}
	limit, err := bounded(search.Limit, 100)
	if err = cmp.Or(err, a.s.checkSpelling(name{"entity_path", search.EntityPath}, name{"agent_id", search.Author})); err != nil {
		return nil, err
	}
	if len(search.Query) > a.s.limits.ValueBytes {
		return nil, a.s.tooLarge("query")
	}
	const mostWords = 64
	wanted := slices.Compact(slices.Sorted(slices.Values(words.Split(search.Query))))
	switch {
	case len(wanted) > mostWords:
		return nil, fault.TooLarge("query", "query has more than %d different words.", mostWords)
	case len(wanted) == 0 && strings.Trim(search.Query, " *") != "":
		return nil, nil
	}
	ids, err := a.matching(ctx, search, wanted, order, limit)
	if err != nil {
		return nil, err
	}
	items, err := CurrentItems(a.s.db.Read(ctx), a.TenantID, ids)
	if err != nil {
		return nil, err
	}
	served, _, err := a.Pass(ctx, items)
	return slices.DeleteFunc(served, func(one Served) bool { return one.Hides(wanted) }), err
}

// matching returns the ids of the best entries; the values of all the matches could be large.
func (a *Access) matching(ctx context.Context, search Search, wanted []string, order string, limit int) (ids []int64, err error) {
	db := a.s.db.Reader(ctx)
	best := func(candidates *gorm.DB) *gorm.DB {
		return a.filtered(candidates, search).Order(order + ", entries.id DESC").Limit(limit)
	}
	all, newest := db.Table("entries"), db.Table("entries").Select("id").Order("id DESC")
	if len(wanted) > 0 {
		// An entry is indexed by its path's words too, so they narrow the search early.
		wanted = append(words.Split(search.EntityPath), wanted...)
		all, newest = words.Having(db, wanted), words.NewestHaving(db, wanted)
	}
	// Ties go to the newest, so enough fully confident entries among the newest matches are the
	// answer, however many older ones match.
	if order == byConfidence && (len(wanted) > 0 || search.EntityPath == "") {
		const spare = 12
		sure := db.Table("(?) newest CROSS JOIN entries", newest.Limit(spare*limit)).Where("entries.id = newest.id AND versions.confidence >= 1")
		if err := best(sure).Pluck("entries.id", &ids).Error; err != nil || len(ids) == limit {
			return ids, err
		}
	}
	err = best(all).Pluck("entries.id", &ids).Error
	return ids, err
}

func (a *Access) filtered(query *gorm.DB, search Search) *gorm.DB {
	query = between(Under(a.Visible(query.Joins(JoinCurrent)), search.EntityPath, search.Descendants), "versions.written_at", search.Since, 0)
	if search.MinConfidence > 0 {
		query = query.Where("versions.confidence >= ?", search.MinConfidence)
	}
	if search.MaxConfidence != nil {
		query = query.Where("versions.confidence <= ?", *search.MaxConfidence)
	}
	if search.Author != "" {
		query = query.Where("versions.agent_id = ?", search.Author)
	}
	if search.PatternRef != "" && a.s.db.Postgres {
		query = query.Where("strpos(convert_from(versions.extras, 'UTF8'), ?) > 0", string(seal.Quote(search.PatternRef)))
	} else if search.PatternRef != "" {
		query = query.Where("instr(versions.extras, ?) > 0", seal.Quote(search.PatternRef))
	}
	return query
}

// Hides reports whether a rule masked one of the words. Finding the version by it would tell the
// agent what was masked.
func (s Served) Hides(wanted []string) bool {
	// The index stems words, so their first letters are compared.
	const stem = 4
	for _, piece := range s.maskedByRules {
		for _, hidden := range words.Split(piece.Raw) {
			if slices.ContainsFunc(wanted, func(word string) bool { return word[:min(len(word), stem)] == hidden[:min(len(hidden), stem)] }) {
				return true
			}
		}
	}
	return false
}
