package credentials

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/liveness"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const checkQueue = "liveness"

// roundArgs is the job that checks whatever is due. One is enough, as vendors take turns anyway.
type roundArgs struct{}

func (roundArgs) Kind() string { return "liveness_round" }

func (roundArgs) InsertOpts() river.InsertOpts {
	unfinished := []rivertype.JobState{rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled}
	return river.InsertOpts{Queue: checkQueue, MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByState: unfinished}}
}

// AddWorkers has keys checked as they are found, and when a tenant turns checking on. A sweep
// finds those that are due again, or that another process stored.
func (s *Service) AddWorkers(sweep time.Duration) {
	if s.client == nil {
		return
	}
	s.store.Jobs.Reserve(checkQueue, 1)
	river.AddWorker(s.store.Jobs.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[roundArgs]) error {
		wait, err := s.Round(ctx)
		if err == nil && wait > 0 {
			return river.JobSnooze(wait)
		}
		return err
	}))
	s.store.Jobs.Every(sweep, roundArgs{})
	s.store.Findings.Listen(func(tx *database.Tx, changes []findings.Change) error {
		woken := map[int64]bool{}
		for _, f := range checkable(changes) {
			if !woken[f.TenantID] {
				woken[f.TenantID] = true
				if err := s.wake(tx, f.TenantID); err != nil {
					return err
				}
			}
		}
		return nil
	})
	s.store.Policies.OnChange(func(tx *database.Tx, _ int64) error { return s.store.Jobs.Enqueue(tx, roundArgs{}, nil) })
}

// ExemptFound keeps the keys found from now on from being sent unless someone asks, even by a
// later server. It is for example data.
func (s *Service) ExemptFound() {
	s.store.Findings.Listen(func(tx *database.Tx, changes []findings.Change) error {
		var rows []*models.Credential
		for _, f := range checkable(changes) {
			rows = append(rows, &models.Credential{TenantID: f.TenantID, Credential: f.Credential})
		}
		return database.Insert(tx, rows, "ON CONFLICT DO NOTHING")
	})
}

func checkable(changes []findings.Change) (fresh []*models.Finding) {
	for _, change := range changes {
		if change.Before == nil && change.Finding.Credential != "" {
			if _, ok := liveness.VendorOf(change.Finding.Type); ok {
				fresh = append(fresh, change.Finding)
			}
		}
	}
	return fresh
}

func (s *Service) wake(tx *database.Tx, tenantID int64) error {
	if checking, err := s.checking(tx.DB, tenantID); checking != CheckingOn {
		return err
	}
	return s.store.Jobs.Enqueue(tx, roundArgs{}, nil)
}

// Check has a secret checked at its vendor's next turn.
func (s *Service) Check(ctx context.Context, p rbac.Principal, id string) error {
	secretType, err := s.admit(ctx, p, id)
	if err != nil {
		return err
	}
	checking, err := s.checking(s.store.DB.Read(ctx), p.TenantID)
	var found []models.Status
	err = cmp.Or(err, findingsOf(s.store.DB.Read(ctx).Table("findings"), p.TenantID, id).Distinct().Pluck("status", &found).Error)
	_, known := liveness.VendorOf(secretType)
	switch {
	case err != nil:
		return err
	case checking == CheckingForbidden:
		return fault.Conflict("This server sends no key to a vendor: it runs with --no-liveness or --demo.").WithCode("LIVENESS_OFF")
	case checking == CheckingOff:
		return fault.Conflict("Liveness checks are off. An admin can turn them on under Settings.").WithCode("LIVENESS_OFF")
	case !known:
		return fault.Conflict("Only GitHub, OpenAI, Stripe, Slack and Anthropic keys can be checked.").WithCode("NOT_CHECKABLE")
	case !slices.ContainsFunc(found, func(status models.Status) bool { return status != models.Suppressed }):
		return fault.Conflict("This secret is allowlisted or suppressed wherever it is, so it is not sent.").WithCode("NOT_CHECKABLE")
	}
	return s.store.DB.Write(ctx, func(tx *database.Tx) error {
		row, err := lock(tx, p.TenantID, id)
		if err != nil {
			return err
		}
		// Ahead of everything that is due by itself.
		row.DueAt = 1
		return cmp.Or(save(tx, row), s.wake(tx, p.TenantID), audit.Record(tx, p.Did("secret.check", "credential "+id, "")))
	})
}
