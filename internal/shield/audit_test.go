package shield

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func documentOf(lines ...string) *document {
	return &document{text: strings.Join(append(lines, ""), "\n")}
}

func TestEditsTurnOneVersionIntoTheOther(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "c", "@@ -1,1 +1,1 @@", "-a", "+b", "port: 1", "port: 2", "--- x", `\ x`}), 0, 30)
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		counts := map[string]int{}
		for _, text := range before {
			counts[text]++
		}
		for _, e := range compare(documentOf(before...), documentOf(after...)) {
			if e.before.doc != nil {
				counts[e.before.text()]--
			}
			if e.after.doc != nil {
				counts[e.after.text()]++
			}
		}
		for _, text := range after {
			counts[text]--
		}
		if maps.DeleteFunc(counts, func(text string, n int) bool { return text == "" || n == 0 }); len(counts) > 0 {
			t.Fatalf("the edits leave %v", counts)
		}
	})
}

func TestWhichLinesCountAsModified(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"a|b|c", "c|a||b", ""},
		{"café|a b|c", "cafe\u0301|a\u00a0b|c \t", ""},
		{"a|b|c", "a|something else|c", "modified"},
		{"owner: one", "a new line|owner: somebody quite different|another", "added modified added"},
		{"Ships on Thursday at noon|Water the plant", "Ships on Friday at noon|Use tabs|Be brief", "modified added added removed"},
		{"x|x|x|y|y|y", "x|x|z|x|y|y|y", "added"},
		{"Send the report to one place|a|b", "a|b|Send the report to another place", "modified"},
	} {
		var kinds []string
		for _, e := range compare(documentOf(strings.Split(c.before, "|")...), documentOf(strings.Split(c.after, "|")...)) {
			kinds = append(kinds, e.kind())
		}
		if !slices.Equal(kinds, strings.Fields(c.want)) {
			t.Errorf("%s -> %s: got %v, want %s", c.before, c.after, kinds, c.want)
		}
	}
}

func BenchmarkAuditMillionLines(b *testing.B) {
	snapshot := func(changeEvery int) string {
		var text strings.Builder
		for i := range 1_000_000 {
			state := "on time"
			if changeEvery > 0 && i%changeEvery == 0 {
				state = "late"
			}
			fmt.Fprintf(&text, "- Order %d was shipped from depot %d %s.\n", i, i%97, state)
		}
		return snapshotOf(b, writeFile(b, filepath.Join(b.TempDir(), "orders.md"), text.String()))
	}
	before := snapshot(0)
	for _, changeEvery := range []int{1000, 1} {
		b.Run(fmt.Sprintf("1 in %d changed", changeEvery), func(b *testing.B) {
			for after := snapshot(changeEvery); b.Loop(); {
				audit, err := Compare(b.Context(), before, after)
				must(b, err)
				must(b, audit.WriteText(io.Discard))
			}
		})
	}
}
