package scan

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
)

// A scan is a plan job, then a job for each part, which nodes share, then a finish job.

const (
	queueName   = "scan"
	maxAttempts = 6
	// turn is how long a job works before it saves its place and lets others run.
	turn = jobs.Timeout / 3
)

// scanRef names one run of a scan: one that began again has another revision or engine.
type scanRef struct {
	TenantID       int64 `json:"tenant_id"`
	ScanID         int64 `json:"scan_id"`
	PolicyRevision int64 `json:"policy_revision"`
	EngineVersion  int64 `json:"engine_version"`
}

func refTo(scan *models.Scan) scanRef {
	return scanRef{scan.TenantID, scan.ID, scan.PolicyRevision, scan.EngineVersion}
}

func (r scanRef) ref() scanRef { return r }

// running is the scan's row, for as long as this run is under way.
func (r scanRef) running(db *gorm.DB) *gorm.DB {
	return models.Of[models.Scan](db, r.TenantID).
		Where("id = ? AND state = ? AND policy_revision = ? AND engine_version = ?", r.ScanID, models.ScanRunning, r.PolicyRevision, r.EngineVersion)
}

type (
	planArgs   struct{ scanRef }
	finishArgs struct{ scanRef }
	partArgs   struct {
		scanRef
		PartID int64 `json:"part_id"`
	}
)

func (planArgs) Kind() string   { return "scan_plan" }
func (partArgs) Kind() string   { return "scan_part" }
func (finishArgs) Kind() string { return "scan_finish" }

// Register adds the workers that scan, and that watch for the need to.
func (s *Service) Register() {
	// Half the cores stay with agents and pages.
	s.jobs.Reserve(queueName, max(1, runtime.GOMAXPROCS(0)/2))
	addWorker(s, s.plan)
	addWorker(s, s.scanPart)
	addWorker(s, s.finish)
	river.AddWorker(s.jobs.Workers, river.WorkFunc(s.compareAgain))
	river.AddWorker(s.jobs.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[watchArgs]) error { return s.watch(ctx) }))
	s.jobs.Every(watchInterval, watchArgs{})
}

type scanArgs interface {
	river.JobArgs
	ref() scanRef
}

// addWorker runs work while its scan is under way, and fails the scan when work gives up.
func addWorker[A scanArgs](s *Service, work func(context.Context, A, *models.Scan) error) {
	river.AddWorker(s.jobs.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[A]) error {
		scans, err := database.Find[models.Scan](job.Args.ref().running(s.db.Read(ctx)))
		if len(scans) > 0 {
			err = work(ctx, job.Args, scans[0])
		}
		if _, snoozed := errors.AsType[*river.JobSnoozeError](err); err == nil || snoozed || job.Attempt < job.MaxAttempts {
			return err
		}
		return errors.Join(err, s.db.Write(context.WithoutCancel(ctx), func(tx *database.Tx) error { return end(tx, job.Args.ref(), models.ScanFailed) }))
	}))
}

func (s *Service) enqueue(tx *database.Tx, args scanArgs) error {
	return s.jobs.Enqueue(tx, args, &river.InsertOpts{Queue: queueName, MaxAttempts: maxAttempts})
}

func end(tx *database.Tx, ref scanRef, state string) error {
	return ref.running(tx.DB).Updates(models.Scan{State: state, FinishedAt: tx.Now}).Error
}

func (s *Service) plan(ctx context.Context, args planArgs, scan *models.Scan) error {
	var total, first, last int64
	err := s.db.Read(ctx).Raw(`SELECT count(*), coalesce(min(entries.id), 1), coalesce(max(entries.id), 0) FROM namespaces
		JOIN entries ON entries.namespace_id = namespaces.id AND entries.generation = namespaces.generation WHERE namespaces.tenant_id = ?`, args.TenantID).Row().Scan(&total, &first, &last)
	if err != nil {
		return err
	}
	const fewest, most, parts = 4000, 100_000, 16
	size := min(max((last-first)/parts, fewest), most)
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := lockScans(tx, args.TenantID); err != nil {
			return err
		}
		if planned := args.running(tx.DB).Where("entries_total = 0").Update("entries_total", total); planned.RowsAffected == 0 {
			return planned.Error
		}
		for after := first - 1; after < last; after += size {
			part := models.ScanPart{ScanID: args.ScanID, AfterEntryID: after, LastEntryID: min(after+size, last)}
			if err := errors.Join(tx.Create(&part).Error, s.enqueue(tx, partArgs{args.scanRef, part.ID})); err != nil {
				return err
			}
		}
		return s.finishIfCovered(tx, scan)
	})
}

func (s *Service) scanPart(ctx context.Context, args partArgs, scan *models.Scan) error {
	for deadline := time.Now().Add(turn); time.Now().Before(deadline); {
		parts, err := database.Find[models.ScanPart](s.db.Read(ctx).Where("id = ?", args.PartID))
		if len(parts) == 0 {
			return err
		}
		part := parts[0]
		err = s.memory.Rescan(ctx, args.TenantID, part.AfterEntryID, part.LastEntryID, func(tx *database.Tx, step memory.Step) error {
			return s.advance(tx, scan, part, step)
		})
		if err != nil {
			return err
		}
	}
	return river.JobSnooze(0)
}

// advance counts a step, unless another run of the same job already did.
func (s *Service) advance(tx *database.Tx, scan *models.Scan, part *models.ScanPart, step memory.Step) error {
	if err := lockScans(tx, scan.TenantID); err != nil {
		return err
	}
	moved := tx.Exec("UPDATE scan_parts SET after_entry_id = ? WHERE id = ? AND after_entry_id = ?", step.Through, part.ID, part.AfterEntryID)
	if moved.RowsAffected == 0 {
		return moved.Error
	}
	if err := count(tx, scan.TenantID, step); err != nil || step.Through < part.LastEntryID {
		return err
	}
	if err := tx.Delete(&models.ScanPart{}, "id = ?", part.ID).Error; err != nil {
		return err
	}
	return s.finishIfCovered(tx, scan)
}

// count adds a step to the tenant's running scan, if there is one.
func count(tx *database.Tx, tenantID int64, step memory.Step) error {
	return tx.Run(`UPDATE scans SET entries_scanned = entries_scanned + ?, versions_scanned = versions_scanned + ?, opened = opened + ?, resolved = resolved + ?
		WHERE id = (SELECT max(id) FROM scans WHERE tenant_id = ?) AND state = 'running'`, step.Entries, step.Versions, step.Opened, step.Resolved, tenantID)
}

// finishIfCovered has every path compared again once no part is left.
func (s *Service) finishIfCovered(tx *database.Tx, scan *models.Scan) error {
	var left int64
	if err := tx.Model(&models.ScanPart{}).Where("scan_id = ?", scan.ID).Count(&left).Error; err != nil || left > 0 {
		return err
	}
	target, err := lastVersionID(tx.DB)
	if err != nil {
		return err
	}
	cursor := &models.ScanCursor{TenantID: scan.TenantID, EngineVersion: scan.EngineVersion, TargetVersionID: max(target, scan.LastVersionID)}
	return errors.Join(saveCursor(tx, cursor), s.enqueue(tx, finishArgs{refTo(scan)}))
}

func (s *Service) finish(ctx context.Context, args finishArgs, scan *models.Scan) error {
	done, err := s.compareUpTo(ctx, args.TenantID, scan.LastVersionID, time.Now().Add(turn))
	switch {
	case err != nil:
		return err
	case !done:
		return river.JobSnooze(0)
	}
	// What the scan sealed must leave the word index too.
	for done, begin := false, true; !done; begin = false {
		err := s.db.Write(ctx, func(tx *database.Tx) (err error) {
			if done, err = words.Compact(tx, begin); err != nil || !done {
				return err
			}
			return end(tx, args.scanRef, models.ScanDone)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
