package scan

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	watchInterval = 10 * time.Second
	// watchTurn bounds the share of a core that comparing takes on a store that is never still.
	watchTurn = watchInterval / 5
)

type watchArgs struct{}

func (watchArgs) Kind() string { return "scan_watch" }

// InsertOpts gives the job one try, as the next is never far.
func (watchArgs) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 1} }

// watch starts the scans that nobody asks for, and compares the paths that were written to.
func (s *Service) watch(ctx context.Context) error {
	if err := s.failAbandoned(ctx); err != nil {
		return err
	}
	var tenantIDs []int64
	// In any order, so that a busy tenant does not always use up the turn.
	if err := s.db.Read(ctx).Table("tenants").Order("random()").Pluck("id", &tenantIDs).Error; err != nil {
		return err
	}
	var errs []error
	deadline := time.Now().Add(watchTurn)
	for _, tenantID := range tenantIDs {
		cause, err := s.overdue(ctx, tenantID)
		if err == nil && cause != "" {
			err = s.db.Write(ctx, func(tx *database.Tx) error {
				_, err := s.start(tx, tenantID, cause)
				return err
			})
		} else if err == nil {
			err = s.compareWritten(ctx, tenantID, deadline)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// failAbandoned ends scans that no job is left to finish, as when the last try met a crash or a
// full disk and so could not say that it failed.
func (s *Service) failAbandoned(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		return tx.Run(`UPDATE scans SET state = 'failed', finished_at = ? WHERE state = 'running' AND NOT EXISTS
			(SELECT 1 FROM river_job WHERE queue = ? AND state IN ('available', 'running', 'retryable', 'scheduled'))`, tx.Now, queueName)
	})
}

// overdue says why a tenant needs a scan, if it does.
func (s *Service) overdue(ctx context.Context, tenantID int64) (cause string, err error) {
	db := s.db.Read(ctx)
	last, err := latest(db, tenantID)
	if err != nil {
		return "", err
	}
	if last == nil {
		cursor, err := loadCursor(db, tenantID)
		if err != nil || cursor.EngineVersion >= engine.Version {
			return "", err
		}
		last = &models.Scan{EngineVersion: cursor.EngineVersion}
	}
	// A node that is not upgraded yet leaves a newer node's scan alone.
	if last.EngineVersion < engine.Version {
		return "the detectors changed", nil
	}
	if last.State == models.ScanRunning {
		return "", nil
	}
	const retryAfter = 10 * time.Minute
	if last.State == models.ScanFailed && models.Now() > last.FinishedAt.Add(retryAfter) {
		return "the last scan failed", nil
	}
	var expired int64
	err = models.Of[models.AllowlistEntry](db, tenantID).Where("expires_at > ? AND expires_at <= ?", last.StartedAt, models.Now()).Count(&expired).Error
	if expired > 0 {
		cause = "an allowlist entry expired"
	}
	return cause, err
}
