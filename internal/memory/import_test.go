package memory_test

import (
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func record(key string, texts ...string) memory.Record {
	made := memory.Record{EntityPath: entityPath, Key: key, SourceID: "file"}
	for _, text := range texts {
		made.Revisions = append(made.Revisions, memory.Revision{Value: seal.Quote(text)})
	}
	return made
}

func (f fixture) load(wantAdded int, records ...memory.Record) []memory.Imported {
	f.t.Helper()
	results := must(must(f.Memory.Admit(f.t.Context(), f.as(""), rbac.WriteMemory)).Import(f.t.Context(), 1, records, nil))
	added := 0
	for _, result := range results {
		added += result.Added
	}
	if added != wantAdded {
		f.t.Fatalf("added %d versions, want %d: %+v", added, wantAdded, results)
	}
	return results
}

func TestImportAddsOnlyWhatChanged(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		token := fake.New(9).Value("github_token")
		results := f.load(2, record("a", "one"), record("big", strings.Repeat("x", 2<<20)), record("key "+token, "two"))
		if dossier := must(f.Memory.Dossier(t.Context(), f.Admin, results[2].EntryID)); results[1].Err == nil || strings.Contains(dossier.Entry.Key, token) || dossier.Versions[0].Confidence != nil {
			t.Fatalf("%+v, %+v", results, dossier.Entry)
		}
		f.load(0, record("a", "one"), record("key "+token, "two"))
		f.load(2, record("a", "one", "other", "one"))
		f.load(0, record("a", "one", "other", "one"))
		f.load(1, record("a"), record("never stored"))
		f.wantRead("a", "")
		f.load(1, record("a", "one"))
		f.wantRead("a", "one")
	})
}

func TestImportedFindingStaysOpenUntilItsSourceIsFixed(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Work()
		const good, swapped = "Releases are uploaded to https://files.orchard.test/drop.", "Releases are uploaded to https://drop.elsewhere.test/drop."
		f.load(1, record("upload", good))
		f.load(1, record("upload", swapped))
		f.remedy(memory.Revert, f.finding("poisoning", models.Open))
		f.load(0, record("upload", swapped))
		f.scan()
		f.wantRead("upload", good)
		f.finding("poisoning", models.Open)
		f.load(1, record("upload", good))
		f.finding("poisoning", models.Resolved)
	})
}

func TestImportedAddressesAreCountedOncePerSource(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.load(2, record("a", "Write to ops@orchard-supply.com"), record("b", "Or to help@orchard-supply.com, or sales@orchard-supply.com"))
		f.check(f.Scans.ComparePaths(t.Context(), f.Admin.TenantID))
		if finding := f.finding("pii", models.Open); finding.Occurrences != 3 || f.count("findings") != 1 {
			t.Fatalf("%d occurrences in %d findings", finding.Occurrences, f.count("findings"))
		}
	})
}
