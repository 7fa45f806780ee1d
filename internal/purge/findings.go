package purge

import (
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/models"
)

const blankExcerpt = "Removed, as it may have quoted memory that was deleted."

// removeFindings deletes findings with their notes. Those still active are resolved first, so that
// whoever was told of them hears that they closed.
func (r *run) removeFindings(tx *database.Tx, which *gorm.DB) ([]*models.Finding, error) {
	found, err := database.Find[models.Finding](models.ForUpdate(which))
	if err != nil {
		return nil, err
	}
	var ids []int64
	var closing []findings.Change
	for _, f := range found {
		if ids = append(ids, f.ID); f.Status.Active() {
			closing, f.Status = append(closing, findings.Edit(f)), models.Resolved
		}
	}
	if err := r.store.Findings.Update(tx, closing, "", "", ""); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(ids, database.MaxList) {
		if err := tally(&r.counts.Notes, tx.Exec("DELETE FROM finding_events WHERE finding_id IN ? AND note <> ''", some)); err != nil {
			return nil, err
		}
		if err := tally(&r.counts.Findings, tx.Exec("DELETE FROM findings WHERE id IN ?", some)); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// blankExcerpts takes the evidence out of findings. The next look gives it back to those that stand.
func (r *run) blankExcerpts(which *gorm.DB) error {
	return tally(&r.counts.Excerpts, which.Table("findings").Where("excerpt <> ?", blankExcerpt).
		Select("excerpt", "signals").Updates(&models.Finding{Excerpt: blankExcerpt}))
}

// tidyPaths sees to what the entity paths of changed entries hold of them: their contradictions
// quote every side, and lists that were read name the path.
func (r *run) tidyPaths(tx *database.Tx, entries []*models.Entry, gone []*models.Finding) error {
	if r.Kind == models.PurgeNamespace {
		return nil
	}
	done := map[models.Address]bool{}
	for _, entry := range entries {
		path := models.Address{Fence: entry.Fence, EntityPath: entry.EntityPath}
		if done[path] {
			continue
		}
		done[path] = true
		lost := slices.ContainsFunc(gone, func(f *models.Finding) bool { return f.Basis == models.OnPath && f.EntityPath == path.EntityPath })
		if err := r.tidyPath(tx, path, lost); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) tidyPath(tx *database.Tx, path models.Address, lostFinding bool) error {
	var remaining []int64
	if err := path.Within(tx.Table("entries"), "entries").Where("entity_path = ?", path.EntityPath).Limit(1).Pluck("id", &remaining).Error; err != nil {
		return err
	}
	if len(remaining) == 0 {
		// No path means that a list spanned several, so one that another partition read still counts.
		return tx.Run("UPDATE list_reads SET entity_path = '' WHERE namespace_id = ? AND entity_path = ?", path.NamespaceID, path.EntityPath)
	}
	ofPath := tx.Table("findings").Where("tenant_id = ? AND entity_path = ? AND basis = ?", path.TenantID, path.EntityPath, models.OnPath).
		Where("EXISTS (?)", path.Within(tx.Table("entries"), "entries").Select("1").Where("entries.id = findings.entry_id")).Session(&gorm.Session{})
	flagged, err := exists(ofPath)
	if err != nil || !flagged && !lostFinding {
		return err
	}
	if err := r.blankExcerpts(ofPath.Where("category = ?", detectors.Contradiction)); err != nil {
		return err
	}
	return r.store.Scans.CompareLater(tx, path.TenantID, remaining[0])
}
