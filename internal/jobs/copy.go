package jobs

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// storedArgs are the arguments of any job, as they were stored.
type storedArgs struct {
	json.RawMessage
	kind string
}

func (a storedArgs) Kind() string { return a.kind }

// Adopt enqueues the unfinished jobs of another store, which may be on the other database.
func (q *Queue) Adopt(ctx context.Context, tx *database.Tx, driver riverdriver.Driver[*sql.Tx], from *sql.Tx) error {
	source, err := river.NewClient(driver, &river.Config{})
	if err != nil {
		return err
	}
	page := river.NewJobListParams().First(1000).
		States(rivertype.JobStateAvailable, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled)
	for {
		listed, err := source.JobListTx(ctx, from, page)
		if err != nil || len(listed.Jobs) == 0 {
			return err
		}
		for _, job := range listed.Jobs {
			options := &river.InsertOpts{Queue: job.Queue, Priority: job.Priority, MaxAttempts: job.MaxAttempts, ScheduledAt: job.ScheduledAt}
			if err := q.Enqueue(tx, storedArgs{job.EncodedArgs, job.Kind}, options); err != nil {
				return err
			}
		}
		page = page.After(listed.LastCursor)
	}
}
