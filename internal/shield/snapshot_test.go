package shield

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t failer, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t failer, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func snapshotOf(t testing.TB, paths ...string) string {
	t.Helper()
	path, _, err := Snapshot{Paths: paths, Dir: t.TempDir()}.Take(t.Context())
	must(t, err)
	return path
}

// awkwardText is made of the pieces that a snapshot could mistake for its own.
func awkwardText() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{
		"\n", "\n", "\r\n", "\r", "\t", " ", "fact", "é", "\x1b", "\x7f", "\xff", "\xe2\x90", "␦", "␀", "␊", "␠", "␡", "␣", "## x",
		filePrefix + "x" + markSuffix, partPrefix + "x" + markSuffix, endMark, binaryStatus, missingStatus, unreadablePrefix + "x)", titlePrefix, formatPrefix + "2",
	})
	return rapid.Map(rapid.SliceOfN(piece, 0, 20), func(pieces []string) string { return strings.Join(pieces, "") })
}

func TestRestoreUndoesSnapshot(t *testing.T) {
	names := []string{"a.md", "sub/b.md", "with space.md", "é␦.md"}
	if runtime.GOOS != "windows" {
		names = append(names, "two\nlines", "x --> y", "\x1b[2J", "trailing ")
	}
	rapid.Check(t, func(rt *rapid.T) {
		dir, files := t.TempDir(), rapid.MapOfN(rapid.SampledFrom(names), awkwardText(), 1, 4).Draw(rt, "files")
		for name, text := range files {
			writeFile(rt, filepath.Join(dir, "mem", name), text)
		}
		restored, err := Restore(t.Context(), snapshotOf(t, filepath.Join(dir, "mem")), filepath.Join(dir, "back"), Watch{})
		must(rt, err)
		if restored.Files != len(files) {
			rt.Fatalf("restored %d files of %d", restored.Files, len(files))
		}
		for name, want := range files {
			if got := readFile(rt, filepath.Join(dir, "back", "mem", name)); got != want {
				rt.Fatalf("%q came back as %q, want %q", name, got, want)
			}
		}
	})
}

// Secrets lie end to end, so every cut between two chunks falls in or beside one.
func TestLargeFilesKeepEveryByteButTheirSecrets(t *testing.T) {
	for name, layout := range map[string]struct{ kind, separator string }{
		"one long line":   {"github_token", " é␦ "},
		"keys over lines": {"private_key", "\n" + endMark + "\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var text, want strings.Builder
			for secret := strings.TrimSpace(fake.New(1).Value(layout.kind)); text.Len() < 1200<<10; {
				text.WriteString(secret + layout.separator)
				want.WriteString(placeholderStart + layout.kind + "]" + layout.separator)
			}
			dir := t.TempDir()
			_, err := Restore(t.Context(), snapshotOf(t, writeFile(t, filepath.Join(dir, "big.md"), text.String())), filepath.Join(dir, "back"), Watch{})
			must(t, err)
			if got := readFile(t, filepath.Join(dir, "back", "big.md")); got != want.String() {
				at := firstDifference(got, want.String())
				t.Fatalf("at byte %d: got %q, want %q", at, around(got, at), around(want.String(), at))
			}
		})
	}
}

func TestSnapshotsTakenTogetherAreAllKeptAndPrivate(t *testing.T) {
	dir := t.TempDir()
	note := writeFile(t, filepath.Join(dir, "note.md"), "A fact.\n")
	var taking sync.WaitGroup
	for range 8 {
		taking.Go(func() {
			if _, _, err := (Snapshot{Paths: []string{note}, Dir: filepath.Join(dir, "out")}).Take(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	taking.Wait()
	entries, err := os.ReadDir(filepath.Join(dir, "out"))
	must(t, err)
	if len(entries) != 8 {
		t.Fatalf("got %v, want 8 snapshots", entries)
	}
	for _, entry := range entries {
		info, err := entry.Info()
		must(t, err)
		if info.Size() == 0 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has %d bytes and mode %v", entry.Name(), info.Size(), info.Mode())
		}
	}
}

func TestASnapshotWithBareCarriageReturnsIsNotReadAsEmpty(t *testing.T) {
	path := snapshotOf(t, writeFile(t, filepath.Join(t.TempDir(), "note.md"), "A fact.\n"))
	writeFile(t, path, strings.ReplaceAll(readFile(t, path), "\n", "\r"))
	if _, err := Compare(t.Context(), path, path); err == nil || !strings.Contains(err.Error(), "CR alone") {
		t.Errorf("got %v", err)
	}
}

func FuzzSnapshotParser(f *testing.F) {
	f.Add("\n" + filePrefix + "a" + markSuffix + "\n## b\n" + missingStatus + "\n")
	f.Add("\n" + formatPrefix + "1\n\n" + filePrefix + "a" + markSuffix + "\n␦␛\n" + partPrefix + "b" + markSuffix + "\n" + binaryStatus + "\n" + endMark + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		found := &library{texts: map[section]*strings.Builder{}}
		parser := snapshotParser{visitor: found}
		if parser.feed(titlePrefix+text) != nil || parser.close() != nil {
			return
		}
		held := 0
		for _, content := range found.texts {
			held += content.Len()
		}
		if held > len(text) {
			t.Fatalf("%d bytes of snapshot gave %d bytes of files", len(text), held)
		}
	})
}

func FuzzEscape(f *testing.F) {
	f.Add("\x00\r\n␦␀\n" + endMark)
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escape(text)
		if got := new(unescaper).unescape(escaped); got != text {
			t.Fatalf("%q came back as %q", text, got)
		}
		for line := range strings.Lines(escaped) {
			if looksStructural(line) || strings.ContainsAny(line, "\x00\x1b\x07") {
				t.Fatalf("%q is not safe in a snapshot", line)
			}
		}
	})
}

func BenchmarkSnapshot(b *testing.B) {
	var text strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "- Order %d was shipped from depot %d on time.\n", i, i%97)
	}
	path := writeFile(b, filepath.Join(b.TempDir(), "orders.md"), text.String())
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		must(b, os.Remove(snapshotOf(b, path)))
	}
}
