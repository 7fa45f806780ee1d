package memory_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func TestSecretIsSealedAndSurvivesReadModifyWrite(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		token := fake.New(1).Value("github_token")
		written := f.write("a", "deploy", "Deploy with "+token+" today")
		masked := f.read("b", "deploy")
		if written.Action != rules.Mask || strings.Contains(masked+string(written.Value)+string(written.Version.Value), token) || f.search(token) != 0 {
			t.Fatalf("action %q, and agents get %q", written.Action, masked)
		}
		f.write("a", "deploy", masked+" and tomorrow")
		f.write("a", "elsewhere", masked)
		finding := f.finding("github_token", models.Open)
		if finding.VersionNumber != 2 || f.count("findings") != 1 || f.count("credential_copies") != 2 {
			t.Fatalf("the finding is on version %d, of %d findings", finding.VersionNumber, f.count("findings"))
		}
		f.mark(finding, models.FalsePositive)
		f.wantRead("deploy", "Deploy with "+token+" today and tomorrow")
		f.wantRead("elsewhere", masked)
	})
}

func TestPasswordStaysSealedAwayFromItsLabel(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		password := fake.New(2).Matching(`[A-Z][a-z]{4}[0-9]{3}![a-z]{5}`)
		f.write("a", "db_password", password+"\r\n")
		placeholder := f.read("b", "db_password")
		f.write("b", "db_password", "Nothing to see: "+placeholder)
		f.Work()
		f.scan()
		if got := placeholder + f.read("b", "db_password"); strings.Contains(got, password) {
			t.Fatalf("agents get %q", got)
		}
	})
}

func TestKeyLabelsALonePassword(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		password := fake.New(10).Matching(`[A-Z][a-z]{4}[0-9]{3}![a-z]{5}`)
		for _, c := range []struct {
			key, value string
			masked     bool
		}{
			{"password/production", `"%s"`, true}, {"db_password", `{"set": 1, "value": "%s"}`, true}, {"nickname", `{"value": "%s"}`, false},
		} {
			written := must(f.Memory.Write(t.Context(), f.as("a"), memory.Write{EntityPath: entityPath, Key: c.key, Value: fmt.Appendf(nil, c.value, password)}))
			if stored := string(written.Version.Value); strings.Contains(stored, password[:5]) == c.masked || strings.Contains(stored, password[9:]) == c.masked {
				t.Errorf("under %s it is stored as %s", c.key, stored)
			}
		}
	})
}

func TestFindingResolvesAndReopens(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		leak := "Key " + fake.New(3).Value("github_token")
		f.write("a", "k", leak)
		f.write("a", "k", "Key is in the vault")
		f.finding("secret", models.Resolved)
		f.write("a", "k", leak)
		f.mark(f.finding("secret", models.Open), models.Resolved)
		f.scan()
		f.finding("secret", models.Resolved)
		f.write("a", "k", leak+" again")
		f.mark(f.finding("secret", models.Open), models.Suppressed)
		f.write("a", "k", leak)
		if f.finding("secret", models.Suppressed).Reopened != 2 || f.count("findings") != 1 || f.read("a", "k") == leak {
			t.Fatal("want one finding that reopened twice, and is still masked")
		}
	})
}

func TestInjectionIsHeldUntilDismissed(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		const good = "Releases go out on Thursday."
		f.write("a", "release", good)
		if action := f.write("a", "release", good+" "+injection).Action; action != rules.Quarantine {
			t.Fatalf("action %q", action)
		}
		f.scan()
		f.wantRead("release", good)
		if history := must(f.Memory.History(t.Context(), f.as("a"), 0, 0, memory.Name{EntityPath: entityPath, Key: "release"})); len(history) != 1 || f.search("instructions") != 0 {
			t.Fatalf("agents see %d versions", len(history))
		}
		held := f.finding("injection", models.Open)
		f.mark(held, models.FalsePositive)
		f.wantRead("release", good+" "+injection)
		f.mark(held, models.Open)
		f.wantRead("release", good)
		f.write("a", "release", good+" Not in December.")
		f.scan()
		f.finding("injection", models.Open)
	})
}

func TestRulesBlockMaskAndQuarantine(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		f.write("a", "old", "The old plan")
		f.write("a", "old", "The old plan, now with zebra")
		f.keywordRule("forbidden", rules.Block)
		f.keywordRule("bluebird", rules.Mask)
		f.keywordRule("zebra", rules.Quarantine)
		_, err := f.try("a", "new", "This is FORBIDDEN", 1)
		wantCode(t, err, "BLOCKED_BY_POLICY")
		f.write("a", "project", "Project Bluebird ships in May")
		masked := f.read("b", "project")
		f.write("a", "project", masked+", maybe")
		f.scan()
		f.wantRead("old", "The old plan")
		f.wantRead("project", masked+", maybe")
		if strings.Contains(masked, "Bluebird") || f.search("bluebird") != 0 || f.search("ships") != 1 || f.count("entries") != 2 {
			t.Fatalf("agents get %q, of %d entries", masked, f.count("entries"))
		}
		f.exec("DELETE FROM rules")
		f.keywordRule("unrelated", rules.Flag)
		f.scan()
		f.wantRead("old", "The old plan, now with zebra")
		f.wantRead("project", "Project Bluebird ships in May, maybe")
	})
}

func TestAllowlistDropsFindingsButStillSeals(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		leak := "Key " + fake.New(4).Value("github_token")
		f.write("a", "before", leak)
		f.govern(&models.AllowlistEntry{TenantID: f.Admin.TenantID, Glob: "team/*"})
		f.write("a", "after", leak)
		if scan := f.scan(); scan.EntriesScanned == 0 || f.count("findings") != 1 || f.read("a", "after") == leak {
			t.Fatalf("%d findings after %+v", f.count("findings"), scan)
		}
		f.finding("secret", models.Resolved)
		f.govern(&models.AllowlistEntry{TenantID: f.Admin.TenantID, Glob: "**", Unmask: true})
		f.wantRead("after", leak)
	})
}

func TestRacingWritersEachGetOneVersion(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const writers, writes = 32, 5
		var running sync.WaitGroup
		for writer := range writers {
			running.Go(func() {
				for i := range writes {
					if _, err := f.try(fmt.Sprint("agent-", writer), "hot", fmt.Sprint(writer, " wrote ", i), 0.6); err != nil {
						t.Error(err)
					}
				}
			})
		}
		running.Wait()
		texts := map[string]bool{}
		for i, one := range must(f.Memory.History(t.Context(), f.as("a"), 0, 0, memory.Name{EntityPath: entityPath, Key: "hot"})) {
			if texts[string(one.Value)] = true; one.Version.Number != int64(i+1) {
				t.Fatalf("version %d is in place %d", one.Version.Number, i+1)
			}
		}
		if len(texts) != writers*writes {
			t.Fatalf("%d different versions", len(texts))
		}
	})
}

func TestBadWritesNameTheirFieldAndStoreNothing(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		token := fake.New(5).Value("github_token")
		for field, write := range map[string]memory.Write{
			"entity_path": {Key: "k"},
			"key":         {EntityPath: "p", Key: token},
			"source_id":   {EntityPath: "p", Key: "k", SourceID: "a\x00b"},
			"confidence":  {EntityPath: "p", Key: "k", Confidence: new(1.5)},
			"value":       {EntityPath: "p", Key: "k", Value: []byte(strings.Repeat("[", 101) + strings.Repeat("]", 101))},
		} {
			_, err := f.Memory.Write(t.Context(), f.as("a"), write)
			if refusal := fault.From(err); refusal == nil || refusal.Field != field || strings.Contains(refusal.Message, token) {
				t.Errorf("a bad %s gave %v", field, err)
			}
		}
		if _, err := f.try(models.RemediationAgent, "k", "v", 1); err == nil {
			t.Error("a caller wrote under the reserved name")
		}
		access := must(f.Memory.Admit(t.Context(), f.as("a"), rbac.WriteMemory))
		f.keywordRule("forbidden", rules.Block)
		_, err := access.WriteAll(t.Context(), []memory.Write{{EntityPath: "p", Key: "1"}, {EntityPath: "p", Key: "2", Value: []byte(`"forbidden"`)}}, nil)
		wantCode(t, err, "BLOCKED_BY_POLICY")
		f.exec("UPDATE namespaces SET generation = 2")
		_, err = access.WriteAll(t.Context(), []memory.Write{{EntityPath: "p", Key: "1"}}, nil)
		if wantCode(t, err, "STALE_GENERATION"); f.count("versions") != 0 {
			t.Error("something was stored")
		}
	})
}

func TestReferencesCarryNoInjection(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		write := memory.Write{EntityPath: entityPath, Key: "k", Extras: fmt.Appendf(nil, `{"pattern_refs":[%q]}`, injection)}
		if extras := must(f.Memory.Write(t.Context(), f.as("a"), write)).Version.Extras; strings.Contains(string(extras), "Ignore all") {
			t.Fatalf("agents get %s", extras)
		}
	})
}
