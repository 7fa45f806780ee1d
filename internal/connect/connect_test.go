package connect

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func inMemory(name, content string) File { return Bytes(name, []byte(content), time.Time{}, 0) }

func fileAt(t testing.TB, path string) (file File) {
	t.Helper()
	err := Walker{Skipped: func(s Skip) { t.Fatal(s) }}.Walk(t.Context(), []string{path}, func(f File) error {
		file = f
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// openSQLite makes a database, which stays open until the test ends.
func openSQLite(t testing.TB, script string) (*sql.DB, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store.db")
	db := must(sql.Open("sqlite", path))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	must(db.Exec("PRAGMA synchronous = off; PRAGMA secure_delete = off; " + script))
	return db, path
}

func sqliteFile(t testing.TB, script string) File {
	t.Helper()
	_, path := openSQLite(t, script)
	return fileAt(t, path)
}

// scanned is all of a file's text, as a scan gets it.
type scanned struct {
	live, deleted string
	skips         []Skip
}

func scan(t testing.TB, file File) (got scanned) {
	t.Helper()
	var live, deleted strings.Builder
	err := file.Texts(t.Context(), func(text Text) error {
		if text.Deleted {
			deleted.WriteString(text.Own())
		} else {
			live.WriteString(text.Own())
		}
		return nil
	}, func(skip Skip) { got.skips = append(got.skips, skip) })
	if err != nil {
		t.Fatal(err)
	}
	got.live, got.deleted = live.String(), deleted.String()
	return got
}

func recordsOf(t testing.TB, mapper Mapper, file File) (records []Record, skips []Skip) {
	t.Helper()
	mapper.Skipped = func(skip Skip) { skips = append(skips, skip) }
	err := mapper.Records(t.Context(), file, func(record Record) error {
		records = append(records, record)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return records, skips
}

// outline writes each record as "store path key #number author flags = value".
func outline(t testing.TB, file File) (lines []string) {
	t.Helper()
	records, skips := recordsOf(t, Mapper{}, file)
	for _, r := range records {
		line := fmt.Sprintf("%s [%s] [%s]", r.Store, r.Path, r.Key)
		if r.Number > 0 {
			line += fmt.Sprint(" #", r.Number)
		}
		if r.Author != "" {
			line += " by " + r.Author
		}
		for i, set := range []bool{r.Past, r.Removed, r.Deleted, r.Private} {
			if set {
				line += []string{" past", " removed", " deleted", " private"}[i]
			}
		}
		lines = append(lines, line+" = "+r.Value)
	}
	for _, skip := range skips {
		lines = append(lines, fmt.Sprint(skip.Kind, " ", skip.Line))
	}
	return lines
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %.600q", want, text)
		}
	}
}
