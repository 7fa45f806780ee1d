package siem_test

import (
	"crypto/rand"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/internal/siem/siemtest"
	"github.com/mnemowatch/mnemowatch/models"
)

// A rig is a store that forwards. Its jobs run once Work is called.
type rig struct {
	*coretest.Store
	*siem.Service
	t testing.TB
}

func newRig(t testing.TB, config database.Config) *rig {
	store := coretest.Open(t, config)
	guard, err := outbound.NewGuard([]string{"127.0.0.1"})
	must(t, err)
	siem.Attach(store.Core)
	r := &rig{store, siem.New(store.Core, guard, "https://mnemowatch.example"), t}
	r.AddWorkers()
	return r
}

// each runs test on both databases, alongside the others, as they mostly wait.
func each(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, config database.Config) {
		t.Parallel()
		test(t, newRig(t, config))
	})
}

func onSQLite(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, dbtest.SQLite(t))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type target struct {
	*siemtest.Receiver
	id int64
}

func (r *rig) add(kind string, adjust ...func(*siem.IntegrationSettings)) target {
	r.t.Helper()
	receiver := siemtest.Start(r.t, kind)
	settings := receiver.Settings()
	for _, change := range adjust {
		change(&settings)
	}
	made, err := r.Create(r.t.Context(), r.Admin, settings)
	must(r.t, err)
	return target{receiver, made.ID}
}

func (r *rig) finding() *models.Finding {
	return &models.Finding{
		TenantID: r.Admin.TenantID, NamespaceID: r.Admin.NamespaceID, EntryID: 1, Fingerprint: rand.Text(), Status: models.Open,
		Category: detectors.Secret, Type: "github_token", Title: "GitHub token", Severity: detectors.High, Verification: detectors.Structural,
		EntityPath: "billing/deploy", Key: "notes", Excerpt: "the token is [redacted]",
	}
}

func (r *rig) save(changes ...findings.Change) error {
	return r.DB.Write(r.t.Context(), func(tx *database.Tx) error { return r.Findings.Update(tx, changes, "", "", "") })
}

// raise opens count findings in one transaction, and returns the last.
func (r *rig) raise(count int, adjust ...func(*models.Finding)) *models.Finding {
	r.t.Helper()
	changes := make([]findings.Change, count)
	for i := range changes {
		changes[i].Finding = r.finding()
		for _, change := range adjust {
			change(changes[i].Finding)
		}
	}
	must(r.t, r.save(changes...))
	return changes[count-1].Finding
}

func (r *rig) edit(f *models.Finding, alter func()) {
	r.t.Helper()
	change := findings.Edit(f)
	alter()
	must(r.t, r.save(change))
}

func (r *rig) exec(statement string, args ...any) {
	r.t.Helper()
	must(r.t, r.DB.Write(r.t.Context(), func(tx *database.Tx) error { return tx.Exec(statement, args...).Error }))
}

func (r *rig) health(to target) siem.DeliveryHealth {
	r.t.Helper()
	integration, err := r.Get(r.t.Context(), r.Admin, to.id)
	must(r.t, err)
	return integration.Health
}

func (r *rig) log(to target) []siem.Delivery {
	r.t.Helper()
	log, _, err := r.Log(r.t.Context(), r.Admin, to.id, "", 0)
	must(r.t, err)
	return log
}

func (r *rig) await(to target, condition siem.Condition) siem.DeliveryHealth {
	r.t.Helper()
	e2e.Eventually(r.t, to.Kind+" is "+string(condition), func() bool { return r.health(to).Condition == condition })
	return r.health(to)
}

// drained waits for the queue to empty, and checks how many events arrived.
func (r *rig) drained(to target, want int) []gjson.Result {
	r.t.Helper()
	e2e.Eventually(r.t, to.Kind+"'s queue empties", func() bool { return r.health(to).Queued == 0 })
	events := to.Events()
	if len(events) != want {
		r.t.Fatalf("%s got %d events, want %d; health %+v", to.Kind, len(events), want, r.health(to))
	}
	return events
}

func (r *rig) retry(to target, ids ...int64) {
	r.t.Helper()
	_, err := r.Retry(r.t.Context(), r.Admin, to.id, ids...)
	must(r.t, err)
}
