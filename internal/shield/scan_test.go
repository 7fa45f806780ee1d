package shield

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

func findingsOf(t testing.TB, scan Scan) ([]Finding, Summary) {
	t.Helper()
	var found []Finding
	summary, err := scan.Run(t.Context(), func(f Finding) error {
		found = append(found, f)
		return nil
	})
	must(t, err)
	return found, summary
}

// Tokens are dense, so every cut between two chunks falls in or beside one.
func TestNoCutLosesOrDoublesAFinding(t *testing.T) {
	for seed, breakEvery := range []int{1, 7, 20_000, 1 << 30} {
		random, values := rand.New(rand.NewPCG(uint64(seed), 1)), fake.New(uint64(seed))
		var text strings.Builder
		var want []int
		line := 1
		for text.Len() < 1200<<10 {
			text.WriteString(strings.Repeat("é", random.IntN(20)) + " " + values.Value("github_token") + " ")
			want = append(want, line)
			if random.IntN(breakEvery) == 0 {
				text.WriteString("\r\n")
				line++
			}
		}
		path := writeFile(t, filepath.Join(t.TempDir(), "big.md"), text.String()+"end")
		found, summary := findingsOf(t, Scan{Paths: []string{path}, Only: []detectors.Category{detectors.Secret}})
		var got []int
		for _, f := range found {
			got = append(got, f.Line)
			if strings.Contains(f.Excerpt, "ghp_") {
				t.Fatalf("an excerpt shows a neighbour: %s", f.Excerpt)
			}
		}
		if !slices.Equal(got, want) || summary.Lines != line {
			t.Errorf("a break every %d tokens: %d findings in %d lines, want %d in %d, each on its own line", breakEvery, len(got), summary.Lines, len(want), line)
		}
	}
}

func manyFiles(t testing.TB) (dir string, paths []string) {
	dir, values := t.TempDir(), fake.New(1)
	for i := range 200 {
		padding := strings.Repeat("An ordinary line.\n", i*i%7*i%13*200)
		paths = append(paths, writeFile(t, filepath.Join(dir, fmt.Sprintf("%03d.md", i)), padding+values.Value("github_token")))
	}
	return dir, paths
}

func TestFindingsComeInTheOrderOfTheFiles(t *testing.T) {
	dir, want := manyFiles(t)
	found, _ := findingsOf(t, Scan{Paths: []string{dir}, Only: []detectors.Category{detectors.Secret}})
	if !slices.EqualFunc(found, want, func(f Finding, path string) bool { return f.Path == path }) {
		t.Errorf("got %d findings, want one for each of %d files, in order", len(found), len(want))
	}
}

func TestAScanThatStopsEarlySaysWhy(t *testing.T) {
	dir, _ := manyFiles(t)
	full := errors.New("disk full")
	if _, err := (Scan{Paths: []string{dir}}).Run(t.Context(), func(Finding) error { return full }); !errors.Is(err, full) {
		t.Errorf("a failed write: got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := (Scan{Paths: []string{dir}}).Run(ctx, func(Finding) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt: got %v", err)
	}
}

func TestALongPlainReportIsWhole(t *testing.T) {
	const count = 3 * spoolBytes / 40
	var out bytes.Buffer
	report := NewReport(Text, &out)
	for i := range count {
		must(t, report.Add(Finding{Path: "a.md", Line: i + 1, Category: detectors.Secret, Severity: detectors.High, Title: "Password", Excerpt: "masked text"}))
	}
	must(t, report.Finish(Summary{}))
	for i, line := range strings.Split(out.String(), "\n")[2 : 2+count] {
		if want := fmt.Sprintf("  a.md:%d [secret] Password: masked text", i+1); line != want {
			t.Fatalf("got %q, want %q", line, want)
		}
	}
}

func TestSARIFKeepsTheWorstFindingsThatCodeScanningAccepts(t *testing.T) {
	var out bytes.Buffer
	report := NewReport(SARIF, &out)
	finding := Finding{Path: "./my notes/#1.md", Line: 3, EndLine: 3, Category: detectors.Secret, Type: "github_token", Severity: detectors.Low, Title: "Token", Excerpt: "[see](https://example.com) {0}"}
	for range mostSARIFResults {
		must(t, report.Add(finding))
	}
	finding.Severity = detectors.Critical
	must(t, report.Add(finding))
	must(t, report.Finish(Summary{}))

	var log sarifLog
	must(t, json.Unmarshal(out.Bytes(), &log))
	run := log.Runs[0]
	if len(run.Results) != mostSARIFResults || len(run.Invocations[0].Notifications) != 1 {
		t.Fatalf("got %d results and notifications %v", len(run.Results), run.Invocations[0].Notifications)
	}
	for i, want := range []string{"9.5", "2.0"} {
		result := run.Results[i]
		rule := run.Tool.Driver.Rules[result.RuleIndex]
		if rule.ID != result.RuleID || rule.Properties.SecuritySeverity != want || !slices.Contains(rule.Properties.Tags, "external/cwe/cwe-798") {
			t.Errorf("result %d of %s has rule %+v", i, result.RuleID, rule)
		}
	}
	first := run.Results[0]
	if uri := first.Locations[0].Physical.Artifact.URI; uri != "my%20notes/%231.md" {
		t.Errorf("got URI %q", uri)
	}
	if first.Message.Text != `Token: [see\](https://example.com) {{0}}` {
		t.Errorf("got message %q", first.Message.Text)
	}
	if first.Fingerprints == run.Results[1].Fingerprints {
		t.Error("two results share a fingerprint")
	}
}

func TestPrintableShowsWhatATerminalWouldObeyOrHide(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 🔒":                              "plain é 日本 🔒",
		"\x1b[2J\u009b\r\u202e":                     "<U+001B>[2J<U+009B><U+000D><U+202E>",
		"bad \x9b byte":                             "bad \uFFFD byte",
		"a" + strings.Repeat("\U000E0041", 9) + "b": "a<U+E0041><U+E0041><U+E0041>…b",
	} {
		if got := printable(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// BenchmarkScan sets a scan of one large file beside the engine alone. Compare them with -cpu 1.
func BenchmarkScan(b *testing.B) {
	var text strings.Builder
	for i, values := 0, fake.New(1); text.Len() < 64<<20; i++ {
		fmt.Fprintf(&text, "- Order %d was shipped from depot %d on time, and the customer was told.\n", i, i%97)
		if i%1000 == 0 {
			text.WriteString("deploy with " + values.Value("github_token") + "\n")
		}
	}
	scan := Scan{Paths: []string{writeFile(b, filepath.Join(b.TempDir(), "orders.md"), text.String())}, Only: []detectors.Category{detectors.Secret}}
	b.Run("engine", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for alone := newInspector(scan.Only).engine; b.Loop(); {
			alone.Scan(text.String())
		}
	})
	b.Run("pipeline", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for b.Loop() {
			findingsOf(b, scan)
		}
	})
}
