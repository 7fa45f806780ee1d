package purge_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/signed"
	"github.com/mnemowatch/mnemowatch/models"
)

// A fixture is a store whose calls fail the test.
type fixture struct {
	*coretest.Store
	*purge.Service
	t testing.TB
}

func newFixture(t testing.TB, store *coretest.Store) fixture {
	recall.Attach(store.Core)
	return fixture{store, purge.New(store.Core), t}
}

func each(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Parallel()
	coretest.Each(t, func(t *testing.T, store *coretest.Store) { test(t, newFixture(t, store)) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f fixture) as(agent string) memory.Caller {
	return memory.Caller{Principal: f.Admin, AgentID: agent}
}

func note(name, text, source string) memory.Write {
	path, key, _ := strings.Cut(name, ":")
	return memory.Write{EntityPath: path, Key: key, Value: seal.Quote(text), SourceID: source, Confidence: new(0.9)}
}

func (f fixture) write(caller memory.Caller, write memory.Write) *memory.Written {
	return must(f.Memory.Write(f.t.Context(), caller, write))
}

// read returns the text that an agent gets, which is empty if it gets none.
func (f fixture) read(caller memory.Caller, name string) string {
	path, key, _ := strings.Cut(name, ":")
	if served := must(f.Memory.Read(f.t.Context(), caller, memory.Name{EntityPath: path, Key: key})); served != nil {
		return seal.Text(served.Value)
	}
	return ""
}

func (f fixture) want(got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("got %v, want %v", got, want)
	}
}

// refusal is the status and code of a call's error.
func refusal[T any](_ T, err error) string {
	if shown := fault.From(err); shown != nil {
		return strings.TrimSpace(fmt.Sprint(shown.Status, " ", shown.Code))
	}
	return fmt.Sprint(err)
}

func (f fixture) count(from string, args ...any) (rows int64) {
	f.t.Helper()
	if err := f.DB.Read(f.t.Context()).Raw("SELECT count(*) FROM "+from, args...).Row().Scan(&rows); err != nil {
		f.t.Fatal(err)
	}
	return rows
}

func (f fixture) exec(statement string, args ...any) {
	f.t.Helper()
	if err := f.DB.Write(f.t.Context(), func(tx *database.Tx) error { return tx.Exec(statement, args...).Error }); err != nil {
		f.t.Fatal(err)
	}
}

// report checks a result's receipt, and returns what it says.
func (f fixture) report(result *purge.Result, err error) (report models.PurgeReport) {
	f.t.Helper()
	if err == nil {
		_, err = signed.Verify(f.Keys.SigningKey().Public().(ed25519.PublicKey), result.Receipt)
	}
	if err != nil || json.Unmarshal(result.Receipt, &report) != nil || result.Status != purge.Deleted {
		f.t.Fatalf("no sound receipt: %v, %+v", err, result)
	}
	return report
}

func (f fixture) tables() (tables []string) {
	query := "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'"
	if f.DB.Postgres {
		query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
	}
	if err := f.DB.Read(f.t.Context()).Raw(query).Scan(&tables).Error; err != nil {
		f.t.Fatal(err)
	}
	return tables
}

// holders lists where a text is: the tables, and on SQLite the data files.
func (f fixture) holders(text string) (places []string) {
	tables := f.tables()
	if !f.DB.Postgres {
		tables = append(tables, "entry_words_idx", "entry_words_data")
	}
	for _, table := range tables {
		var rows []map[string]any
		if err := f.DB.Read(f.t.Context()).Raw("SELECT * FROM " + table).Scan(&rows).Error; err != nil {
			f.t.Fatal(err)
		}
		var dump strings.Builder
		for _, row := range rows {
			for _, value := range row {
				if boxed, ok := value.(*any); ok {
					value = *boxed
				}
				fmt.Fprintf(&dump, "%s\n", value)
			}
		}
		if strings.Contains(dump.String(), text) {
			places = append(places, table)
		}
	}
	if !f.DB.Postgres {
		for _, file := range must(filepath.Glob(filepath.Join(f.Config.Dir, "*"))) {
			// Closing the index of the log would drop SQLite's locks on it. It holds only page numbers.
			if !strings.HasSuffix(file, "-shm") && bytes.Contains(must(os.ReadFile(file)), []byte(text)) {
				places = append(places, filepath.Base(file))
			}
		}
	}
	return places
}

// purges checks that texts are stored before a deletion, and nowhere after it.
func (f fixture) purges(deletion func() (*purge.Result, error), texts ...string) models.PurgeReport {
	f.t.Helper()
	for _, text := range texts {
		if f.holders(text) == nil {
			f.t.Fatalf("%q was never stored", text)
		}
	}
	report := f.report(deletion())
	for _, text := range texts {
		if places := f.holders(text); places != nil {
			f.t.Errorf("%q is still in %v", text, places)
		}
	}
	return report
}

func (f fixture) deleting(caller memory.Caller, request purge.DeleteRequest) func() (*purge.Result, error) {
	return func() (*purge.Result, error) { return f.Delete(f.t.Context(), caller, request) }
}

func (f fixture) purging(target purge.Target) func() (*purge.Result, error) {
	return func() (*purge.Result, error) { return f.Purge(f.t.Context(), f.Admin, target, "") }
}
