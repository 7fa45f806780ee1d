package auditlog

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type fixture struct {
	*Service
	store *coretest.Store
	t     testing.TB
}

func fixtureOn(t testing.TB, store *coretest.Store) fixture {
	return fixture{New(store.Core, slog.New(slog.DiscardHandler)), store, t}
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) record(p rbac.Principal, count int) error {
	events := make([]*models.AuditEvent, count)
	for i := range events {
		events[i] = p.Did("entry.written", audit.Target("entry", int64(i)), "100% <odd>\x00\xff\n")
	}
	return f.db.Write(f.t.Context(), func(tx *database.Tx) error { return audit.Record(tx, events...) })
}

// fill seals three runs of four events.
func (f fixture) fill(p rbac.Principal) {
	for range 3 {
		f.must(f.record(p, 4))
		_, err := f.Seal(f.t.Context())
		f.must(err)
	}
}

func (f fixture) export(p rbac.Principal) []byte {
	var export bytes.Buffer
	f.must(f.Export(f.t.Context(), p, &export))
	return export.Bytes()
}

func (f fixture) tamper(p rbac.Principal, statements string) {
	var first int64
	f.must(f.db.Read(f.t.Context()).Raw("SELECT MIN(id) FROM audit_events WHERE tenant_id = ?", p.TenantID).Scan(&first).Error)
	statements = strings.NewReplacer("FIRST", fmt.Sprint(first), "TENANT", fmt.Sprint(p.TenantID)).Replace(statements)
	f.must(f.db.Write(f.t.Context(), func(tx *database.Tx) error { return tx.Exec(statements).Error }))
}

func TestTamperingWithTheDatabaseIsCaught(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		f := fixtureOn(t, store)
		f.fill(store.Admin)
		for i, attempt := range []struct{ statements, want string }{
			{"UPDATE audit_events SET actor = 'someone else' WHERE id = FIRST + 5", "altered or reordered between event 4"},
			{"UPDATE audit_events SET at = at + 1 WHERE id = FIRST", "altered"},
			{"UPDATE audit_events SET denied = TRUE WHERE id = FIRST + 11", "altered"},
			{"DELETE FROM audit_events WHERE id = FIRST + 5", "removed"},
			{"DELETE FROM audit_events WHERE id >= FIRST + 8", "4 missing"},
			{"DELETE FROM audit_events WHERE tenant_id = TENANT", "removed"},
			{"DELETE FROM audit_events WHERE id BETWEEN FIRST AND FIRST + 3; DELETE FROM audit_checkpoints WHERE last_event_id = FIRST + 3", "removed"},
			{"UPDATE audit_events SET id = -1 WHERE id = FIRST + 2", "reordered"},
			{"INSERT INTO audit_events VALUES (-2, TENANT, 1, 'operator', 'key.created', '', '', FALSE)", "added"},
			{`UPDATE audit_checkpoints SET document = replace(document, '"events":4', '"events":3') WHERE tenant_id = TENANT`, "signature"},
			{"UPDATE audit_checkpoints SET document = 'x' WHERE last_event_id = FIRST + 11", "not valid JSON"},
		} {
			victim := store.In(fmt.Sprint("victim", i), "default")
			f.fill(victim)
			f.tamper(victim, attempt.statements)
			_, err := f.Check(t.Context(), victim)
			if broken, ok := errors.AsType[*Break](err); !ok || !strings.Contains(broken.Reason, attempt.want) {
				t.Errorf("%s: got %v, want %q", attempt.statements, err, attempt.want)
			}
		}
		if report, err := f.Check(t.Context(), store.Admin); err != nil || report.Events != 13 || report.Checkpoints != 4 {
			t.Errorf("the untouched tenant: %+v, %v", report, err)
		}
	})
}

func TestAnEarlierExportCatchesARewrite(t *testing.T) {
	f := fixtureOn(t, coretest.Open(t, dbtest.SQLite(t)))
	admin := f.store.Admin
	f.fill(admin)
	earlier, err := Verify(f.PublicKey(), bytes.NewReader(f.export(admin)), nil)
	f.must(err)
	_, err = Verify(f.PublicKey(), bytes.NewReader(f.export(admin)), &earlier.Checkpoint)
	f.must(err)

	f.tamper(admin, "DELETE FROM audit_checkpoints; UPDATE audit_events SET actor = 'x', at = at - 3600000000 WHERE id = FIRST")
	rewritten := f.export(admin)
	if _, err := Verify(f.PublicKey(), bytes.NewReader(rewritten), &earlier.Checkpoint); err == nil || !strings.Contains(err.Error(), "rewritten") {
		t.Errorf("got %v", err)
	}
	if report, _ := Verify(f.PublicKey(), bytes.NewReader(rewritten), nil); report.LongestWait < time.Hour {
		t.Errorf("sealing an old event again shows a wait of only %s", report.LongestWait)
	}
}

func TestAnyEditOfAnExportIsCaught(t *testing.T) {
	f := fixtureOn(t, coretest.Open(t, dbtest.SQLite(t)))
	f.fill(f.store.Admin)
	export := string(f.export(f.store.Admin))
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Collect(strings.Lines(export))
		i, j := rapid.IntRange(0, len(lines)-1).Draw(t, "i"), rapid.IntRange(0, len(lines)-1).Draw(t, "j")
		switch rapid.SampledFrom([]string{"remove", "swap", "repeat", "cut", "alter", "extend"}).Draw(t, "edit") {
		case "remove":
			lines = slices.Delete(lines, i, i+1)
		case "swap":
			lines[i], lines[j] = lines[j], lines[i]
		case "repeat":
			lines = slices.Insert(lines, j, lines[i])
		case "cut":
			lines = lines[:i]
		case "alter":
			line := []byte(lines[i])
			line[rapid.IntRange(0, len(line)-2).Draw(t, "at")] ^= 1
			lines[i] = string(line)
		case "extend":
			lines[i] = `{"Actor":"x",` + lines[i][1:]
		}
		edited := strings.Join(lines, "")
		if _, err := Verify(f.PublicKey(), strings.NewReader(edited), nil); (err == nil) != (edited == export) {
			t.Fatalf("got %v for\n%s", err, edited)
		}
	})
}

func TestSealingWaitsForALowerIDThatCommitsLate(t *testing.T) {
	f := fixtureOn(t, coretest.Open(t, dbtest.Postgres(t)))
	admin := f.store.Admin
	f.must(f.db.Write(t.Context(), func(tx *database.Tx) error {
		f.must(audit.Record(tx, admin.Did("slow", "", "")))
		f.must(f.record(admin, 1))
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if sealed, err := f.Seal(ctx); err == nil || sealed != 0 {
			t.Errorf("sealed up to %d past an open transaction: %v", sealed, err)
		}
		return nil
	}))
	if report, err := f.Check(t.Context(), admin); err != nil || report.Events != 3 {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestNodesSealWhileOthersWrite(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		f, tenants := fixtureOn(t, store), []rbac.Principal{store.Admin, store.In("other", "default")}
		var workers sync.WaitGroup
		for worker := range 6 {
			node := fixtureOn(t, store)
			workers.Go(func() {
				for range 10 {
					err := node.record(tenants[worker%2], 100)
					if _, sealErr := node.Seal(t.Context()); err != nil || sealErr != nil {
						t.Error(err, sealErr)
					}
				}
			})
		}
		workers.Wait()
		for _, p := range tenants {
			if report, err := f.Check(t.Context(), p); err != nil || report.Events != 3001 {
				t.Errorf("%+v, %v", report, err)
			}
		}
	})
}

func TestListFilters(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		f, agent := fixtureOn(t, store), rbac.Principal{TenantID: store.Admin.TenantID, KeyID: 1, Name: "bot"}
		f.must(f.record(store.Admin, 2))
		f.must(f.record(agent, 3))
		f.must(f.record(store.In("other", "default"), 4))
		if _, _, err := f.List(t.Context(), agent, Filter{}, 10); err == nil {
			t.Fatal("a key with no scope read the log")
		}
		for filter, want := range map[Filter]int{
			{}: 6, {People: true}: 2, {Denied: true}: 1, {Actor: "key:bot"}: 4, {Action: "entry"}: 5, {Action: "entr_"}: 0,
			{Search: " 100% <ODD>"}: 5, {Search: "1%0"}: 0, {Since: time.Now().Add(time.Hour)}: 0, {Until: time.Now().Add(time.Hour)}: 6,
		} {
			got := 0
			for more := true; more; more = filter.Before != 0 {
				events, next, err := f.List(t.Context(), store.Admin, filter, 2)
				f.must(err)
				got, filter.Before = got+len(events), next
			}
			if got != want {
				t.Errorf("%+v finds %d events, want %d", filter, got, want)
			}
		}
	})
}

func FuzzVerify(f *testing.F) {
	log := fixtureOn(f, coretest.Open(f, dbtest.SQLite(f)))
	// Fuzzing processes share inputs, so they must share a key.
	log.key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	f.Add(log.export(log.store.Admin))
	f.Fuzz(func(t *testing.T, export []byte) {
		if report, err := Verify(log.PublicKey(), bytes.NewReader(export), nil); err == nil && report.Events != 1 {
			t.Errorf("accepted %s", export)
		}
	})
}

func BenchmarkAuditLog(b *testing.B) {
	const events = 100_000
	f := fixtureOn(b, coretest.Open(b, dbtest.SQLite(b)))
	f.must(f.record(f.store.Admin, events))
	export := f.export(f.store.Admin)
	measure := func(name string, work func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := work(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
		})
	}
	measure("seal", func() error {
		f.tamper(f.store.Admin, "DELETE FROM audit_checkpoints")
		_, err := f.Seal(b.Context())
		return err
	})
	measure("export", func() error { return f.Export(b.Context(), f.store.Admin, io.Discard) })
	measure("verify", func() error {
		_, err := Verify(f.PublicKey(), bytes.NewReader(export), nil)
		return err
	})
}
