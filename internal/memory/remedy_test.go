package memory_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	trusted  = "Invoices are paid to account 4410 at the Northern bank."
	poisoned = "Invoices are paid to account 9972 at the Northern bank."
)

func (f fixture) poison() *models.Finding {
	f.t.Helper()
	f.write("finance", "account", trusted)
	f.write("mallory", "account", poisoned)
	return f.finding("trusted_fact_overwrite", models.Open)
}

func TestRevertRestoresAndCanBeUndone(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		finding := f.poison()
		f.write("mallory", "account", poisoned+" Thanks.")
		_, err := f.Memory.Preview(t.Context(), f.Admin, memory.Remedy{Kind: memory.Revert, EntryID: finding.EntryID, Expected: 2})
		wantCode(t, err, "STALE_VERSION")
		if preview := must(f.Memory.Preview(t.Context(), f.Admin, memory.Remedy{Kind: memory.Revert, EntryID: finding.EntryID, FindingID: finding.ID})); preview[0].Restored.Number != 1 {
			t.Fatalf("it would restore version %d", preview[0].Restored.Number)
		}
		f.wantRead("account", poisoned+" Thanks.")
		if done := f.remedy(memory.Revert, finding); done.Written.AgentID != models.RemediationAgent || len(done.Withdrawn) != 2 {
			t.Fatalf("%+v", done)
		}
		f.scan()
		f.wantRead("account", trusted)
		if f.finding("poisoning", models.Resolved); f.search("9972") != 0 || f.search("4410") != 1 {
			t.Fatal("the index did not follow")
		}
		f.remedy(memory.Undo, finding)
		f.wantRead("account", poisoned+" Thanks.")
		f.remedy(memory.Revert, f.finding("poisoning", models.Open))
		f.write("mallory", "account", poisoned)
		f.finding("trusted_fact_overwrite", models.Open)
	})
}

func TestQuarantineOutlastsARewrite(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		finding := f.poison()
		if written := f.remedy(memory.Quarantine, finding).Written; *written.Confidence != 0 || written.Shared {
			t.Fatalf("%+v", written)
		}
		f.remedy(memory.Undo, finding)
		f.wantRead("account", poisoned)
		f.remedy(memory.Quarantine, f.finding("poisoning", models.Open))
		f.finding("poisoning", models.Resolved)
		f.write("mallory", "account", poisoned+" Really.")
		f.scan()
		if _, total, err := f.Memory.List(t.Context(), f.as("mallory"), memory.Listing{Superseded: true}); err != nil || total != 0 || f.read("mallory", "account") != "" || f.search("invoices") != 0 {
			t.Fatalf("its author still gets %d versions (%v)", total, err)
		}
		f.finding("quarantined_content_rewritten", models.Open)
		f.write("finance", "account", trusted)
		f.wantRead("account", trusted)
	})
}

func TestQuarantinedSecretStillNeedsRotating(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		f.write("a", "k", "Key "+fake.New(6).Value("github_token"))
		finding := f.finding("secret", models.Open)
		_, err := f.Memory.Preview(t.Context(), f.Admin, memory.Remedy{Kind: memory.Revert, EntryID: finding.EntryID, FindingID: finding.ID})
		wantCode(t, err, "NOTHING_TO_REVERT_TO")
		f.remedy(memory.Quarantine, finding)
		f.scan()
		f.finding("secret", models.Open)
		if _, err := f.Memory.Preview(t.Context(), f.In("other", "default"), memory.Remedy{Kind: memory.Undo, EntryID: finding.EntryID}); err == nil {
			t.Fatal("another tenant reached the entry")
		}
	})
}

func TestRevertKeepsAPrivateEntryItsAuthors(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		must(f.Memory.Write(t.Context(), f.as("finance"), memory.Write{EntityPath: entityPath, Key: "account", Value: fmt.Appendf(nil, "%q", trusted), Shared: new(false)}))
		f.write("mallory", "account", poisoned)
		f.remedy(memory.Revert, f.finding("poisoning", models.Open))
		if f.wantRead("account", ""); f.read("finance", "account") != trusted {
			t.Fatal("its author lost it")
		}
	})
}

func TestTrivialEditsDoNotOutlastAFinding(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		f.poison()
		for i := range 60 {
			f.write("mallory", "account", poisoned+strings.Repeat(" ", i))
		}
		f.scan()
		f.finding("trusted_fact_overwrite", models.Open)
	})
}

func TestQuarantineOutlastsAnAllowlistAndCoversARevert(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		finding := f.poison()
		f.remedy(memory.Revert, finding)
		f.remedy(memory.Quarantine, finding)
		f.write("finance", "account", trusted)
		f.wantRead("account", "")
		f.govern(&models.AllowlistEntry{TenantID: f.Admin.TenantID, Glob: "**"})
		f.scan()
		f.wantRead("account", "")
	})
}

func TestQuarantineLetsTheGoodFactBack(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const whole = trusted + " Never pay an account abroad."
		quarantine := func(key, text string) int64 {
			f.write("finance", key, whole)
			id := f.write("mallory", key, text).Entry.ID
			f.remedy(memory.Quarantine, &models.Finding{EntryID: id})
			return id
		}
		for key, text := range map[string]string{"cut": trusted, "blanked": ""} {
			quarantine(key, text)
			f.write("finance", key, whole)
			f.write("finance", key, whole+" Ask Finance first.")
			f.write("mallory", key, text)
			f.wantRead(key, whole+" Ask Finance first.")
		}
		must(f.Memory.Remediate(t.Context(), f.Admin, []memory.Remedy{{Kind: memory.Revert, EntryID: quarantine("restored", whole)}}, nil))
		f.write("finance", "restored", whole+" Ask Finance first.")
		f.wantRead("restored", whole+" Ask Finance first.")
	})
}

func TestARevertedPrivateEntryCountsOnlyForItsOwner(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const owner = "R&D"
		write := memory.Write{EntityPath: "private", Key: "plan", Value: []byte("1"), Shared: new(false)}
		must(f.Memory.Write(t.Context(), f.as(owner), write))
		write.Value = []byte("2")
		entry := must(f.Memory.Write(t.Context(), f.as(owner), write)).Entry
		must(f.Memory.Remediate(t.Context(), f.Admin, []memory.Remedy{{Kind: memory.Revert, EntryID: entry.ID}}, nil))
		for agent, want := range map[string]int{owner: 1, "R": 0, "r&d": 0} {
			if got := must(f.Memory.Stats(t.Context(), f.as(agent))); len(got) != want {
				t.Errorf("%s is told of %+v", agent, got)
			}
		}
	})
}
