package memory

import (
	"context"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Dossier is an entry as analysts see it: every version, withdrawn ones too, with secrets sealed.
type Dossier struct {
	Entry *models.Entry
	// Versions run oldest first.
	Versions []*models.Version
	// Tampered holds the ids of the versions that fail their signature.
	Tampered map[int64]bool
}

// Undoable reports whether the entry has a quarantine or revert that can be taken back.
func (d *Dossier) Undoable() bool { return undoable(d.Versions) >= 0 }

// Dossier loads any entry of the principal's tenant.
func (s *Service) Dossier(ctx context.Context, p rbac.Principal, entryID int64) (*Dossier, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	entry, err := models.Get[models.Entry](s.db.Read(ctx), p.TenantID, entryID, "entry")
	if err != nil {
		return nil, err
	}
	versions, err := database.Find[models.Version](s.db.Read(ctx).Where("entry_id = ?", entry.ID).Order("number"))
	dossier := &Dossier{Entry: entry, Versions: versions, Tampered: map[int64]bool{}}
	for _, v := range versions {
		if !s.Intact(Item{entry, v}) {
			// It never came through the door, so it may hold a secret, and may not be JSON.
			dossier.Tampered[v.ID], v.Value, v.Extras = true, s.Scrub(seal.Quote(seal.Text(v.Value))), nil
		}
		v.Sealed = nil
	}
	return dossier, err
}
