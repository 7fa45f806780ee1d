package credentials_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/credentials"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/liveness/livenesstest"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
)

type fixture struct {
	*coretest.Store
	*credentials.Service
	vendors *livenesstest.Vendors
	t       *testing.T
}

func each(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Parallel()
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		vendors := livenesstest.Start(t)
		service := credentials.New(store.Core, vendors)
		service.Pace = 0
		test(t, fixture{store, service, vendors, t})
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func token(seed uint64) string { return fake.New(seed).Value("github_token") }

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// write returns the finding of the write's secret, if it has one.
func (f fixture) write(key, text string) *models.Finding {
	caller := memory.Caller{Principal: f.Admin, AgentID: "writer"}
	for _, found := range must(f.Memory.Write(f.t.Context(), caller, memory.Write{EntityPath: "ci", Key: key, Value: seal.Quote(text)})).Findings {
		return found
	}
	return nil
}

func (f fixture) read(agent, key string) {
	must(f.Memory.Read(f.t.Context(), memory.Caller{Principal: f.Admin, AgentID: agent}, memory.Name{EntityPath: "ci", Key: key}))
}

func (f fixture) set(alter func(*policy.Settings)) {
	settings := policy.DefaultSettings()
	alter(&settings)
	f.check(f.Policies.Change(f.t.Context(), f.Admin.TenantID, func(tx *database.Tx) error { return policy.SaveSettings(tx, f.Admin.TenantID, settings) }))
}

func (f fixture) turnOn() { f.set(func(s *policy.Settings) { s.Liveness = true }) }

func (f fixture) rounds() {
	for range 4 {
		must(f.Round(f.t.Context()))
	}
}

func (f fixture) state(found *models.Finding) string {
	now := must(models.Get[models.Finding](f.DB.Read(f.t.Context()), found.TenantID, found.ID, "finding"))
	return fmt.Sprint(now.Status, " ", now.Verification, " ", must(f.Get(f.t.Context(), f.Admin, found.Credential)).Liveness)
}

func (f fixture) want(found *models.Finding, want string, sent int) {
	f.t.Helper()
	if got := f.state(found); got != want || len(f.vendors.Requests()) != sent {
		f.t.Errorf("%q after %d requests, want %q after %d", got, len(f.vendors.Requests()), want, sent)
	}
}

func (f fixture) dismiss(found *models.Finding) {
	must(triage.New(f.Core).Decide(f.t.Context(), f.Admin, triage.Selection{IDs: []int64{found.ID}}, triage.Decision{Status: models.FalsePositive}))
}

func TestOneRowForEachCredential(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, found := t.Context(), f.write("a", "Clone with "+token(1))
		f.read("masked", "a")
		f.write("a", "Moved to the vault.")
		f.dismiss(f.write("fixture", "Test with "+token(2)))
		f.set(func(s *policy.Settings) { s.OnWrite[detectors.Secret] = policy.Response{Action: rules.Flag} })
		f.write("b", "Push with "+token(1))
		f.read("given", "b")

		inventory := must(f.List(ctx, f.Admin, false, 0))
		if len(inventory.Secrets) != 1 || inventory.Unrotated != 1 {
			t.Fatalf("%d secrets, totals %+v", len(inventory.Secrets), inventory.Totals)
		}
		s := inventory.Secrets[0]
		if s.ID != found.Credential || s.Type != "github_token" || s.Severity != detectors.Critical || s.Versions != 2 || s.Entries != 2 || s.Current != 1 ||
			s.Copies[0].Current || !s.Copies[1].Current || len(s.Recipients) != 1 || s.Recipients[0].AgentID != "given" {
			t.Errorf("%+v", s)
		}
		if all := must(f.Get(ctx, f.Admin, s.ID)).Recipients; len(all) != 2 || !all[0].Exposed || all[1].Exposed {
			t.Errorf("recipients %+v", all)
		}

		f.write("b", "Moved to the vault.")
		if removed := must(f.List(ctx, f.Admin, false, 0)).Secrets; len(removed) != 1 || removed[0].Current != 0 {
			t.Error("removing it took it off the page, or was not seen")
		}
		f.check(f.SetRotated(ctx, f.Admin, s.ID, true))
		if rotated := must(f.List(ctx, f.Admin, true, 0)); len(rotated.Secrets) != 1 || rotated.Totals != (credentials.Totals{Rotated: 1}) {
			t.Errorf("after rotating: %+v", rotated)
		}
		if shown := fault.From(f.SetRotated(ctx, f.In("other", "default"), s.ID, false)); shown == nil || shown.Status != http.StatusNotFound {
			t.Errorf("another tenant got %v", shown)
		}
	})
}

func TestNothingIsSentUntilTheTenantTurnsItOn(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.AddWorkers(time.Second)
		f.Work()
		found := f.write("a", token(1))
		other := f.In("other", "default")
		must(f.Memory.Write(t.Context(), memory.Caller{Principal: other, AgentID: "a"}, memory.Write{EntityPath: "ci", Key: "a", Value: seal.Quote(token(2))}))
		f.dismiss(f.write("fixture", token(3)))
		if f.Check(t.Context(), f.Admin, found.Credential) == nil {
			t.Error("a check was accepted")
		}
		f.rounds()
		f.want(found, "open structural ", 0)

		f.turnOn()
		for deadline := time.Now().Add(time.Minute); f.state(found) != "open confirmed live" && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		f.rounds()
		f.want(found, "open confirmed live", 1)
		if f.vendors.Requests()[0].Header.Get("Authorization") != "Bearer "+token(1) {
			t.Error("something else than the key was sent")
		}
	})
}

func TestALiveKeyStaysOpenUntilRotatedOrDead(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, found := t.Context(), f.write("a", token(1))
		recheck := func(status int) {
			f.vendors.Answer(status, `{"message":"An answer."}`)
			f.check(f.Check(ctx, f.Admin, found.Credential))
			f.rounds()
		}
		f.turnOn()
		f.rounds()
		f.write("a", "Moved to the vault.")
		second := f.write("b", token(1))
		f.rounds()
		f.want(found, "open confirmed live", 1)
		f.want(second, "open confirmed live", 1)

		recheck(http.StatusBadGateway)
		f.want(found, "open confirmed live", 2)
		f.check(f.SetRotated(ctx, f.Admin, found.Credential, true))
		f.rounds()
		f.want(found, "resolved structural live", 2)
		f.check(f.SetRotated(ctx, f.Admin, found.Credential, false))
		f.want(found, "open confirmed live", 2)

		f.check(f.SetRotated(ctx, f.Admin, found.Credential, true))
		recheck(http.StatusOK)
		f.want(found, "open confirmed live", 3)
		recheck(http.StatusUnauthorized)
		f.want(found, "resolved structural dead", 4)
		f.want(second, "open structural dead", 4)
	})
}

func TestVendorsAreAskedAtTheirPace(t *testing.T) {
	for name, slow := range map[string]func(fixture){
		"the pace":     func(f fixture) { f.Pace = time.Hour },
		"a rate limit": func(f fixture) { f.vendors.Answer(http.StatusTooManyRequests, "{}") },
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, f fixture) {
				slow(f)
				f.turnOn()
				waiting := f.write("a", token(1))
				f.write("b", token(2))
				f.write("c", fake.New(3).Value("anthropic_api_key"))
				f.rounds()
				f.want(waiting, "open structural ", 2)
			})
		})
	}
}

func TestExampleKeysAreNotSent(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.ExemptFound()
		found := f.write("a", token(1))
		f.turnOn()
		f.rounds()
		f.want(found, "open structural ", 0)
	})
}
