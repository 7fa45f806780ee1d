package triage_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func only(id int64) triage.Selection { return triage.Selection{IDs: []int64{id}} }

func invent(tenantID int64, seed uint64, count int) []*models.Finding {
	random := rand.New(rand.NewPCG(seed, 0))
	invented := make([]*models.Finding, count)
	for i := range invented {
		category := pick(random, detectors.Secret, detectors.PII, detectors.Anomaly)
		invented[i] = &models.Finding{
			TenantID: tenantID, EntryID: int64(seed)<<32 + int64(i), Category: category, Type: string(category) + pick(random, " a", "_b"),
			Severity: pick(random, detectors.Severities()...), Verification: pick(random, detectors.Structural, detectors.Heuristic),
			Status:     pick(random, models.Open, models.Open, models.Triaged, models.Resolved, models.Suppressed),
			EntityPath: fmt.Sprint("team/", random.IntN(2+count/50)), Key: fmt.Sprint("key-", i), AgentID: pick(random, "", "billing", "support"),
			Title: "A finding", Excerpt: pick(random, "Rates rose 5% in May", "the_plan holds", "a plain note, which is about as long as excerpts usually are"),
			FirstSeen: models.Now().Add(-time.Duration(random.IntN(20*24)) * time.Hour),
		}
	}
	return invented
}

func plant(t testing.TB, store *coretest.Store, rows ...*models.Finding) []*models.Finding {
	t.Helper()
	for some := range slices.Chunk(rows, 1000) {
		var changes []findings.Change
		for _, f := range some {
			changes = append(changes, findings.Change{Finding: f})
		}
		if err := store.DB.Write(t.Context(), func(tx *database.Tx) error { return store.Findings.Update(tx, changes, "", "", "") }); err != nil {
			t.Error(err)
		}
	}
	return rows
}

func expected(all []*models.Finding, filter triage.Filter) (ids []int64) {
	is := func(wanted string, value any) bool { return wanted == "" || wanted == fmt.Sprint(value) }
	all = slices.SortedFunc(slices.Values(all), func(a, b *models.Finding) int {
		if filter.Sort == triage.Newest {
			return cmp.Compare(b.ID, a.ID)
		}
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.ID, a.ID))
	})
	for _, f := range all {
		if is(filter.Lane, f.Lane) && is(filter.Category, f.Category) && is(filter.Type, f.Type) && is(filter.AgentID, f.AgentID) && is(filter.EntityPath, f.EntityPath) &&
			(is(filter.Status, f.Status) || filter.Status == triage.Active && f.Status.Active()) &&
			(is(filter.Severity, f.Severity) || filter.Severity == triage.AboveInfo && f.Severity > detectors.Informational) &&
			(filter.Under == "" || strings.HasPrefix(f.EntityPath+"/", filter.Under+"/")) &&
			strings.Contains(strings.ToLower(f.Excerpt), strings.ToLower(filter.Search)) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func TestPagesHoldExactlyTheMatchesInOrder(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, all := triage.New(store.Core), plant(t, store, invent(store.Admin.TenantID, 1, 300)...)
		plant(t, store, invent(store.In("other", "default").TenantID, 2, 50)...)
		random := rand.New(rand.NewPCG(3, 0))
		for range 120 {
			filter := triage.Filter{
				Lane: pick(random, "", "confirmed", "potential"), Status: pick(random, "", "active", "open", "false_positive", "resolved"),
				Category: pick(random, "", "", "", "secret"), Type: pick(random, "", "", "", "secret a"), Severity: pick(random, "", "high", "above_info"),
				AgentID: pick(random, "", "", "billing"), EntityPath: pick(random, "", "", "", "team/1"),
				Search: pick(random, "", "", "", "%", "_", "RATES"), Sort: pick(random, "", "newest"),
				Under: pick(random, "", "", "", "", "team", "team/1", "tea"),
			}
			want := expected(all, filter)
			var got []int64
			for next, more := "", true; more; more = next != "" {
				page := must(service.List(t.Context(), store.Admin, filter, next, 17))
				for _, f := range page.Findings {
					got = append(got, f.ID)
				}
				if next = page.Next; page.Total.Count != int64(len(want)) {
					t.Fatalf("%+v: total %d, want %d", filter, page.Total.Count, len(want))
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%+v: listed %v, want %v", filter, got, want)
			}
		}
	})
}

func TestTalliesFollowConcurrentWritesDecisionsAndDeletions(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, ctx := triage.New(store.Core), t.Context()
		var writers sync.WaitGroup
		for seed := range uint64(6) {
			writers.Go(func() {
				for _, f := range invent(store.Admin.TenantID, seed, 20) {
					if plant(t, store, f); f.EntryID%3 == 0 {
						must(service.Decide(ctx, store.Admin, only(f.ID), triage.Decision{Status: models.Resolved}))
					}
				}
			})
		}
		writers.Wait()
		remove := func(where string) {
			if err := store.DB.Write(ctx, func(tx *database.Tx) error { return tx.Exec("DELETE FROM findings WHERE " + where).Error }); err != nil {
				t.Fatal(err)
			}
		}
		remove("id % 7 = 0")
		all := must(service.List(ctx, store.Admin, triage.Filter{}, "", 1000)).Findings
		overview := must(service.Overview(ctx, store.Admin, 30))
		check := func(what string, got int64, filter triage.Filter) {
			if want := len(expected(all, filter)); got != int64(want) || want == 0 {
				t.Errorf("%s: tallied %d, want %d", what, got, want)
			}
		}
		check("active", overview.Kinds.Where(func(k triage.Kind) bool { return k.Status.Active() }).Total(), triage.Filter{Status: triage.Active})
		var high int64
		for _, day := range overview.Trend {
			high += day.Found[detectors.High]
		}
		check("trend", high, triage.Filter{Severity: "high"})
		if len(overview.Agents) != 2 || len(overview.Paths) != 2 || overview.Agents[0].Risk < overview.Agents[1].Risk {
			t.Fatalf("riskiest: %v and %v", overview.Agents, overview.Paths)
		}
		check("agent", overview.Agents[0].Total, triage.Filter{Status: triage.Active, Severity: triage.AboveInfo, AgentID: overview.Agents[0].Name})
		check("path", overview.Paths[0].Total, triage.Filter{Status: triage.Active, Severity: triage.AboveInfo, EntityPath: overview.Paths[0].Name})

		remove("true")
		var left int64
		if store.DB.Read(ctx).Table("finding_tallies").Count(&left); left != 0 {
			t.Errorf("%d tallies outlived their findings", left)
		}
	})
}

func TestUndoSparesLaterDecisionsAndBulkSparesUnseenFindings(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, ctx := triage.New(store.Core), t.Context()
		all, filter := plant(t, store, invent(store.Admin.TenantID, 1, 1500)...), triage.Filter{Status: triage.Active}
		seen := must(service.Lanes(ctx, store.Admin, filter, ""))
		late := plant(t, store, &models.Finding{TenantID: store.Admin.TenantID, Status: models.Open, Severity: detectors.Low, Category: detectors.Anomaly})[0]

		done := must(service.Decide(ctx, store.Admin, triage.Selection{Matching: &filter, NewestID: seen.NewestID}, triage.Decision{Status: models.Suppressed, Note: "test data"}))
		if want := len(expected(all, filter)); done.Changed != want || must(service.Get(ctx, store.Admin, late.ID)).Status != models.Open {
			t.Fatalf("changed %d, want the %d that were seen", done.Changed, want)
		}
		overruled := seen.Findings[0].ID
		must(service.Decide(ctx, store.Admin, only(overruled), triage.Decision{Status: models.Resolved}))
		if undone := must(service.Undo(ctx, store.Admin, done.Batch)); undone.Changed != done.Changed-1 || undone.Skipped != 1 {
			t.Errorf("undo: %+v", undone)
		}
		all[slices.IndexFunc(all, func(f *models.Finding) bool { return f.ID == overruled })].Status = models.Resolved
		for _, status := range []string{"triaged", "resolved", "suppressed"} {
			filter := triage.Filter{Status: status}
			if got, want := must(service.List(ctx, store.Admin, filter, "", 1)).Total.Count, len(expected(all, filter)); got != int64(want) {
				t.Errorf("%d are %s after the undo, want %d", got, status, want)
			}
		}
		if again := must(service.Undo(ctx, store.Admin, done.Batch)); again.Changed != 0 {
			t.Errorf("a second undo changed %d", again.Changed)
		}
	})
}

func TestRefusals(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, ctx, admin := triage.New(store.Core), t.Context(), store.Admin
		id := plant(t, store, invent(admin.TenantID, 1, 1)...)[0].ID
		failure := func(_ any, err error) error { return err }
		for name, refusal := range map[string]struct {
			status int
			err    error
		}{
			"a member":        {403, failure(service.List(ctx, rbac.Principal{TenantID: admin.TenantID, Role: rbac.Member}, triage.Filter{}, "", 0))},
			"another tenant":  {404, failure(service.Decide(ctx, store.In("other", "default"), only(id), triage.Decision{Note: "mine"}))},
			"a bad lane":      {422, failure(service.List(ctx, admin, triage.Filter{Lane: "fast"}, "", 0))},
			"a NUL":           {422, failure(service.List(ctx, admin, triage.Filter{Search: "a\x00"}, "", 0))},
			"a bad cursor":    {422, failure(service.List(ctx, admin, triage.Filter{}, "9-x", 0))},
			"a bad status":    {422, failure(service.Decide(ctx, admin, only(id), triage.Decision{Status: "done"}))},
			"a long note":     {422, failure(service.Decide(ctx, admin, only(id), triage.Decision{Note: strings.Repeat("x", triage.LongestNote+1)}))},
			"a stranger":      {422, failure(service.Assign(ctx, admin, triage.Selection{IDs: []int64{id}}, 99))},
			"no such undoing": {404, failure(service.Undo(ctx, admin, ""))},
		} {
			if shown := fault.From(refusal.err); shown == nil || shown.Status != refusal.status {
				t.Errorf("%s: %v, want status %d", name, refusal.err, refusal.status)
			}
		}
		if events := must(service.Events(ctx, admin, id)); len(events) != 0 {
			t.Errorf("refused changes left %v", events)
		}
	})
}

func TestANoteKeepsNoSecret(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, id := triage.New(store.Core), plant(t, store, invent(store.Admin.TenantID, 1, 1)...)[0].ID
		must(service.Decide(t.Context(), store.Admin, only(id), triage.Decision{Note: "Rotated to " + fake.New(1).Value("github_token")}))
		if note := must(service.Events(t.Context(), store.Admin, id))[0].Note; note != "Rotated to [REDACTED:github_token]" {
			t.Errorf("stored %q", note)
		}
	})
}

func TestExportHoldsNoFormula(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		cells := map[string]string{"=1+1": "'=1+1", " \t@SUM(A1)": " \t'@SUM(A1)", "a;-2": "a;'-2", "a\n+1": "a\n'+1", `say "a-b", c`: `say "a-b", c`}
		for cell := range cells {
			plant(t, store, &models.Finding{TenantID: store.Admin.TenantID, Fingerprint: cell, Status: models.Open, Severity: detectors.Low, Key: cell})
		}
		var file bytes.Buffer
		if err := triage.New(store.Core).Export(t.Context(), store.Admin, triage.Filter{}, func() io.Writer { return &file }); err != nil {
			t.Fatal(err)
		}
		rows := must(csv.NewReader(&file).ReadAll())
		key := slices.Index(rows[0], "key")
		for cell, want := range cells {
			if !slices.ContainsFunc(rows, func(row []string) bool { return row[key] == want }) {
				t.Errorf("%q was not exported as %q: %q", cell, want, rows)
			}
		}
	})
}
