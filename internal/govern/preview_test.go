package govern_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

var falcon = rules.Rule{Name: "Codenames", Kind: rules.KindKeyword, Keywords: []string{"falcon"}, Action: rules.Quarantine}

// plant stores bare rows, which is all that a preview reads. One in ten mentions the falcon.
func plant(t testing.TB, store *coretest.Store, count int) {
	t.Helper()
	const batch = 10_000
	fence := models.Fence{TenantID: store.Admin.TenantID, NamespaceID: store.Admin.NamespaceID}
	if err := store.DB.Read(t.Context()).Raw("SELECT generation FROM namespaces WHERE id = ?", fence.NamespaceID).Scan(&fence.Generation).Error; err != nil {
		t.Fatal(err)
	}
	for from := 1; from <= count; from += batch {
		var entries []*models.Entry
		var versions []*models.Version
		for id := int64(from); id <= int64(min(count, from+batch-1)); id++ {
			text := fmt.Sprint("The customer asked about the renewal and wants a written offer before the end of the quarter, ticket ", id)
			if id%10 == 0 {
				text += " on Falcon"
			}
			address := models.Address{Fence: fence, EntityPath: fmt.Sprint("team/", id%4), Key: fmt.Sprint("note-", id)}
			entries = append(entries, &models.Entry{ID: id, Address: address, CurrentVersionID: id})
			versions = append(versions, &models.Version{
				ID: id, TenantID: fence.TenantID, EntryID: id, Number: 1, State: models.Admitted,
				Digest: make([]byte, 32), Signature: make([]byte, 32), Value: seal.Quote(text),
			})
		}
		if err := store.DB.Write(t.Context(), func(tx *database.Tx) error {
			return errors.Join(database.Insert(tx, entries, ""), database.Insert(tx, versions, ""))
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPreviewInStepsCountsEachEntryOnce(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		plant(t, store, 4500)
		service := govern.New(store.Core)
		whole, err := service.PreviewRule(t.Context(), store.Admin, falcon, govern.Pace{})
		if err != nil || whole.Matches != 450 || whole.Checked != 4500 || !whole.Done || len(whole.Samples) != 10 || whole.Samples[0].Matched != "Falcon" {
			t.Fatalf("got %+v, %v", whole, err)
		}
		pace, samples := govern.Pace{From: govern.Progress{Below: 131}, Budget: time.Nanosecond}, 0
		for !pace.From.Done {
			step, err := service.PreviewRule(t.Context(), store.Admin, falcon, pace)
			if err != nil {
				t.Fatal(err)
			}
			pace.From, samples = step.Progress, samples+len(step.Samples)
		}
		if pace.From.Matches != 13 || pace.From.Checked != 130 || samples != 10 {
			t.Errorf("got %+v with %d samples", pace.From, samples)
		}

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := service.PreviewRule(cancelled, store.Admin, falcon, govern.Pace{}); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled preview gave %v", err)
		}
	})
}

func TestQuarantineCountLeavesOutTheAllowlist(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		plant(t, store, 100)
		service := govern.New(store.Core)
		if _, err := service.SaveAllowance(t.Context(), store.Admin, nil, func(entry *models.AllowlistEntry) error {
			entry.Glob, entry.Reason = "team/2", "Owns the project"
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if count, err := service.WouldQuarantine(t.Context(), store.Admin, falcon); count != 5 || err != nil {
			t.Errorf("got %d, %v", count, err)
		}
	})
}

func TestSettingsCountWhatTheyWouldQuarantine(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		write := memory.Write{EntityPath: "ops", Key: "deploy", Value: seal.Quote("Use " + fake.New(1).Value("github_token"))}
		if _, err := store.Memory.Write(t.Context(), memory.Caller{Principal: store.Admin, AgentID: "bot"}, write); err != nil {
			t.Fatal(err)
		}
		for category, want := range map[detectors.Category]int64{detectors.Secret: 1, detectors.PII: 0} {
			count, err := govern.New(store.Core).SettingsWouldQuarantine(t.Context(), store.Admin, func(settings *policy.Settings) error {
				settings.OnWrite[category] = policy.Response{Action: rules.Quarantine}
				return nil
			})
			if count != want || err != nil {
				t.Errorf("%s: got %d, %v", category, count, err)
			}
		}
	})
}

// BenchmarkPreview times a preview's first answer, at the page's budget, and its whole count.
func BenchmarkPreview(b *testing.B) {
	for name, open := range map[string]func(testing.TB) database.Config{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				store := coretest.Open(b, open(b))
				plant(b, store, size)
				service := govern.New(store.Core)
				for name, pace := range map[string]govern.Pace{"first": {Budget: govern.FirstStep}, "whole": {}} {
					b.Run(name, func(b *testing.B) {
						for b.Loop() {
							preview, err := service.PreviewRule(b.Context(), store.Admin, falcon, pace)
							if err != nil {
								b.Fatal(err)
							}
							b.ReportMetric(float64(preview.Checked), "entries")
						}
					})
				}
			})
		}
	}
}
