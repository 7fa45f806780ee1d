package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// MostResults is the most that one list, search or history returns.
const MostResults = 10_000

// Read gives a caller an entry's current version, or nil if it gets none. Where a URL leaves open
// which slash ends the path, pass each reading: the first that names an entry is taken.
func (s *Service) Read(ctx context.Context, caller Caller, readings ...Name) (*Served, error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	item, err := a.find(ctx, readings)
	if err != nil || item.Entry == nil || item.current() == nil {
		return nil, err
	}
	served, _, err := a.Pass(ctx, []Item{item})
	if err != nil || len(served) == 0 {
		return nil, err
	}
	return &served[0], a.Record(served, 1)
}

// A Name is an entry's entity path and key.
type Name struct{ EntityPath, Key string }

func (a *Access) find(ctx context.Context, names []Name) (Item, error) {
	addresses := make([]models.Address, len(names))
	for i, n := range names {
		if err := a.s.checkSpelling(name{"entity_path", n.EntityPath}, name{"key", n.Key}); err != nil {
			return Item{}, err
		}
		addresses[i] = a.address(n.EntityPath, n.Key)
	}
	found, err := atAddresses(a.s.db.Reader(ctx), addresses)
	for _, address := range addresses {
		if item, ok := found[address]; ok {
			return item, err
		}
	}
	return Item{}, err
}

const joinAdmitted = "JOIN versions ON versions.entry_id = entries.id AND versions.state = 'admitted'"

func (a *Access) versionsAt(ctx context.Context, address models.Address) *gorm.DB {
	return a.Fence.Within(a.s.db.Read(ctx).Table("entries"), "entries").Joins(joinAdmitted).
		Where("entries.entity_path = ? AND entries.key = ?", address.EntityPath, address.Key)
}

// Visible narrows a query on entries and versions to about what would pass the gate, so that limits
// and counts are right. It is no substitute for Pass.
func (a *Access) Visible(query *gorm.DB) *gorm.DB {
	return a.Fence.Within(query, "entries").Where("entries.current_version_id > 0").
		Where("versions.shared OR versions.agent_id = ? OR replace(versions.remedy, ?, '') <> versions.remedy", a.AgentID, ownerField(a.AgentID))
}

func (a *Access) passAll(ctx context.Context, query *gorm.DB) ([]Served, error) {
	items, err := Items(query)
	if err != nil {
		return nil, err
	}
	served, _, err := a.Pass(ctx, items)
	return served, err
}

// History gives a caller the admitted versions of an entry, oldest first. Zero times set no bound.
func (s *Service) History(ctx context.Context, caller Caller, since, until models.Time, readings ...Name) ([]Served, error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	item, err := a.find(ctx, readings)
	if err != nil || item.Entry == nil {
		return nil, err
	}
	query := between(a.Visible(a.versionsAt(ctx, item.Entry.Address)), "versions.written_at", since, until)
	served, err := a.passAll(ctx, query.Order("versions.number DESC").Limit(MostResults))
	if err != nil {
		return nil, err
	}
	slices.Reverse(served)
	return served, a.recordList(served)
}

func between(query *gorm.DB, column string, since, until models.Time) *gorm.DB {
	if since != 0 {
		query = query.Where(column+" >= ?", since)
	}
	if until != 0 {
		query = query.Where(column+" <= ?", until)
	}
	return query
}

// Under narrows a query on entries to an entity path, and if asked to the paths below it.
func Under(query *gorm.DB, entityPath string, descendants bool) *gorm.DB {
	switch {
	case entityPath == "":
		return query
	case descendants:
		// "0" is the byte after "/".
		parent := strings.TrimSuffix(entityPath, "/")
		return query.Where("entries.entity_path >= ? AND entries.entity_path < ? AND (entries.entity_path = ? OR entries.entity_path >= ?)", parent, parent+"0", parent, parent+"/")
	}
	return query.Where("entries.entity_path = ?", entityPath)
}

// A Listing asks for the entries of one entity path, or of all.
type Listing struct {
	EntityPath string
	// Superseded adds earlier versions.
	Superseded    bool
	Limit, Offset int
	// Sort is empty for path and key, written_at or recall_count.
	Sort string
	// NoValues leaves the values out, so that nothing is read.
	NoValues bool
}

// List gives a caller a page of entries, and counts them all.
func (s *Service) List(ctx context.Context, caller Caller, listing Listing) (served []Served, total int64, err error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, 0, err
	}
	order, ok := map[string]string{
		"":             "entries.entity_path, entries.key",
		"written_at":   "versions.written_at DESC, entries.id DESC",
		"recall_count": "entries.recall_count DESC, entries.id DESC",
	}[listing.Sort]
	if !ok {
		return nil, 0, fault.Invalid("sort", "sort must be written_at or recall_count.")
	}
	limit, err := bounded(listing.Limit, MostResults)
	if err = cmp.Or(err, s.checkSpelling(name{"entity_path", listing.EntityPath})); err != nil {
		return nil, 0, err
	}
	join := JoinCurrent
	if listing.Superseded {
		join, order = joinAdmitted, order+", versions.number"
	}
	query := Under(a.Visible(s.db.Read(ctx).Table("entries").Joins(join)), listing.EntityPath, false).Session(&gorm.Session{})
	items, err := Items(query.Order(order).Limit(limit).Offset(listing.Offset))
	if err != nil {
		return nil, 0, err
	}
	if total = int64(len(items)); len(items) == limit || listing.Offset > 0 {
		if err := query.Count(&total).Error; err != nil {
			return nil, 0, err
		}
	}
	served, refused, err := a.Pass(ctx, items)
	if total -= int64(len(refused)); err != nil {
		return nil, 0, err
	}
	if !listing.NoValues {
		return served, total, a.recordList(served)
	}
	for i := range served {
		served[i].Value = nil
	}
	return served, total, nil
}

func bounded(limit, usual int) (int, error) {
	if limit < 0 {
		return 0, fault.Invalid("limit", "limit cannot be negative.")
	}
	return min(cmp.Or(limit, usual), MostResults), nil
}
