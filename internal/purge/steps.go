package purge

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
)

type purgeArgs struct {
	PurgeID int64 `json:"purge_id"`
}

func (purgeArgs) Kind() string { return "purge" }

// AddWorkers has jobs finish the deletions that their requests did not.
func (s *Service) AddWorkers() {
	river.AddWorker(s.store.Jobs.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[purgeArgs]) error {
		purge, err := load(s.store.DB.Read(ctx), job.Args.PurgeID)
		if err == nil {
			purge, err = s.advance(ctx, purge, time.Now().Add(jobs.Timeout/3))
		}
		if err == nil && purge.Stage != models.Purged {
			return river.JobSnooze(0)
		}
		return err
	}))
}

func load(db *gorm.DB, id int64) (*models.Purge, error) {
	found, err := database.Find[models.Purge](db.Where("id = ?", id))
	if len(found) == 0 {
		return nil, cmp.Or(err, gorm.ErrRecordNotFound)
	}
	return found[0], nil
}

// advance takes steps until the purge is done, or until the deadline.
func (s *Service) advance(ctx context.Context, purge *models.Purge, deadline time.Time) (*models.Purge, error) {
	for purge.Stage != models.Purged && time.Now().Before(deadline) && ctx.Err() == nil {
		// A request and the job may both be at it.
		next, err, _ := s.stepping.Do(purge.ReceiptID, func() (any, error) { return s.step(context.WithoutCancel(ctx), purge.ID) })
		if err != nil {
			return nil, err
		}
		purge = next.(*models.Purge)
	}
	return purge, nil
}

// A run is a purge during one step.
type run struct {
	*Service
	subject
	purge  *models.Purge
	counts *models.PurgeCounts
}

// A change is the part of a step that writes. What it does to the purge is saved with it.
type change func(*database.Tx) error

// step does its slow reading outside any transaction, then makes one change and saves its place.
func (s *Service) step(ctx context.Context, id int64) (*models.Purge, error) {
	purge, err := load(s.store.DB.Read(ctx), id)
	if err != nil || purge.Stage == models.Purged {
		return purge, err
	}
	r := &run{Service: s, purge: purge, counts: &purge.Report.V.Counts}
	apply, err := r.plan(ctx)
	if err != nil || apply == nil {
		return purge, err
	}
	from := purge.Steps
	return purge, s.store.DB.Write(ctx, func(tx *database.Tx) error {
		if err := tx.Lock(models.TenantLock(purge.TenantID)); err != nil {
			return err
		}
		stored, err := load(tx.DB, id)
		if err != nil {
			return err
		}
		if *purge = *stored; purge.Steps != from {
			return nil
		}
		if err := apply(tx); err != nil {
			return err
		}
		purge.Steps++
		return database.Insert(tx, []*models.Purge{purge}, database.Overwriting("subject", "stage", "steps", "place", "report", "receipt"))
	})
}

// plan returns the next change, or nil if that has to wait.
func (r *run) plan(ctx context.Context) (change, error) {
	switch r.purge.Stage {
	case models.Scrubbing:
		return r.scrubPages(ctx)
	case models.Flushing:
		return r.flush(ctx)
	}
	encoded, err := r.box.Open(r.purge.Subject, r.purge.ReceiptID)
	if err == nil {
		err = json.Unmarshal(encoded, &r.subject)
	}
	switch {
	case err != nil:
		return nil, err
	case r.purge.Stage == models.Striking:
		return r.strikeQuotations(ctx)
	case r.purge.Stage == models.Searching:
		return r.searchForSecret(ctx)
	}
	return r.remove, nil
}

func (r *run) enter(stage models.PurgeStage) {
	r.purge.Stage, r.purge.Place.V = stage, models.PurgePlace{}
}

// doomed joins the entries and versions that are still to be removed or rewritten.
func (r *run) doomed(db *gorm.DB) *gorm.DB {
	if r.Kind == models.PurgeNamespace || r.Kind == models.PurgeCredential {
		return r.versions(db)
	}
	// A revert or a quarantine made since the fence is a copy of what came before it.
	return r.versions(db).Where("versions.stored_at <= ? OR versions.remedy <> ''", r.purge.FencedAt)
}

// tally adds the rows that a statement changed to a count.
func tally(count *int64, result *gorm.DB) error {
	*count += result.RowsAffected
	return result.Error
}
