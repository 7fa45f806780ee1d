package siem

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	queueName = "forwarding"
	// Each destination holds at most one worker, so that a dead one delays no other.
	workers = 200
	// turnLength is how long a job starts requests. The last may then take requestTimeout.
	turnLength = jobs.Timeout - requestTimeout - 2*time.Second
	// gather lets events collect between rounds, so that a stream of writes shares requests and commits.
	gather = 200 * time.Millisecond
	// A job stays for quietRounds without events, as a new job would cost the next write more.
	quietRounds = 3
	maxBackoff  = time.Minute
)

// sendArgs is the job that empties one integration's queue. There is one at a time.
type sendArgs struct {
	TenantID      int64 `json:"tenant_id"`
	IntegrationID int64 `json:"integration_id"`
	Turn          int64 `json:"turn"`
}

func (sendArgs) Kind() string { return "forward_findings" }

// InsertOpts never lets River give up, as no other job would take the queue over.
func (sendArgs) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: queueName, MaxAttempts: math.MaxInt16}
}

type sendWorker struct {
	river.WorkerDefaults[sendArgs]
	service *Service
}

func (w *sendWorker) Work(ctx context.Context, job *river.Job[sendArgs]) error {
	return w.service.send(ctx, job)
}

// NextRetry follows a fault of the store. River's own wait would grow to hours.
func (w *sendWorker) NextRetry(job *river.Job[sendArgs]) time.Time {
	return time.Now().Add(backoff(int64(len(job.Errors)) + 1))
}

// AddWorkers makes this process send deliveries and tidy their log.
func (s *Service) AddWorkers() {
	river.AddWorker(s.jobs.Workers, &sendWorker{service: s})
	river.AddWorker(s.jobs.Workers, river.WorkFunc(s.tidy))
	s.jobs.Reserve(queueName, workers)
	s.jobs.Every(time.Hour, tidyArgs{})
}

func (s *Service) send(ctx context.Context, job *river.Job[sendArgs]) error {
	integration, err := s.ownedBy(ctx, job.Args)
	if integration == nil {
		return err
	}
	to, done, err := s.connect(integration)
	if err != nil {
		return err
	}
	defer done()
	if err := s.requeueOrphans(ctx, to); err != nil {
		return err
	}
	end := time.Now().Add(turnLength)
	for quiet := 0; time.Now().Before(end); {
		if wait := time.Until(to.NextAttemptAt.Time()); wait > 0 {
			return river.JobSnooze(wait)
		}
		events, err := s.round(ctx, to, end)
		if err != nil {
			return err
		}
		if quiet++; events > 0 || to.AckDeadline != 0 {
			quiet = 0
		}
		if quiet > quietRounds {
			break
		}
		if events < to.kind.perRound {
			select {
			case <-ctx.Done():
				return river.JobSnooze(0)
			case <-time.After(gather):
			}
		}
		if to.Integration, err = s.ownedBy(ctx, job.Args); to.Integration == nil {
			return err
		}
	}
	return s.endTurn(ctx, to)
}

// ownedBy returns the job's integration, or nil if it was since deleted, changed or halted.
func (s *Service) ownedBy(ctx context.Context, args sendArgs) (*models.Integration, error) {
	integration, err := models.Get[models.Integration](s.db.Read(ctx), args.TenantID, args.IntegrationID, "integration")
	if fault.From(err) != nil || err == nil && (integration.Turn != args.Turn || integration.Sender != models.SenderWorking || !integration.Enabled) {
		return nil, nil
	}
	return integration, err
}

// thisTurn selects the destination's row, unless another job has taken it over.
func (to *destination) thisTurn(tx *database.Tx) *gorm.DB {
	return to.Row(tx.DB).Where("turn = ?", to.Turn)
}

// endTurn hands what is left to a new job, or leaves it to the next write to start one.
func (s *Service) endTurn(ctx context.Context, to *destination) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		var locked, left []int64
		// Waits for writes that saw this job at work, and so enqueued no other.
		if err := models.ForUpdate(to.thisTurn(tx)).Pluck("id", &locked).Error; err != nil {
			return err
		}
		if err := to.Deliveries(tx.DB, models.DeliveryQueued, models.DeliveryUnconfirmed).Limit(1).Pluck("id", &left).Error; err != nil {
			return err
		}
		if len(left) > 0 {
			return nextTurn(tx, s.jobs, to.thisTurn(tx))
		}
		return to.thisTurn(tx).Update("sender", models.SenderIdle).Error
	})
}

// backoff doubles from a second, with jitter so that destinations on one host do not retry together.
func backoff(failures int64) time.Duration {
	wait := min(time.Second<<min(failures-1, 16), maxBackoff)
	return wait - rand.N(wait/4)
}
