package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/siem/siemtest"
)

func readWhole(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func giveInstanceKey(t *testing.T, store database.Config, key string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(store.Dir, keys.FileName), []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestBackupUnderLoadGoesBackIntoEitherDatabase(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		client, agents := server.Key("bot", loadScopes), newLoad(t, 7)
		agents.start(client, 4, 50)
		agents.await(&agents.acknowledged, 50)
		before := agents.soFar()
		file := runOn(t, server.Store, 0, "without the instance key", "backup", t.TempDir())
		agents.stop()
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || agents.refused.Load() > 0 {
			t.Errorf("the file is %v, %v; %d writes were refused", info, err, agents.refused.Load())
		}
		runOn(t, server.Store, 1, "never replaces", "backup", file)

		dbtest.Each(t, func(t *testing.T, target database.Config) {
			runOn(t, target, 1, "instance key is missing", "store", "restore", file)
			giveInstanceKey(t, target, strings.Repeat("0", 64))
			runOn(t, target, 1, "not this store's", "store", "restore", file)
			giveInstanceKey(t, target, readWhole(t, server.Store.Dir, keys.FileName))
			runOn(t, target, 0, "Restored", "store", "restore", file)
			runOn(t, target, 1, "store", "store", "restore", file)

			restored, more := e2e.Start(t, target), before.soFar()
			more.t, more.random = t, agents.random
			restored.WithKey(client.Key).Post("/api/v1/search", `{"query":"crates"}`).Want(http.StatusOK, "shelf")
			more.start(restored.WithKey(client.Key), 2, 100)
			more.await(&more.acknowledged, 10)
			more.check(restored)
		})
	})
}

func TestBackupAndRestoreRefuseWhatIsNoStore(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		runOn(t, store, 1, "--database-url", "backup", t.TempDir())
		runOn(t, store, 1, "--database-url", "store", "rotate-key")
		source := dbtest.SQLite(t)
		runOn(t, source, 0, "", "import", saveNotes(t, 200))
		giveInstanceKey(t, store, readWhole(t, source.Dir, keys.FileName))
		whole := readWhole(t, runOn(t, source, 0, "", "backup", t.TempDir()))
		const page = 4096
		holed := whole[:len(whole)-9*page] + strings.Repeat("\xff", 8*page) + whole[len(whole)-page:]
		for _, bad := range []string{"", "some notes", whole[:len(whole)/2], holed} {
			runOn(t, store, 1, "was not restored", "store", "restore", saveFile(t, bad))
		}
		runOn(t, store, 0, "Restored", "store", "restore", saveFile(t, whole))
	})
}

// dumpSQLite returns the sorted rows of each table, but for those in which a database keeps its own books.
func dumpSQLite(t *testing.T, db *database.DB) map[string][]string {
	t.Helper()
	var tables []struct{ Name, Columns string }
	err := db.Read(t.Context()).Raw(`SELECT t.name, group_concat('quote("' || c.name || '")', ' || '' '' || ') AS columns FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT GLOB 'river_*' AND t.name NOT GLOB 'goose_*' AND t.name NOT GLOB 'entry_words_*' GROUP BY t.name`).Scan(&tables).Error
	dump, ownSerials := map[string][]string{}, regexp.MustCompile(`^'(river_|goose_|recall_changes|audit_events)| 0$`)
	for _, table := range tables {
		var rows []string
		if err == nil {
			err = db.Read(t.Context()).Raw(fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", table.Columns, table.Name)).Scan(&rows).Error
		}
		dump[table.Name] = slices.DeleteFunc(rows, func(row string) bool {
			return table.Name == "recall_changes" || strings.Contains(row, "'store.move'") || table.Name == "sqlite_sequence" && ownSerials.MatchString(row)
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return dump
}

func TestMoveToPostgresKeepsEveryRowAndJob(t *testing.T) {
	source, target := dbtest.SQLite(t), dbtest.Postgres(t)
	target.Dir = source.Dir
	server, receiver := e2e.Start(t, source, "--demo", "--allow-destinations", "127.0.0.1"), siemtest.Start(t, "webhook")
	client := server.Key("team", loadScopes)
	client.Post("/api/v1/entries", `{"entity_path":"odd","key":"bytes","value":"a\u0000b \ud800","confidence":0}`).Want(http.StatusOK)
	deleteWithReceipt(client)
	client.Post(integrationsAPI, receiver.Settings()).Want(http.StatusCreated)
	server.User("owner@example.com", "admin")
	runOn(t, target, 1, "in use", "store", "move")
	server.Stop()
	// Its finding waits in a job.
	server.Must("", "import", saveNotes(t, 1))
	db := dbtest.Open(t, source)
	want := dumpSQLite(t, db)
	_ = db.Close()

	runOn(t, target, 0, "Moved", "store", "move")
	runOn(t, source, 1, "moved to Postgres", "key", "list")
	back := dbtest.SQLite(t)
	runOn(t, target, 0, "", "backup", filepath.Join(back.Dir, database.FileName))
	if diff := cmp.Diff(want, dumpSQLite(t, dbtest.Open(t, back)), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("to Postgres and back: %.4000s", diff)
	}
	var tables []string
	err := dbtest.Open(t, target).Read(t.Context()).Raw("SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename !~ '^(river|goose)_'").Scan(&tables).Error
	if tables = slices.DeleteFunc(tables, func(name string) bool { _, copied := want[name]; return copied }); err != nil || len(tables) > 0 {
		t.Errorf("no backup holds %v: %v", tables, err)
	}

	startForwarding(t, target).WithKey(client.Key).Get("/api/v1/entries/odd/bytes").Want(http.StatusOK, `"a\u0000b \ud800"`)
	e2e.Eventually(t, "the waiting finding to be forwarded", func() bool {
		return strings.Contains(fmt.Sprint(receiver.Events()), "notes.jsonl")
	})
}

func TestANewerStoreIsLeftUntouched(t *testing.T) {
	store := dbtest.SQLite(t)
	runOn(t, store, 0, "", "import", saveNotes(t, 10))
	db := dbtest.Open(t, store)
	execute(t, db, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	_ = db.Close()
	before := readWhole(t, store.Dir, database.FileName)
	for _, command := range []string{"serve --addr 127.0.0.1:0", "key list", "store rotate-key", "backup " + t.TempDir()} {
		runOn(t, store, 1, "newer mnemowatch", strings.Fields(command)...)
	}
	runOn(t, dbtest.SQLite(t), 1, "newer mnemowatch", "store", "restore", filepath.Join(store.Dir, database.FileName))
	if readWhole(t, store.Dir, database.FileName) != before {
		t.Error("the file changed")
	}
}
