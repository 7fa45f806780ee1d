package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Browse chooses entries. An empty field matches everything.
type Browse struct {
	Search    string `query:"q"`
	Namespace string `query:"namespace"`
	// EntityPath matches the paths that start with it.
	EntityPath string `query:"entity_path"`
	// AgentID matches the entries that the agent wrote any version of.
	AgentID     string `query:"agent_id"`
	Quarantined bool   `query:"quarantined"`
	// After is the last entry of the page before.
	After int64 `query:"after"`
}

// A Listed entry has its latest version, remedies that were undone aside. That is nil if it fails
// its signature.
type Listed struct {
	memory.Item
	// Active counts its active findings, and Worst is the highest severity among them.
	Active int64
	Worst  detectors.Severity
}

// A Shelf is a page of entries.
type Shelf struct {
	Entries    []Listed
	More       bool
	Namespaces []models.Namespace
}

// Entries lists entries by address or, when searching or filtering by agent or state, newest first.
func (s *Service) Entries(ctx context.Context, p rbac.Principal, browse Browse) (shelf Shelf, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return shelf, err
	}
	if err := cmp.Or(checkText("q", browse.Search, longestFilter), checkText("entity_path", browse.EntityPath, longestFilter),
		checkText("agent_id", browse.AgentID, longestFilter)); err != nil {
		return shelf, err
	}
	db := s.store.DB.Read(ctx)
	if shelf.Namespaces, err = models.Namespaces(db, p.TenantID); err != nil {
		return shelf, err
	}
	within := slices.DeleteFunc(slices.Clone(shelf.Namespaces), func(n models.Namespace) bool { return browse.Namespace != "" && n.Name != browse.Namespace })
	var ids []int64
	if strings.TrimSpace(browse.Search) == "" && browse.AgentID == "" && !browse.Quarantined {
		ids, err = browse.byAddress(db, p.TenantID, within)
	} else {
		ids, err = browse.newestFirst(s.store.DB.Reader(ctx), p.TenantID, within)
	}
	if err != nil {
		return shelf, err
	}
	shelf.More = len(ids) > PageSize
	shelf.Entries, err = s.listed(db, ids[:min(len(ids), PageSize)])
	return shelf, err
}

func (b Browse) underPath(query *gorm.DB) *gorm.DB {
	if b.EntityPath == "" {
		return query
	}
	return query.Where("entries.entity_path >= ? AND entries.entity_path < ?", b.EntityPath, b.EntityPath+"\U0010FFFF")
}

// byAddress walks the index of addresses, one namespace after another.
func (b Browse) byAddress(db *gorm.DB, tenantID int64, within []models.Namespace) (ids []int64, err error) {
	last := &models.Entry{}
	if b.After != 0 {
		if last, err = models.Get[models.Entry](db, tenantID, b.After, "page"); err != nil {
			return nil, err
		}
		within = within[max(0, slices.IndexFunc(within, func(n models.Namespace) bool { return n.ID == last.NamespaceID })):]
	}
	for _, namespace := range within {
		// Most entries have no partition, and asking for those apart lets the index seek the path.
		for _, partitioned := range []bool{false, true} {
			query := b.underPath(db.Table("entries").Where("namespace_id = ? AND generation = ?", namespace.ID, namespace.Generation))
			resuming := namespace.ID == last.NamespaceID
			switch {
			case len(ids) > PageSize || resuming && !partitioned && last.UserPartition != "":
				continue
			case resuming && !partitioned:
				query = query.Where("user_partition = '' AND (entity_path, key) > (?, ?)", last.EntityPath, last.Key)
			case resuming && last.UserPartition != "":
				query = query.Where("(user_partition, entity_path, key) > (?, ?, ?)", last.UserPartition, last.EntityPath, last.Key)
			case partitioned:
				query = query.Where("user_partition > ''")
			default:
				query = query.Where("user_partition = ''")
			}
			var more []int64
			if err := query.Order("user_partition, entity_path, key").Limit(PageSize+1-len(ids)).Pluck("id", &more).Error; err != nil {
				return nil, err
			}
			ids = append(ids, more...)
		}
	}
	return ids, nil
}

func (b Browse) newestFirst(db database.Reader, tenantID int64, within []models.Namespace) (ids []int64, err error) {
	query, order := db.Table("entries"), []string{"entries.id"}
	wanted := words.Split(b.Search)
	if len(within) == 0 || len(wanted) == 0 && strings.TrimSpace(b.Search) != "" {
		return nil, nil
	}
	var after any = b.After
	// The empty string keeps the planner on the entry's index, and off the agent's.
	const byAgent = "FROM versions own WHERE own.entry_id = %s AND own.agent_id || '' = ?"
	switch {
	case len(wanted) > 0:
		query, order = words.Having(db, wanted), []string{"entry_words.rowid"}
	case !b.Quarantined:
		// Each entry stands where the agent last wrote it.
		query, order = db.Table("versions CROSS JOIN entries"), []string{"versions.written_at", "versions.id"}
		query = query.Where("versions.tenant_id = ? AND versions.agent_id = ? AND entries.id = versions.entry_id", tenantID, b.AgentID).
			Where("versions.number >= (SELECT max(number) "+fmt.Sprintf(byAgent, "entries.id")+")", b.AgentID)
		after = gorm.Expr("SELECT written_at, id "+fmt.Sprintf(byAgent, "?")+" ORDER BY number DESC LIMIT 1", b.After, b.AgentID)
	}
	if b.AgentID != "" && (len(wanted) > 0 || b.Quarantined) {
		query = query.Where("EXISTS (SELECT 1 "+fmt.Sprintf(byAgent, "entries.id")+")", b.AgentID)
	}
	if b.Quarantined {
		query = query.Where("entries.quarantined")
	}
	if b.Namespace != "" {
		query = query.Where("entries.namespace_id + 0 = ?", within[0].ID)
	}
	if b.After != 0 {
		query = query.Where("("+strings.Join(order, ", ")+") < (?)", after)
	}
	// Given = in place of >=, Postgres expects few rows and sorts them all.
	err = b.underPath(query).Where("entries.tenant_id = ?", tenantID).
		Where("entries.generation >= (SELECT generation FROM namespaces WHERE id = entries.namespace_id)").
		Order(strings.Join(order, " DESC, ")+" DESC").Limit(PageSize+1).Pluck("entries.id", &ids).Error
	return ids, err
}

func (s *Service) listed(db *gorm.DB, ids []int64) ([]Listed, error) {
	items, err := memory.Items(db.Table("entries").Where("entries.id IN ?", ids).
		Joins("JOIN versions ON versions.id = (SELECT id FROM versions latest WHERE entry_id = entries.id AND (state <> ? OR remedy = '') ORDER BY number DESC LIMIT 1)", models.Reverted))
	if err != nil {
		return nil, err
	}
	var counts []struct {
		EntryID, Active int64
		Worst           detectors.Severity
	}
	err = db.Table("findings").Select("entry_id, count(*) AS active, max(severity) AS worst").
		Where("entry_id IN ? AND closed_at = 0", ids).Group("entry_id").Scan(&counts).Error
	listed := make([]Listed, len(items))
	for i, item := range items {
		if !s.store.Memory.Intact(item) {
			item.Version = nil
		}
		listed[i].Item = item
		for _, count := range counts {
			if count.EntryID == item.Entry.ID {
				listed[i].Active, listed[i].Worst = count.Active, count.Worst
			}
		}
	}
	slices.SortFunc(listed, func(a, b Listed) int { return slices.Index(ids, a.Entry.ID) - slices.Index(ids, b.Entry.ID) })
	return listed, err
}
