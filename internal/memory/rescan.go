package memory

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Step is what one call of Rescan covered.
type Step struct {
	// Through is the last entry id that it covered.
	Through           int64
	Entries, Versions int64
	Opened, Resolved  int64
}

// A step ends at any of these, which bound its memory and its transaction.
const (
	stepEntries = 4000
	stepBytes   = 16 << 20
	stepReviews = 400
)

// Rescan scans every version of a tenant's next few entries with ids in (after, last], under the
// present policy. counted runs in the transaction that stores the results. Entries that moved
// meanwhile are scanned again inside it.
func (s *Service) Rescan(ctx context.Context, tenantID, after, last int64, counted func(*database.Tx, Step) error) error {
	db := s.db.Read(ctx)
	decided, err := s.policies.Current(db, tenantID)
	if err != nil {
		return err
	}
	step, reviews, err := s.examineRange(db, tenantID, after, min(last, after+stepEntries), decided)
	if err != nil {
		return err
	}
	ids := make([]int64, len(reviews))
	for i, r := range reviews {
		ids[i] = r.entry.ID
	}
	return s.db.Write(ctx, func(tx *database.Tx) error {
		step := step
		entries, err := LockEntries(tx, tenantID, ids)
		if err != nil {
			return err
		}
		now, err := s.policies.Current(tx.DB, tenantID)
		if err != nil {
			return err
		}
		revisions := make(map[int64]int64, len(entries))
		for _, entry := range entries {
			revisions[entry.ID] = entry.Revision
		}
		ledger, err := findings.Open(models.ForUpdate(tx.DB), ids)
		if err != nil {
			return err
		}
		var standing []*review
		var moved []int64
		for _, r := range reviews {
			if revisions[r.entry.ID] == r.entry.Revision && now.Revision == decided.Revision {
				standing = append(standing, r.clone())
			} else {
				moved = append(moved, r.entry.ID)
			}
		}
		if err := s.conclude(tx, standing, ledger, decided); err != nil {
			return err
		}
		step.Opened, step.Resolved = ledger.Tally()
		if err := s.findings.Save(tx, ledger, ""); err != nil {
			return err
		}
		if len(moved) > 0 {
			if err := s.Review(tx, tenantID, moved); err != nil {
				return err
			}
		}
		return counted(tx, step)
	})
}

// examineRange streams entries, and keeps the reviews of those that may need something stored.
func (s *Service) examineRange(db *gorm.DB, tenantID, after, last int64, decided *policy.Policy) (step Step, reviews []*review, err error) {
	step.Through = last
	var flagged []int64
	if err := db.Table("findings").Where("entry_id > ? AND entry_id <= ?", after, last).Order("entry_id").Distinct().Pluck("entry_id", &flagged).Error; err != nil {
		return step, nil, err
	}
	var doubted []*review
	size := 0
	err = EachHistory(db, tenantID, after, last, func(entry *models.Entry, versions []*models.Version) (bool, error) {
		r, err := s.examine(entry, versions, decided)
		if err != nil {
			return false, err
		}
		step.Entries, step.Versions = step.Entries+1, step.Versions+int64(len(versions))
		for _, v := range versions {
			size += len(v.Value)
		}
		if _, has := slices.BinarySearch(flagged, entry.ID); has || !s.quiet(r, decided) {
			reviews = append(reviews, r)
		} else if current, _ := r.current(); current != nil && doubtful(current.Version, decided) {
			doubted = append(doubted, r)
		}
		if size > stepBytes || len(reviews) >= stepReviews {
			step.Through = entry.ID
			return false, nil
		}
		return true, nil
	})
	if err != nil {
		return step, nil, err
	}
	items := make([]Item, len(doubted))
	for i, r := range doubted {
		current, _ := r.current()
		items[i] = Item{r.entry, current.Version}
	}
	spread, err := s.contamination(db, items, decided)
	return step, append(reviews, slices.DeleteFunc(doubted, func(r *review) bool { return spread[r.entry.ID] == nil })...), err
}

// quiet reports whether a review found nothing at all.
func (s *Service) quiet(r *review, decided *policy.Policy) bool {
	if slices.ContainsFunc(r.versions, func(v *reviewed) bool {
		return v.tampered || v.State == models.Held || len(v.found)+len(v.pieces) > 0
	}) {
		return false
	}
	if current, _ := r.current(); current != nil && current.ID != r.entry.CurrentVersionID {
		return false
	}
	if !r.entry.Contested {
		return true
	}
	edits, _ := s.edits(r.entry, r.intact(), decided)
	return len(edits) == 0
}

// EachHistory streams a tenant's entries with ids in (after, last], each with all its versions,
// oldest first, until each returns false.
func EachHistory(db *gorm.DB, tenantID, after, last int64, each func(*models.Entry, []*models.Version) (bool, error)) error {
	entries, err := database.Find[models.Entry](db.Where("id > ? AND id <= ? AND tenant_id = ?", after, last, tenantID).Order("id").
		Where("generation = (SELECT generation FROM namespaces WHERE namespaces.id = entries.namespace_id)"))
	if err != nil || len(entries) == 0 {
		return err
	}
	rows, err := db.Table("versions").Select(database.Columns[models.Version]("versions")).
		Where("entry_id >= ? AND entry_id <= ?", entries[0].ID, entries[len(entries)-1].ID).Order("entry_id, number").Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	var versions []*models.Version
	var row models.Version
	for targets := database.Targets(&row); ; {
		more := rows.Next()
		if more {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
		} else if err := rows.Err(); err != nil {
			return err
		}
		if len(versions) > 0 && (!more || row.EntryID != entries[0].ID) {
			if goOn, err := each(entries[0], versions); err != nil || !goOn {
				return err
			}
			versions = nil
		}
		if !more {
			return nil
		}
		for entries[0].ID < row.EntryID {
			entries = entries[1:]
		}
		if entries[0].ID == row.EntryID {
			versions = append(versions, new(row))
		}
	}
}
