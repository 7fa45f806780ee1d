package memory

import (
	"cmp"
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Tally sums up the entries that one agent last wrote under one entity path.
type Tally struct {
	EntityPath, AgentID   string
	Entries, WithOutcomes int64
	// Rated counts the entries whose confidence is known, which the next three are over.
	Rated                                       int64
	ConfidenceSum, ConfidenceMin, ConfidenceMax float64
	Oldest, Newest                              models.Time
}

func tallies(query *gorm.DB) (found []Tally, err error) {
	err = query.Select(`entries.entity_path, versions.agent_id, count(*) AS entries, count(nullif(entries.outcome_count, 0)) AS with_outcomes,
		count(versions.confidence) AS rated, coalesce(sum(versions.confidence), 0) AS confidence_sum,
		coalesce(min(versions.confidence), 1) AS confidence_min, coalesce(max(versions.confidence), 0) AS confidence_max,
		min(versions.written_at) AS oldest, max(versions.written_at) AS newest`).
		Group("entries.entity_path, versions.agent_id").Order("entries.entity_path, versions.agent_id").Scan(&found).Error
	return found, err
}

func (a *Access) currentEntries(ctx context.Context) *gorm.DB {
	return a.Visible(a.s.db.Read(ctx).Table("entries").Joins(JoinCurrent))
}

// Stats sums up the entries that a caller can read.
func (s *Service) Stats(ctx context.Context, caller Caller) ([]Tally, error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	return tallies(a.currentEntries(ctx))
}

// A Digest is what an agent should know of one entity path.
type Digest struct {
	EntityPath string
	Tallies    []Tally
	// Top are its most confident entries.
	Top []Served
}

const topEntries = 5

// Briefing gives a caller digests of an entity path and those below it, or with none named of the
// paths most recently written to.
func (s *Service) Briefing(ctx context.Context, caller Caller, entityPath string, limit int) (digests []Digest, err error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	const usual, most = 10, 100
	limit, err = bounded(limit, usual)
	if err = cmp.Or(err, s.checkSpelling(name{"entity_path", entityPath})); err != nil {
		return nil, err
	}
	paths, err := a.recentPaths(ctx, entityPath, min(limit, most))
	if err != nil {
		return nil, err
	}
	var given []Served
	for _, path := range paths {
		digest := Digest{EntityPath: path}
		if digest.Tallies, err = tallies(Under(a.currentEntries(ctx), path, false)); err != nil {
			return nil, err
		}
		if digest.Top, err = a.search(ctx, Search{EntityPath: path, Limit: topEntries}); err != nil {
			return nil, err
		}
		if len(digest.Top) > 0 {
			digests, given = append(digests, digest), append(given, digest.Top...)
		}
	}
	return digests, a.Record(given, 0)
}

func (a *Access) recentPaths(ctx context.Context, under string, limit int) (paths []string, err error) {
	if under == "" {
		// The last writes usually name enough paths, which saves going through every entry.
		const lastWrites = 5000
		last := a.s.db.Read(ctx).Table("versions").Select("id").Order("id DESC").Limit(lastWrites)
		written := a.s.db.Read(ctx).Table("(?) last CROSS JOIN versions CROSS JOIN entries", last).Where("versions.id = last.id AND entries.id = versions.entry_id AND entries.current_version_id = versions.id")
		err = a.Visible(written).Group("entries.entity_path").Order("max(versions.id) DESC").Limit(limit).Pluck("entries.entity_path", &paths).Error
		if err != nil || len(paths) == limit {
			return paths, err
		}
	}
	order := clause.OrderBy{Expression: gorm.Expr("entries.entity_path = ? DESC, max(entries.updated_at) DESC, entries.entity_path", under)}
	err = Under(a.currentEntries(ctx), under, true).Group("entries.entity_path").Order(order).Limit(limit).Pluck("entries.entity_path", &paths).Error
	return paths, err
}
