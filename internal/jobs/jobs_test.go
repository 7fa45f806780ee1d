package jobs_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
)

type chore struct{ Name string }

func (chore) Kind() string { return "chore" }

// A rig is a queue that reports each run of a chore, and then does what work says.
type rig struct {
	*jobs.Queue
	t    *testing.T
	db   *database.DB
	runs chan *river.Job[chore]
	work func(context.Context, *river.Job[chore]) error
}

func each(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, config database.Config) {
		t.Parallel()
		r := &rig{t: t, db: dbtest.Open(t, config), runs: make(chan *river.Job[chore], 100)}
		r.work = func(context.Context, *river.Job[chore]) error { return nil }
		var err error
		r.Queue, err = jobs.New(r.db)
		r.must(err)
		river.AddWorker(r.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[chore]) error {
			r.runs <- job
			return r.work(ctx, job)
		}))
		test(t, r)
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() (stop func()) {
	stop, err := r.Start(r.t.Context(), slog.New(slog.DiscardHandler))
	r.must(err)
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) enqueue(name string, opts *river.InsertOpts) {
	r.must(r.db.Write(r.t.Context(), func(tx *database.Tx) error { return r.Enqueue(tx, chore{name}, opts) }))
}

func (r *rig) expect(name string) *river.Job[chore] {
	r.t.Helper()
	select {
	case job := <-r.runs:
		if job.Args.Name != name {
			r.t.Fatalf("%q ran, not %q", job.Args.Name, name)
		}
		return job
	case <-time.After(time.Minute):
		r.t.Fatalf("%q did not run", name)
		return nil
	}
}

func (r *rig) count(condition string) (count int64) {
	r.must(r.db.Read(r.t.Context()).Table("river_job").Where(condition).Count(&count).Error)
	return count
}

// crash leaves the available jobs as a process does that died some seconds after starting them.
func (r *rig) crash(seconds int) {
	ago := "datetime('now', 'subsec', '-' || ? || ' seconds')"
	if r.db.Postgres {
		ago = "now() - make_interval(secs => ?)"
	}
	r.must(r.db.Write(r.t.Context(), func(tx *database.Tx) error {
		return tx.Exec("UPDATE river_job SET state = 'running', attempt = attempt + 1, attempted_at = "+ago+" WHERE state = 'available'", seconds).Error
	}))
}

func TestAJobExistsOnlyIfItsTransactionCommits(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		undone := errors.New("undone")
		err := r.db.Write(t.Context(), func(tx *database.Tx) error { return errors.Join(r.Enqueue(tx, chore{"undone"}, nil), undone) })
		r.enqueue("kept", nil)
		if !errors.Is(err, undone) || r.count("true") != 1 {
			t.Fatalf("%d jobs after %v", r.count("true"), err)
		}
		r.start()
		r.expect("kept")
	})
}

func TestAFirstRetryIsDueWithinFiveSeconds(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		failed := make(chan time.Time, 1)
		r.work = func(_ context.Context, job *river.Job[chore]) error {
			if job.Attempt == 1 {
				failed <- time.Now()
				panic("a fault")
			}
			return nil
		}
		r.start()
		r.enqueue("flaky", nil)
		r.expect("flaky")
		if again := r.expect("flaky"); again.Attempt != 2 || again.ScheduledAt.Sub(<-failed) > 5*time.Second {
			t.Errorf("attempt %d was due at %s", again.Attempt, again.ScheduledAt)
		}
	})
}

func TestAJobCutOffByACrashResumes(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.enqueue("cut off", nil)
		r.enqueue("crashes every time", &river.InsertOpts{MaxAttempts: 1})
		r.crash(25)
		r.enqueue("at work on another node", nil)
		r.crash(0)
		r.start()
		r.expect("cut off")
		if r.count("state = 'discarded'") != 1 || r.count("state = 'running' AND attempt = 1") != 1 {
			t.Error("only the job that was cut off, and has attempts left, should run again")
		}
	})
}

func TestAReservedQueueWaitsForNoOther(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		defer close(release)
		r.work = func(context.Context, *river.Job[chore]) error { <-release; return nil }
		r.Reserve("slow", 1)
		r.Reserve("urgent", 1)
		r.start()
		r.enqueue("first", &river.InsertOpts{Queue: "slow"})
		r.expect("first")
		r.enqueue("second", &river.InsertOpts{Queue: "slow"})
		r.enqueue("urgent", &river.InsertOpts{Queue: "urgent"})
		r.expect("urgent")
	})
}

func TestAPeriodicJobRunsAtStartAndStopWaitsForIt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.work = func(context.Context, *river.Job[chore]) error { time.Sleep(100 * time.Millisecond); return nil }
		r.Every(time.Hour, chore{"hourly"})
		stop := r.start()
		r.expect("hourly")
		if stop(); r.count("state = 'completed'") != 1 {
			t.Error("the job was not finished")
		}
	})
}
