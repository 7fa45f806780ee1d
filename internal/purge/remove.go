package purge

import (
	"cmp"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// stepRows bounds the rows that one step changes, and so how long agents' writes wait for it.
const stepRows = 250

// remove takes out the next few rows. Finding none left is the re-check, and ends the stage.
func (r *run) remove(tx *database.Tx) error {
	if r.wholesale() {
		if more, err := r.removeActivities(tx); more || err != nil {
			return err
		}
	}
	var next []struct {
		ID, EntryID int64
		Sealed      bool
	}
	err := r.doomed(tx.DB).Select("versions.id, versions.entry_id, versions.sealed IS NOT NULL AS sealed").Limit(stepRows).Scan(&next).Error
	if err != nil {
		return err
	}
	if len(next) == 0 {
		return r.removeRest(tx)
	}
	var versionIDs, entryIDs []int64
	var sealed int64
	for _, v := range next {
		if versionIDs, entryIDs = append(versionIDs, v.ID), append(entryIDs, v.EntryID); v.Sealed {
			sealed++
		}
	}
	if r.Kind == models.PurgeCredential {
		return r.excise(tx, versionIDs)
	}
	if more, err := r.blankCiting(tx, versionIDs); more || err != nil {
		return err
	}
	r.counts.Versions, r.counts.SealedOriginals = r.counts.Versions+int64(len(next)), r.counts.SealedOriginals+sealed
	return r.removeVersions(tx, entryIDs, versionIDs)
}

func (r *run) removeVersions(tx *database.Tx, entryIDs, versionIDs []int64) error {
	entries, err := database.FindIn[models.Entry](tx.DB, "id IN ?", entryIDs)
	if err != nil {
		return err
	}
	indexed, err := countIndexed(tx, entryIDs)
	if err != nil {
		return err
	}
	dropped, kept, err := r.store.Memory.Erase(tx, entries, versionIDs)
	if err != nil {
		return err
	}
	droppedIDs, keptIDs := memory.EntryIDs(dropped), memory.EntryIDs(kept)
	still, err := countIndexed(tx, keptIDs)
	if err != nil {
		return err
	}
	r.counts.Entries += int64(len(dropped))
	r.counts.IndexRows += indexed.Words - still.Words
	r.counts.Vectors += indexed.Vectors - still.Vectors

	gone, err := r.removeFindings(tx, tx.Where("entry_id IN ? AND (version_id IN ? OR entry_id IN ?)", entryIDs, versionIDs, droppedIDs))
	if err != nil {
		return err
	}
	err = cmp.Or(
		tally(&r.counts.Reads, tx.Exec("DELETE FROM reads WHERE version_id IN ?", versionIDs)),
		tx.Exec("DELETE FROM credential_copies WHERE entry_id IN ? AND version_id IN ?", entryIDs, versionIDs).Error,
		tx.Exec("DELETE FROM citations WHERE entry_id IN ?", droppedIDs).Error,
		r.forgetImports(tx, dropped),
		// A later edit's finding quotes what the edit replaced.
		r.blankExcerpts(tx.Where("entry_id IN ? AND basis = ?", keptIDs, models.OnEdit)),
		r.tidyPaths(tx, entries, gone),
		r.review(tx, keptIDs),
	)
	if err != nil {
		return err
	}
	return checkNothingRefersTo(tx, droppedIDs)
}

// review derives the findings of entries again, once the last of their doomed versions has gone.
func (r *run) review(tx *database.Tx, entryIDs []int64) error {
	if len(entryIDs) == 0 {
		return nil
	}
	var waiting []int64
	if err := r.doomed(tx.DB).Where("entries.id IN ?", entryIDs).Distinct().Pluck("entries.id", &waiting).Error; err != nil {
		return err
	}
	return r.store.Memory.Review(tx, r.TenantID, slices.DeleteFunc(slices.Clone(entryIDs), func(id int64) bool { return slices.Contains(waiting, id) }))
}

type indexCounts struct{ Words, Vectors int64 }

func countIndexed(tx *database.Tx, entryIDs []int64) (counts indexCounts, err error) {
	err = cmp.Or(
		tx.Table("entry_words").Where("rowid IN ?", entryIDs).Count(&counts.Words).Error,
		tx.Table("recall_vectors").Where("entry_id IN ?", entryIDs).Count(&counts.Vectors).Error,
	)
	return counts, err
}

// entryColumns are the columns by which rows that hold text or names belong to an entry.
var entryColumns = map[string]string{
	"entries": "id", "versions": "entry_id", "entry_words": "rowid", "findings": "entry_id",
	"credential_copies": "entry_id", "citations": "entry_id", "write_backs": "id", "recall_vectors": "entry_id",
}

// checkNothingRefersTo fails the step if anything of the entries is left, whatever put it there.
func checkNothingRefersTo(tx *database.Tx, entryIDs []int64) error {
	for table, column := range entryColumns {
		if left, err := exists(tx.Table(table).Where(column+" IN ?", entryIDs)); left || err != nil {
			return cmp.Or(err, fmt.Errorf("rows of a deleted entry are left in %s", table))
		}
	}
	return nil
}

// forgetImports removes the names of the imported files that have no entry left. The file of a
// single deleted entry is kept, as its record is what keeps that entry from being imported again.
func (r *run) forgetImports(tx *database.Tx, dropped []*models.Entry) error {
	ids := memory.EntryIDs(slices.DeleteFunc(slices.Clone(dropped), func(entry *models.Entry) bool { return entry.OriginID == 0 }))
	if len(ids) == 0 {
		return nil
	}
	var fileIDs []int64
	err := cmp.Or(
		tx.Exec("DELETE FROM write_backs WHERE id IN ?", ids).Error,
		tx.Table("origin_records").Where("id IN ?", ids).Distinct().Pluck("file_id", &fileIDs).Error,
	)
	if err == nil && r.wholesale() {
		err = tx.Exec("DELETE FROM origin_records WHERE id IN ?", ids).Error
	}
	if err != nil {
		return err
	}
	emptied := tx.Where("id IN ? AND NOT EXISTS (SELECT 1 FROM origin_records r JOIN entries ON entries.id = r.id WHERE r.file_id = origin_files.id)", fileIDs)
	if r.Kind == models.PurgeEntry {
		emptied = emptied.Where("origin_id IN (SELECT id FROM origins WHERE kind = ?)", models.DocumentsOrigin)
	}
	if err := tally(&r.counts.ImportedFiles, emptied.Delete(&models.OriginFile{})); err != nil || !r.wholesale() {
		return err
	}
	origins := make([]int64, len(dropped))
	for i, entry := range dropped {
		origins[i] = entry.OriginID
	}
	return tx.Exec("DELETE FROM origins WHERE id IN ? AND NOT EXISTS (SELECT 1 FROM origin_files WHERE origin_id = origins.id)", origins).Error
}

// removeRest removes what belongs to no version, and once there is none forgets the subject itself.
func (r *run) removeRest(tx *database.Tx) (err error) {
	more := false
	switch r.Kind {
	case models.PurgeNamespace:
		more, err = r.removeNamespaceRest(tx)
	case models.PurgePartition:
		more, err = r.removeDeadLists(tx)
	case models.PurgeCredential:
		more, err = r.removeCredentialRest(tx)
	}
	if err == nil && !more {
		r.purge.Subject = nil
		if r.enter(models.Scrubbing); tx.Postgres {
			r.enter(models.Flushing)
		}
	}
	return err
}

func (r *run) removeNamespaceRest(tx *database.Tx) (more bool, err error) {
	lists := tx.Table("list_reads").Where("namespace_id = ? AND read_at <= ?", r.NamespaceID, r.purge.FencedAt)
	if more, err := removeSome(tx, "list_reads", lists, &r.counts.Reads); more || err != nil {
		return more, err
	}
	return false, cmp.Or(r.scope(tx.DB, "tombstones").Delete(&models.Tombstone{}).Error, r.scope(tx.DB, "origins").Delete(&models.Origin{}).Error)
}

// removeDeadLists removes the lists that were read in an erased partition. They name no partition,
// so they are known by having no version left.
func (r *run) removeDeadLists(tx *database.Tx) (more bool, err error) {
	place := &r.purge.Place.V
	lists, err := database.Find[models.ListRead](tx.Where("id > ? AND namespace_id + 0 = ? AND read_at <= ?", place.AfterRowID, r.NamespaceID, r.purge.FencedAt).Order("id").Limit(stepRows))
	var dead []int64
	for _, list := range lists {
		alive := false
		for ids := range slices.Chunk(models.UnpackIDs(list.VersionIDs), database.MaxList) {
			if alive, err = exists(tx.Table("versions").Where("id IN ?", ids)); alive || err != nil {
				break
			}
		}
		if err != nil {
			return false, err
		}
		if place.AfterRowID = list.ID; !alive {
			dead = append(dead, list.ID)
		}
	}
	return len(lists) == stepRows, cmp.Or(err, tally(&r.counts.Reads, tx.Exec("DELETE FROM list_reads WHERE id IN ?", dead)))
}

// removeSome deletes a step's worth of a query's rows, and reports whether it found any.
func removeSome(tx *database.Tx, table string, rows *gorm.DB, count *int64) (bool, error) {
	removed := tx.Exec("DELETE FROM "+table+" WHERE id IN (?)", rows.Select("id").Limit(stepRows))
	return removed.RowsAffected > 0, tally(count, removed)
}
