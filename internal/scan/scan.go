// Package scan looks at stored memory again: all of it when asked or when the policy or the
// detectors change, and the entity paths written to lately for what only shows across entries.
package scan

import (
	"context"
	"net/http"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// ErrFailed is what a caller is told of a scan that gave up.
var ErrFailed = fault.New(http.StatusInternalServerError, "The scan failed before it covered everything. The server's log has the cause.").WithCode("SCAN_FAILED")

// A Service runs scans.
type Service struct {
	db       *database.DB
	jobs     *jobs.Queue
	policies *policy.Service
	findings *findings.Service
	memory   *memory.Service
}

// New makes the service. From then on a change of policy starts a scan.
func New(db *database.DB, queue *jobs.Queue, policies *policy.Service, found *findings.Service, store *memory.Service) *Service {
	s := &Service{db, queue, policies, found, store}
	policies.OnChange(func(tx *database.Tx, tenantID int64) error {
		_, err := s.start(tx, tenantID, "the policy changed")
		return err
	})
	return s
}

// Start begins a scan of the principal's tenant, or returns the one under way. cause says in a few
// words why.
func (s *Service) Start(ctx context.Context, p rbac.Principal, cause string) (scan *models.Scan, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	err = s.db.Write(ctx, func(tx *database.Tx) (err error) {
		if scan, err = s.start(tx, p.TenantID, cause); err != nil {
			return err
		}
		return audit.Record(tx, p.Did("scan.start", audit.Target("scan", scan.ID), ""))
	})
	return scan, err
}

// lockScans makes one transaction at a time start, advance or finish a tenant's scans.
func lockScans(tx *database.Tx, tenantID int64) error {
	return tx.Lock(0x7363616e<<32 + tenantID)
}

func (s *Service) start(tx *database.Tx, tenantID int64, cause string) (*models.Scan, error) {
	if err := lockScans(tx, tenantID); err != nil {
		return nil, err
	}
	scan := &models.Scan{TenantID: tenantID, Cause: cause, State: models.ScanRunning, EngineVersion: engine.Version, StartedAt: tx.Now}
	err := tx.Raw("SELECT policy_revision, (SELECT coalesce(max(id), 0) FROM versions) FROM tenants WHERE id = ?", tenantID).Row().Scan(&scan.PolicyRevision, &scan.LastVersionID)
	if err != nil {
		return nil, err
	}
	last, err := latest(tx.DB, tenantID)
	if err != nil {
		return nil, err
	}
	if last == nil || last.State != models.ScanRunning {
		err = tx.Create(scan).Error
	} else if last.PolicyRevision != scan.PolicyRevision || last.EngineVersion != scan.EngineVersion {
		// It begins again under the same id, so that whoever waits for it gets the whole answer.
		scan.ID, scan.Opened, scan.Resolved = last.ID, last.Opened, last.Resolved
		if err = tx.Where("scan_id = ?", scan.ID).Delete(&models.ScanPart{}).Error; err == nil {
			err = tx.Save(scan).Error
		}
	} else {
		return last, nil
	}
	if err != nil {
		return nil, err
	}
	return scan, s.enqueue(tx, planArgs{refTo(scan)})
}

// StartIfDue begins a scan if anything changed since the last one, and returns the latest either
// way. It is nil for a tenant with no memory that was never scanned.
func (s *Service) StartIfDue(ctx context.Context, p rbac.Principal) (*models.Scan, error) {
	last, err := s.Latest(ctx, p)
	if err != nil || last != nil && last.State == models.ScanRunning {
		return last, err
	}
	var seen int64
	if last != nil {
		seen = last.LastVersionID
	}
	written, err := writtenSince(s.db.Read(ctx), p.TenantID, seen)
	if err != nil || !written {
		return last, err
	}
	return s.Start(ctx, p, "memory changed")
}

func writtenSince(db *gorm.DB, tenantID, versionID int64) (written bool, err error) {
	// The sum keeps the database on the primary key, where only the newer rows are.
	err = db.Raw("SELECT EXISTS (SELECT 1 FROM versions WHERE id > ? AND tenant_id + 0 = ?)", versionID, tenantID).Row().Scan(&written)
	return written, err
}

// Latest returns the tenant's newest scan, or nil.
func (s *Service) Latest(ctx context.Context, p rbac.Principal) (*models.Scan, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	return latest(s.db.Read(ctx), p.TenantID)
}

func latest(db *gorm.DB, tenantID int64) (*models.Scan, error) {
	scans, err := database.Find[models.Scan](db.Where("tenant_id = ?", tenantID).Order("id DESC").Limit(1))
	if len(scans) == 0 {
		return nil, err
	}
	return scans[0], err
}

// Get returns one of the tenant's scans.
func (s *Service) Get(ctx context.Context, p rbac.Principal, id int64) (*models.Scan, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	return models.Get[models.Scan](s.db.Read(ctx), p.TenantID, id, "scan")
}

// Wait returns a scan once it has ended, or as it stands when patience runs out.
func (s *Service) Wait(ctx context.Context, p rbac.Principal, id int64, patience time.Duration) (*models.Scan, error) {
	for deadline, pause := time.Now().Add(patience), 5*time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
		scan, err := s.Get(ctx, p, id)
		if err != nil || scan.State != models.ScanRunning || time.Now().After(deadline) {
			return scan, err
		}
		time.Sleep(pause)
	}
}

// Open counts the tenant's findings that still need someone.
func (s *Service) Open(ctx context.Context, p rbac.Principal) (open int64, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return 0, err
	}
	lanes := []models.Lane{models.ConfirmedLane, models.PotentialLane}
	err = models.Of[models.Finding](s.db.Read(ctx), p.TenantID).Where("lane IN ? AND status IN ?", lanes, models.ActiveStatuses()).Count(&open).Error
	return open, err
}
