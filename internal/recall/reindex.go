package recall

import (
	"context"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// unchangedText marks the context of a reindex: no text changes, so vectors, which cost money, stay.
type unchangedText struct{}

// Reindex derives every tenant's search indexes from its entries again, while the store is in use.
// It is for the operator, and returns how many entries there are.
func Reindex(ctx context.Context, store *core.Core) (count int, err error) {
	ctx = context.WithValue(ctx, unchangedText{}, true)
	for after := int64(0); ; {
		entries, err := database.Find[models.Entry](store.DB.Read(ctx).Where("id > ?", after).Order("id").Limit(database.MaxList))
		if err != nil {
			return count, err
		}
		if len(entries) == 0 {
			return count, store.DB.Write(ctx, dropStrays)
		}
		byTenant := map[int64][]int64{}
		for _, entry := range entries {
			byTenant[entry.TenantID], after = append(byTenant[entry.TenantID], entry.ID), entry.ID
		}
		for tenantID, ids := range byTenant {
			if err := store.DB.Write(ctx, func(tx *database.Tx) error { return reindex(tx, store.Memory, tenantID, ids) }); err != nil {
				return count, err
			}
		}
		count += len(entries)
	}
}

func reindex(tx *database.Tx, store *memory.Service, tenantID int64, entryIDs []int64) error {
	entries, err := memory.LockEntries(tx, tenantID, entryIDs)
	if err != nil {
		return err
	}
	items, err := memory.CurrentItems(tx.DB, tenantID, entryIDs)
	if err != nil {
		return err
	}
	var currents []memory.Current
	for _, item := range items {
		currents = append(currents, memory.Current{Item: item})
	}
	for _, entry := range entries {
		if entry.CurrentVersionID == 0 {
			currents = append(currents, memory.Current{Item: memory.Item{Entry: entry}})
		}
	}
	return store.Reindex(tx, currents)
}

// dropStrays removes the index rows of entries that no longer exist, and has every process start afresh.
func dropStrays(tx *database.Tx) error {
	for table, column := range map[string]string{"entry_words": "rowid", "recall_vectors": "entry_id"} {
		if err := tx.Exec("DELETE FROM " + table + " WHERE NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = " + table + "." + column + " AND current_version_id > 0)").Error; err != nil {
			return err
		}
	}
	var namespaces []int64
	err := tx.Table("namespaces").Pluck("id", &namespaces).Error
	for _, id := range namespaces {
		if err == nil {
			err = Invalidate(tx, id)
		}
	}
	return err
}
