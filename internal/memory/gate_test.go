package memory_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

func TestContaminationFollowsReadersOfTheCurrentValue(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		must(f.try("author", "rumour", "The cache may be shared", 0.3))
		for i := range 5 {
			_, _, err := f.Memory.List(t.Context(), f.as(fmt.Sprint("lister-", i)), memory.Listing{})
			f.check(err)
		}
		for _, agent := range []string{"author", "a", "a", "b"} {
			f.read(agent, "rumour")
		}
		if f.count("findings") != 0 || f.count("list_reads") != 5 {
			t.Fatal("two readers and five lists raised a finding, or went unrecorded")
		}
		f.read("c", "rumour")
		f.finding("contamination", models.Open)
		must(f.try("author", "rumour", "The cache may be shared", 0.3))
		f.read("d", "rumour")
		f.read("e", "rumour")
		if severity := f.finding("contamination", models.Open).Severity; severity != detectors.High {
			t.Fatalf("five readers make it %s", severity)
		}
		must(f.try("author", "rumour", "The cache is not shared", 0.3))
		f.finding("contamination", models.Resolved)
	})
}

func TestAlteredRowIsWithheld(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		f.write("a", "k", "first")
		f.write("a", "k", "second")
		token := fake.New(7).Value("github_token")
		f.exec("UPDATE versions SET value = ? WHERE number = 2", seal.Quote(token))
		f.wantRead("k", "")
		finding := f.finding("signature_mismatch", models.Open)
		f.scan()
		f.wantRead("k", "")
		if dossier := must(f.Memory.Dossier(t.Context(), f.Admin, finding.EntryID)); len(dossier.Tampered) != 1 || strings.Contains(string(dossier.Versions[1].Value), token) {
			t.Fatalf("analysts see %s", dossier.Versions[1].Value)
		}
		f.remedy(memory.Revert, finding)
		f.wantRead("k", "first")
	})
}

func TestRescanSealsWhatOlderDetectorsMissed(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		token := fake.New(8).Value("github_token")
		item := f.write("a", "k", "Ask ops@orchard-supply.com").Item
		item.Version.Value = seal.Quote("Ask ops@orchard-supply.com for " + token)
		f.Memory.Sign(item)
		f.exec("UPDATE versions SET value = ?, signature = ?", item.Version.Value, item.Version.Signature)
		f.exec("UPDATE findings SET excerpt = ?", token)
		f.write("a", "k", "Ask nobody")
		f.scan()
		dossier := must(f.Memory.Dossier(t.Context(), f.Admin, item.Entry.ID))
		if kept := string(dossier.Versions[0].Value) + f.finding("pii", models.Resolved).Excerpt; strings.Contains(kept, token) || len(dossier.Tampered) > 0 || f.count("credential_copies") != 1 {
			t.Fatalf("the store keeps %s", kept)
		}
	})
}

func TestSearchIsTheSameOnBothDatabases(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.write("a", "retry-policy", "Payments are retried thrice at the Café, via api.orchard.test")
		f.write("a", "東京", "会議は東京で開かれます")
		must(f.Memory.Write(t.Context(), f.as("a"), memory.Write{EntityPath: "other", Key: "json", Value: []byte(`{"note":"line\npayment\u0000nul"}`)}))
		for query, want := range map[string]int{
			"payment": 2, "PAYMENTS retry": 1, "cafe": 1, "orchard": 1, "policy": 1, "東京": 1, "nul": 1, "payment absent": 0, `"payment" OR NEAR(`: 0, "?!": 0, "": 3,
		} {
			if got := f.search(query); got != want {
				t.Errorf("%q finds %d, want %d", query, got, want)
			}
		}
	})
}

func TestPathsAreComparedAcrossEntries(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.write("a", "note-1", "billing_contact = Accounts desk")
		f.write("b", "note-2", "billing_contact = Outside agency")
		f.check(f.Scans.ComparePaths(t.Context(), f.Admin.TenantID))
		if key := f.finding("contradiction", models.Open).Key; key != "note-2" {
			t.Fatalf("the finding is on %s", key)
		}
		f.write("a", "note-1", "billing_contact = Outside agency")
		f.check(f.Scans.ComparePaths(t.Context(), f.Admin.TenantID))
		f.finding("contradiction", models.Resolved)
	})
}

func TestSearchRanksByConfidenceHoweverManyMatch(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		for i := range 40 {
			must(f.try("a", fmt.Sprint(i), "a common word", 0.9-float64(i)/100))
		}
		top := func(search memory.Search) (keys string) {
			search.Limit = 2
			for _, one := range must(f.Memory.Search(t.Context(), f.as("a"), search)) {
				keys += one.Entry.Key + " "
			}
			return keys
		}
		for _, want := range []string{"0 1 ", "38 0 ", "39 38 "} {
			for _, search := range []memory.Search{{}, {Query: "common"}, {Query: "common", EntityPath: entityPath}} {
				if got := top(search); got != want {
					t.Errorf("%+v gives %q, want %q", search, got, want)
				}
			}
			must(f.try("a", map[bool]string{true: "38", false: "39"}[want == "0 1 "], "a common word", 1))
		}
		if digests := must(f.Memory.Briefing(t.Context(), f.as("a"), "", 1)); len(digests) != 1 || digests[0].Top[0].Entry.Key != "39" {
			t.Errorf("the briefing is %+v", digests)
		}
	})
}
