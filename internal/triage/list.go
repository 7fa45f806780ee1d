package triage

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// PageSize is how many findings a page holds unless asked otherwise, and LargestPage the most.
const PageSize, LargestPage = 50, 1000

// A Page is part of a list.
type Page struct {
	Findings []*models.Finding
	// Next is the cursor of the following page, or empty on the last.
	Next  string
	Total Total
}

// A Total is how many findings match. AtLeast is set where the counting stopped early.
type Total struct {
	Count   int64
	AtLeast bool
}

// A search is checked criteria, ready to run for one tenant.
type search struct {
	criteria
	db       *database.DB
	tenantID int64
	kinds    Kinds
}

func (s *Service) search(ctx context.Context, p rbac.Principal, filter Filter) (search, error) {
	if err := s.authorise(ctx, p); err != nil {
		return search{}, err
	}
	checked, err := filter.check()
	if err != nil {
		return search{}, err
	}
	kinds, err := loadKinds(s.store.DB.Read(ctx), p.TenantID)
	return search{checked, s.store.DB, p.TenantID, kinds}, err
}

// List returns one page of the matching findings, and their exact total.
func (s *Service) List(ctx context.Context, p rbac.Principal, filter Filter, from string, limit int) (Page, error) {
	found, err := s.search(ctx, p, filter)
	if err != nil {
		return Page{}, err
	}
	if limit < 0 {
		return Page{}, fault.Invalid("limit", "limit must be from 1 to %d.", LargestPage)
	}
	return found.page(ctx, from, min(cmp.Or(limit, PageSize), LargestPage), 0)
}

// Lanes is a page of one lane, with what the list's tabs and filters need.
type Lanes struct {
	Page
	Totals map[models.Lane]Total
	// Informational counts the lane's matches that AboveInfo hides.
	Informational Total
	// Kinds are all of the tenant's findings, whatever the filter.
	Kinds Kinds
	// NewestID bounds an action on "all matching", so that it spares findings nobody has seen.
	NewestID int64
}

// Lanes returns a page of the filter's lane. Where totals must be counted, it stops at a thousand.
func (s *Service) Lanes(ctx context.Context, p rbac.Principal, filter Filter, from string) (*Lanes, error) {
	const countUpTo = 1000
	found, err := s.search(ctx, p, filter)
	if err != nil {
		return nil, err
	}
	lanes := &Lanes{Kinds: found.kinds}
	if err := s.store.DB.Read(ctx).Raw("SELECT coalesce(max(id), 0) FROM findings").Scan(&lanes.NewestID).Error; err != nil {
		return nil, err
	}
	if lanes.Page, err = found.page(ctx, from, PageSize, countUpTo); err != nil {
		return nil, err
	}
	lanes.Totals = map[models.Lane]Total{models.Lane(found.Lane): lanes.Total}
	for _, lane := range []models.Lane{models.ConfirmedLane, models.PotentialLane} {
		if other := found; other.Lane != string(lane) {
			other.Lane = string(lane)
			if lanes.Totals[lane], err = other.total(ctx, countUpTo); err != nil {
				return nil, err
			}
		}
	}
	if hidden := found; hidden.Severity == AboveInfo {
		hidden.lowest, hidden.highest = hidden.lowest-1, hidden.lowest-1
		lanes.Informational, err = hidden.total(ctx, countUpTo)
	}
	return lanes, err
}

// Around returns the page of a list that starts at a cursor, and the finding that follows f in it.
func (s *Service) Around(ctx context.Context, p rbac.Principal, filter Filter, from string, f *models.Finding) (around Around, err error) {
	found, err := s.search(ctx, p, filter)
	if err != nil {
		return around, err
	}
	if around.Page, err = found.page(ctx, from, PageSize, 1); err != nil {
		return around, err
	}
	next, err := found.fetch(ctx, after(f), 1)
	if len(next) > 0 {
		around.Following = next[0]
	}
	return around, err
}

// Around is a finding's place in a list. Following is nil at its end.
type Around struct {
	Page
	Following *models.Finding
}

func (s search) page(ctx context.Context, from string, limit, countUpTo int) (page Page, err error) {
	start, err := parseCursor(from)
	if err != nil {
		return page, err
	}
	if page.Findings, err = s.fetch(ctx, start, limit+1); err != nil {
		return page, err
	}
	if len(page.Findings) > limit {
		page.Findings, page.Next = page.Findings[:limit], after(page.Findings[limit-1]).String()
	} else if from == "" {
		page.Total.Count = int64(len(page.Findings))
		return page, nil
	}
	page.Total, err = s.total(ctx, countUpTo)
	return page, err
}

// total counts the matches; upTo, unless zero, is where to stop if they must be counted one by one.
func (s search) total(ctx context.Context, upTo int) (total Total, err error) {
	if possible := s.kinds.Where(s.admits).Total(); s.tallied() || possible == 0 {
		return Total{Count: possible}, nil
	}
	narrow := s.narrowed(s.kinds)
	narrow.Sort = ""
	matches := s.matching(ctx, narrow).Where("severity BETWEEN ? AND ?", narrow.lowest, narrow.highest).Select("1")
	if upTo > 0 {
		matches = matches.Limit(upTo + 1)
	}
	err = s.db.Read(ctx).Table("(?) AS matches", matches).Count(&total.Count).Error
	if upTo > 0 && total.Count > int64(upTo) {
		total = Total{int64(upTo), true}
	}
	return total, err
}

func (s search) matching(ctx context.Context, c criteria) *gorm.DB {
	return c.query(s.db.Read(ctx), s.db.Postgres, s.tenantID)
}

// fetch loads the matches that follow a cursor.
func (s search) fetch(ctx context.Context, from cursor, limit int) ([]*models.Finding, error) {
	ids, err := s.ids(ctx, from, limit)
	if err != nil {
		return nil, err
	}
	found, err := byID(s.db.Read(ctx), s.tenantID, ids)
	slices.SortFunc(found, func(a, b *models.Finding) int {
		if s.Sort == Newest {
			return cmp.Compare(b.ID, a.ID)
		}
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.ID, a.ID))
	})
	return found, err
}

func (s search) ids(ctx context.Context, from cursor, limit int) (ids []int64, err error) {
	if len(s.kinds.Where(s.admits)) == 0 {
		return nil, nil
	}
	narrow := s.narrowed(s.kinds)
	take := func(query *gorm.DB, bounded bool) error {
		if bounded {
			query = query.Where("id < ?", from.id)
		}
		var more []int64
		err := query.Order("id DESC").Limit(limit-len(ids)).Pluck("id", &more).Error
		ids = append(ids, more...)
		return err
	}
	if s.Sort == Newest {
		err = take(s.matching(ctx, narrow).Where("severity BETWEEN ? AND ?", narrow.lowest, narrow.highest), from.id > 0)
		return ids, err
	}
	// One severity at a time, so that a page deep in the list is as quick as the first.
	for severity := min(narrow.highest, cmp.Or(from.severity, narrow.highest)); severity >= narrow.lowest && len(ids) < limit && err == nil; severity-- {
		err = take(s.matching(ctx, narrow).Where("severity = ?", severity), severity == from.severity)
	}
	return ids, err
}

// batches yields every match, a few hundred at a time.
func (s search) batches(ctx context.Context) iter.Seq2[[]*models.Finding, error] {
	return func(yield func([]*models.Finding, error) bool) {
		for from := (cursor{}); ; {
			batch, err := s.fetch(ctx, from, database.MaxList)
			if len(batch) == 0 && err == nil || !yield(batch, err) || err != nil {
				return
			}
			from = after(batch[len(batch)-1])
		}
	}
}

// ofTenant limits a query to a tenant without offering the planner the tenant's indexes, through
// which SQLite would read all of its rows.
func ofTenant(db *gorm.DB, tenantID int64) *gorm.DB { return db.Where("tenant_id + 0 = ?", tenantID) }

// byID loads findings in the order of their ids, which is also the order to lock them in.
func byID(db *gorm.DB, tenantID int64, ids []int64) ([]*models.Finding, error) {
	return database.FindIn[models.Finding](ofTenant(db, tenantID).Order("id"), "id IN ?", ids)
}
