package memory

import (
	"database/sql"
	"encoding/json"
	"slices"
	"sync"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

// An Item is a version with its entry, as stored.
type Item struct {
	Entry   *models.Entry
	Version *models.Version
}

// JoinCurrent joins a query on entries to their current versions.
const JoinCurrent = "JOIN versions ON versions.id = entries.current_version_id"

var itemColumns = sync.OnceValue(func() string {
	return database.Columns[models.Entry]("entries") + ", " + database.Columns[models.Version]("versions")
})

func scanItem(row *sql.Rows) (Item, error) {
	item := Item{&models.Entry{}, &models.Version{}}
	return item, row.Scan(append(database.Targets(item.Entry), database.Targets(item.Version)...)...)
}

// EachItem streams a query that joins entries and versions.
func EachItem(query *gorm.DB, each func(Item) error) error {
	rows, err := query.Select(itemColumns()).Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		item, err := scanItem(rows)
		if err == nil {
			err = each(item)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// Items runs a query that joins entries and versions.
func Items(query *gorm.DB) (items []Item, err error) {
	err = EachItem(query, func(item Item) error {
		items = append(items, item)
		return nil
	})
	return items, err
}

// CurrentItems loads a tenant's entries with their current versions, in the order of the ids.
// Entries that have none are left out.
func CurrentItems(db *gorm.DB, tenantID int64, entryIDs []int64) ([]Item, error) {
	byID := make(map[int64]Item, len(entryIDs))
	for some := range slices.Chunk(entryIDs, database.MaxList) {
		err := EachItem(db.Table("entries").Joins(JoinCurrent).Where("entries.id IN ? AND entries.tenant_id = ?", some, tenantID), func(item Item) error {
			byID[item.Entry.ID] = item
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	items := make([]Item, 0, len(byID))
	for _, id := range entryIDs {
		if item, ok := byID[id]; ok {
			items = append(items, item)
		}
	}
	return items, nil
}

// EachOfPath streams the current versions of an address's entity path, oldest entry first. Of a
// path with more entries than most, it gives the newest.
func EachOfPath(db database.Reader, path models.Address, most int, each func(Item) error) error {
	const newest = "SELECT id FROM entries WHERE namespace_id = ? AND generation = ? AND user_partition = ? AND entity_path = ? ORDER BY id + 0 DESC LIMIT ?"
	return db.Each("SELECT "+itemColumns()+" FROM entries "+JoinCurrent+" WHERE entries.id IN ("+newest+") ORDER BY entries.id",
		[]any{path.NamespaceID, path.Generation, path.UserPartition, path.EntityPath, most}, func(row *sql.Rows) error {
			item, err := scanItem(row)
			if err != nil {
				return err
			}
			return each(item)
		})
}

// atAddresses loads the entries that exist, each with its current version or else its latest.
func atAddresses(db database.Reader, addresses []models.Address) (map[models.Address]Item, error) {
	wanted := make([][5]any, len(addresses))
	for i, a := range addresses {
		wanted[i] = [5]any{a.NamespaceID, a.Generation, a.UserPartition, a.EntityPath, a.Key}
	}
	list, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	const entry = `entries.namespace_id = CAST(wanted.value->>0 AS BIGINT) AND entries.generation = CAST(wanted.value->>1 AS BIGINT)
		AND entries.user_partition = wanted.value->>2 AND entries.entity_path = wanted.value->>3 AND entries.key = wanted.value->>4`
	const version = `versions.id = CASE WHEN entries.current_version_id > 0 THEN entries.current_version_id
		ELSE (SELECT id FROM versions latest WHERE latest.entry_id = entries.id ORDER BY number DESC LIMIT 1) END`
	// Both spellings make the database look up each address, whatever it thinks of the tables' sizes.
	from := " FROM json_each(?) wanted CROSS JOIN entries ON " + entry + " CROSS JOIN versions ON " + version
	if db.Postgres {
		from = " FROM json_array_elements(?::text::json) wanted, LATERAL (SELECT * FROM entries WHERE " + entry +
			" LIMIT 1) entries, LATERAL (SELECT * FROM versions WHERE " + version + " LIMIT 1) versions"
	}
	found := make(map[models.Address]Item, len(addresses))
	return found, db.Each("SELECT "+itemColumns()+from, []any{string(list)}, func(row *sql.Rows) error {
		item, err := scanItem(row)
		found[item.Entry.Address] = item
		return err
	})
}

// current is the item's version if agents get it, and otherwise nil.
func (i Item) current() *models.Version {
	if i.Version != nil && i.Version.ID == i.Entry.CurrentVersionID {
		return i.Version
	}
	return nil
}

var overwriteEntry = database.Overwriting("origin_id", "revision", "latest_number", "current_version_id", "quarantined", "contested", "updated_at")

// LockEntries loads a tenant's entries, and keeps every other change to them and their findings
// waiting until the transaction ends. Entries that do not exist are left out.
func LockEntries(tx *database.Tx, tenantID int64, entryIDs []int64) ([]*models.Entry, error) {
	if err := tx.Share(models.TenantLock(tenantID)); err != nil {
		return nil, err
	}
	load := func() ([]*models.Entry, error) {
		entries, err := database.FindIn[models.Entry](tx.DB, "id IN ?", entryIDs)
		return slices.DeleteFunc(entries, func(entry *models.Entry) bool { return entry.TenantID != tenantID }), err
	}
	entries, err := load()
	if err != nil || !tx.Postgres {
		return entries, err
	}
	locks := make([]int64, len(entries))
	for i, entry := range entries {
		locks[i] = entry.Lock()
	}
	if err := tx.Lock(locks...); err != nil {
		return nil, err
	}
	return load()
}
