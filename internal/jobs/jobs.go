// Package jobs runs background work on River. A job is enqueued in the transaction that causes it
// and holds ids only. It must be safe to run twice, and must end within Timeout: longer work saves
// its place and returns river.JobSnooze(0).
package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// Timeout bounds one run of a job. A job still running well after it was cut off by a crash.
const Timeout = 15 * time.Second

const (
	crashedAfter   = Timeout + 5*time.Second
	rescueInterval = 2 * time.Second
)

// A Queue enqueues jobs in any process, and works them in those that call Start.
type Queue struct {
	// Workers is where services register with river.AddWorker, before Start.
	Workers *river.Workers

	db       *database.DB
	inserter *river.Client[*sql.Tx]
	queues   map[string]river.QueueConfig
	periodic []*river.PeriodicJob
}

// New makes a queue on the store.
func New(db *database.DB) (*Queue, error) {
	inserter, err := river.NewClient(db.Queue, &river.Config{FetchCooldown: time.Millisecond})
	queues := map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4}}
	return &Queue{Workers: river.NewWorkers(), db: db, inserter: inserter, queues: queues}, err
}

// Reserve gives the jobs of a named queue their own workers, so that they wait for no others.
func (q *Queue) Reserve(name string, workers int) {
	q.queues[name] = river.QueueConfig{MaxWorkers: workers}
}

// Every runs a job at start and then at each interval, on one node.
func (q *Queue) Every(interval time.Duration, args river.JobArgs) {
	q.periodic = append(q.periodic, river.NewPeriodicJob(river.PeriodicInterval(interval),
		func() (river.JobArgs, *river.InsertOpts) { return args, nil }, &river.PeriodicJobOpts{RunOnStart: true}))
}

// Enqueue adds a job, which exists only if tx commits. opts may be nil.
func (q *Queue) Enqueue(tx *database.Tx, args river.JobArgs, opts *river.InsertOpts) error {
	_, err := q.inserter.InsertTx(tx.Context(), tx.SQL, args, opts)
	return err
}

// Start works jobs until stop is called, which waits for those under way.
func (q *Queue) Start(ctx context.Context, log *slog.Logger) (stop func(), err error) {
	client, err := river.NewClient(q.db.Queue, &river.Config{
		Workers:                     q.Workers,
		Queues:                      q.queues,
		PeriodicJobs:                q.periodic,
		Logger:                      slog.New(warningsOnly{log.Handler()}),
		JobTimeout:                  Timeout,
		FetchCooldown:               5 * time.Millisecond,
		FetchPollInterval:           500 * time.Millisecond,
		CompletedJobRetentionPeriod: time.Hour,
		SoftStopTimeout:             5 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	if err := client.Start(ctx); err != nil {
		cancel()
		return nil, err
	}
	rescuing := make(chan struct{})
	go func() {
		defer close(rescuing)
		q.rescueCrashed(ctx, log)
	}()
	return func() {
		cancel()
		<-rescuing
		<-client.Stopped()
	}, nil
}

// rescueCrashed frees the jobs of a process that died. River does so too, but looks only every
// 30 seconds, which cannot be changed.
func (q *Queue) rescueCrashed(ctx context.Context, log *slog.Logger) {
	now, cutoff := "datetime('now', 'subsec')", "datetime('now', '-' || ? || ' seconds')"
	if q.db.Postgres {
		now, cutoff = "now()", "now() - make_interval(secs => ?)"
	}
	crashed := " WHERE state = 'running' AND attempted_at < " + cutoff
	// A job that itself brings the process down must run out of attempts like any other.
	discard := "UPDATE river_job SET state = 'discarded', finalized_at = " + now + crashed + " AND attempt >= max_attempts"
	resume := "UPDATE river_job SET state = 'available'" + crashed
	ticker := time.NewTicker(rescueInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := q.db.Write(ctx, func(tx *database.Tx) error {
			if err := tx.Exec(discard, int(crashedAfter.Seconds())).Error; err != nil {
				return err
			}
			return tx.Exec(resume, int(crashedAfter.Seconds())).Error
		})
		if err != nil && ctx.Err() == nil {
			log.Warn("could not look for crashed jobs", "error", err)
		}
	}
}

// warningsOnly drops River's routine messages.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
