package credentials

import (
	"cmp"
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// SetRotated records that a secret was replaced at its vendor, which resolves its findings, or
// takes that back.
func (s *Service) SetRotated(ctx context.Context, p rbac.Principal, id string, rotated bool) error {
	if _, err := s.admit(ctx, p, id); err != nil {
		return err
	}
	return s.store.DB.Write(ctx, func(tx *database.Tx) error {
		row, err := lock(tx, p.TenantID, id)
		if err != nil || rotated == (row.RotatedAt != 0) {
			return err
		}
		action, note, alter := "secret.rotated", "The secret was marked rotated.", resolve
		if rotated {
			row.RotatedAt, row.RotatedBy, row.DueAt = tx.Now, p.Actor(), 0
		} else {
			if row.Liveness == models.Live {
				row.DueAt = tx.Now
			}
			action, note, alter = "secret.not_rotated", "The secret is no longer marked rotated.", reopening(row.RotatedAt)
			row.RotatedAt, row.RotatedBy = 0, ""
		}
		if err := s.align(tx, row, p.Actor(), note, alter); err != nil {
			return err
		}
		return cmp.Or(save(tx, row), s.wake(tx, p.TenantID), audit.Record(tx, p.Did(action, "credential "+id, "")))
	})
}

func resolve(f *models.Finding) {
	if f.Status.Active() {
		f.Status = models.Resolved
	}
}

// reopening opens the findings that marking a secret rotated closed.
func reopening(rotatedAt models.Time) func(*models.Finding) {
	return func(f *models.Finding) {
		if f.Status == models.Resolved && f.ClosedAt == rotatedAt {
			f.Status = models.Open
		}
	}
}

// align brings a credential's findings in step with its row: confirmed for as long as it is known
// to work. alter, if not nil, changes each of them first.
func (s *Service) align(tx *database.Tx, row *models.Credential, actor, note string, alter func(*models.Finding)) error {
	var entryIDs []int64
	if err := findingsOf(tx.Table("findings"), row.TenantID, row.Credential).Pluck("entry_id", &entryIDs).Error; err != nil {
		return err
	}
	if _, err := memory.LockEntries(tx, row.TenantID, entryIDs); err != nil {
		return err
	}
	stored, err := database.Find[models.Finding](findingsOf(models.ForUpdate(tx.DB), row.TenantID, row.Credential))
	if err != nil {
		return err
	}
	detected, err := detectedAs(tx, row)
	if err != nil {
		return err
	}
	var changes []findings.Change
	var freed []int64
	for _, f := range stored {
		change := findings.Edit(f)
		if alter != nil {
			alter(f)
		}
		if row.Liveness == models.Live && row.RotatedAt == 0 {
			// Taking it out of memory did not stop it working.
			if f.Verification = detectors.Live; f.Resolution == models.ByAbsence {
				f.Status = models.Open
			}
		} else if f.Verification == detectors.Live {
			f.Verification, freed = detected, append(freed, f.EntryID)
		}
		if f.Status != change.Before.Status || f.Verification != change.Before.Verification {
			changes = append(changes, change)
		}
	}
	if err := s.store.Findings.Update(tx, changes, actor, note, ""); err != nil || len(freed) == 0 || row.RotatedAt != 0 {
		return err
	}
	// What stayed open only because it worked can now resolve.
	slices.Sort(freed)
	return s.store.Memory.Review(tx, row.TenantID, slices.Compact(freed))
}

// detectedAs is how sure the detectors alone were.
func detectedAs(tx *database.Tx, row *models.Credential) (verification detectors.Verification, err error) {
	err = models.Of[models.CredentialCopy](tx.DB, row.TenantID).Where("credential = ?", row.Credential).Select("verification").Limit(1).Scan(&verification).Error
	return cmp.Or(verification, detectors.Structural), err
}
