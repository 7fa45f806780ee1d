package access

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
)

type sweepArgs struct{}

func (sweepArgs) Kind() string { return "access.sweep" }

// RegisterWorkers has the queue delete sessions and invitations that have run out.
func (s *Service) RegisterWorkers(queue *jobs.Queue) {
	river.AddWorker(queue.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sweepArgs]) error {
		return s.db.Write(ctx, func(tx *database.Tx) error {
			if err := tx.Where("created_at < ?", tx.Now.Add(-SessionLife)).Delete(&models.Session{}).Error; err != nil {
				return err
			}
			return tx.Where("expires_at < ?", tx.Now).Delete(&models.Invitation{}).Error
		})
	}))
	queue.Every(time.Hour, sweepArgs{})
}
