package siem

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	day = 24 * time.Hour
	// giveUpAfter is how long an event waits for a destination that keeps failing.
	giveUpAfter = 3 * day
)

type tidyArgs struct{}

func (tidyArgs) Kind() string { return "tidy_deliveries" }

// tidy gives up on deliveries that waited too long, and deletes the log past its retention.
func (s *Service) tidy(ctx context.Context, _ *river.Job[tidyArgs]) error {
	integrations, err := database.Find[models.Integration](s.db.Read(ctx))
	if err != nil {
		return err
	}
	end := time.Now().Add(jobs.Timeout / 2)
	for _, i := range integrations {
		now := models.Now()
		expired := i.Deliveries(s.db.Read(ctx), models.DeliveryDone, models.DeliveryFailed).Where("attempted_at < ?", now.Add(-time.Duration(i.RetentionDays)*day))
		if err := s.inBatches(ctx, expired, end, func(rows *gorm.DB) *gorm.DB { return rows.Delete(nil) }); err != nil {
			return err
		}
		// Only a destination's failure counts: events wait as long as it takes for a server to run.
		if cutoff := now.Add(-giveUpAfter); i.FailingSince != 0 && i.FailingSince < cutoff {
			overdue := i.Deliveries(s.db.Read(ctx), models.DeliveryQueued).Where("occurred_at < ?", cutoff)
			failed := map[string]any{"state": models.DeliveryFailed, "attempted_at": now, "problem": "Not delivered in three days. " + i.Problem}
			if err := s.inBatches(ctx, overdue, end, func(rows *gorm.DB) *gorm.DB { return rows.Updates(failed) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// inBatches changes the deliveries that a query finds, a short transaction at a time, until it
// finds none. Past end, if that is set, it snoozes the job.
func (s *Service) inBatches(ctx context.Context, query *gorm.DB, end time.Time, change func(*gorm.DB) *gorm.DB) error {
	query = query.Limit(rowsPerCommit).Session(&gorm.Session{})
	for {
		var ids []int64
		if err := query.Pluck("id", &ids).Error; err != nil || len(ids) == 0 {
			return err
		}
		err := s.db.Write(ctx, func(tx *database.Tx) error { return change(tx.Model(&models.Delivery{}).Where("id IN ?", ids)).Error })
		if err != nil || len(ids) < rowsPerCommit {
			return err
		}
		if !end.IsZero() && time.Now().After(end) {
			return river.JobSnooze(0)
		}
	}
}
