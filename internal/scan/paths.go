package scan

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// ComparePaths searches the entity paths written to since the last time for contradictions, bursts
// and the personal data of imported sources. A server does so by itself.
func (s *Service) ComparePaths(ctx context.Context, tenantID int64) error {
	const forever = 1000 * time.Hour
	return s.compareWritten(ctx, tenantID, time.Now().Add(forever))
}

func (s *Service) compareWritten(ctx context.Context, tenantID int64, deadline time.Time) error {
	target, err := lastVersionID(s.db.Read(ctx))
	if err == nil {
		_, err = s.compareUpTo(ctx, tenantID, target, deadline)
	}
	return err
}

func lastVersionID(db *gorm.DB) (id int64, err error) {
	err = db.Raw("SELECT coalesce(max(id), 0) FROM versions").Row().Scan(&id)
	return id, err
}

func loadCursor(db *gorm.DB, tenantID int64) (models.ScanCursor, error) {
	cursor := models.ScanCursor{TenantID: tenantID, EngineVersion: engine.Version}
	err := db.Where("tenant_id = ?", tenantID).Limit(1).Find(&cursor).Error
	return cursor, err
}

func saveCursor(tx *database.Tx, cursor *models.ScanCursor) error {
	return database.Insert(tx, []*models.ScanCursor{cursor}, `ON CONFLICT (tenant_id) DO UPDATE SET engine_version = excluded.engine_version,
		compared_version_id = excluded.compared_version_id, target_version_id = excluded.target_version_id, after_entry_id = excluded.after_entry_id`)
}

// A path is the entries of one fence that share an entity path.
type path struct {
	models.Address
	FirstEntryID int64
}

// compareUpTo works until every path written to by a version is compared, or until the deadline.
func (s *Service) compareUpTo(ctx context.Context, tenantID, versionID int64, deadline time.Time) (done bool, err error) {
	for time.Now().Before(deadline) {
		stored, err := loadCursor(s.db.Read(ctx), tenantID)
		if err != nil || stored.ComparedVersionID >= versionID {
			return err == nil, err
		}
		cursor := stored
		if cursor.TargetVersionID <= cursor.ComparedVersionID {
			cursor.TargetVersionID = versionID
		}
		paths, err := pathsLeft(s.db.Read(ctx), cursor)
		if err != nil {
			return false, err
		}
		comparer, err := s.newComparer(ctx, tenantID)
		if err != nil {
			return false, err
		}
		for ours := true; ours; {
			for len(paths) > 0 && !comparer.full() {
				if err := comparer.compare(ctx, paths[0].Address); err != nil {
					return false, err
				}
				cursor.AfterEntryID, paths = paths[0].FirstEntryID, paths[1:]
			}
			if len(paths) == 0 {
				cursor.ComparedVersionID, cursor.AfterEntryID = cursor.TargetVersionID, 0
			}
			if ours, err = s.storeComparison(ctx, comparer, stored, cursor); err != nil {
				return false, err
			}
			stored, ours = cursor, ours && len(paths) > 0 && time.Now().Before(deadline)
		}
	}
	return false, nil
}

func pathsLeft(db *gorm.DB, cursor models.ScanCursor) (paths []path, err error) {
	const address = "entries.namespace_id, entries.generation, entries.user_partition, entries.entity_path"
	query := db.Table("namespaces").Joins("JOIN entries ON entries.namespace_id = namespaces.id AND entries.generation = namespaces.generation").
		Where("namespaces.tenant_id = ?", cursor.TenantID)
	if cursor.ComparedVersionID > 0 {
		query = db.Table("entries").Where("entries.id IN (SELECT entry_id FROM versions WHERE id > ? AND id <= ?) AND entries.tenant_id = ?",
			cursor.ComparedVersionID, cursor.TargetVersionID, cursor.TenantID)
	}
	err = query.Select(address+", min(entries.id) AS first_entry_id").Group(address).Having("min(entries.id) > ?", cursor.AfterEntryID).Order("first_entry_id").Scan(&paths).Error
	for i := range paths {
		paths[i].TenantID = cursor.TenantID
	}
	return paths, err
}

// storeComparison stores what was found and moves the cursor, unless someone else moved it first.
func (s *Service) storeComparison(ctx context.Context, comparer *comparer, from, to models.ScanCursor) (moved bool, err error) {
	defer comparer.reset()
	err = s.db.Write(ctx, func(tx *database.Tx) error {
		opened, resolved, err := comparer.store(tx)
		if err != nil {
			return err
		}
		if err := lockScans(tx, to.TenantID); err != nil {
			return err
		}
		stored, err := loadCursor(tx.DB, to.TenantID)
		if moved = stored == from; err == nil && moved {
			err = saveCursor(tx, &to)
		}
		if err != nil {
			return err
		}
		return count(tx, to.TenantID, memory.Step{Opened: opened, Resolved: resolved})
	})
	return moved, err
}
