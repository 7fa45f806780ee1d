package e2e_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/models"
)

const palletRule = `{"name":"pallets","kind":"keyword","keywords":["pallet"]}`

func TestFaultKillDuringWrites(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		key, agents := server.Key("bot", loadScopes).Key, newLoad(t, 1)
		for range 3 {
			agents.start(server.WithKey(key), 8, 50)
			agents.await(&agents.acknowledged, 60)
			server.Kill()
			agents.stop()
			server = e2e.Start(t, server.Store)
		}
		agents.check(server)
	})
}

func TestFaultWritersRaceOnOneKey(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		key, agents := server.Key("bot", loadScopes).Key, newLoad(t, 2)
		agents.start(server.WithKey(key), 16, 1)
		agents.start(e2e.Start(t, server.Store).WithKey(key), 16, 1)
		agents.await(&agents.acknowledged, 150)
		agents.check(server)
		if refused := agents.refused.Load(); refused > 0 {
			t.Errorf("%d writes were refused", refused)
		}
	})
}

func TestFaultQuarantineRacesAWrite(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		client := server.Key("bot", loadScopes)
		other := e2e.Start(t, server.Store).WithKey(client.Key)
		for round := range 25 {
			key := strings.Repeat("k", round+1)
			write := fmt.Sprintf(`{"entity_path":"billing/deploy","key":%q,"value":"All clear."}`, key)
			writeLeakToForward(client, key)
			finding := client.Get(loadSecurity + "/findings?category=secret&limit=1").JSON("findings.0.id").String()
			written := make(chan *e2e.Response)
			go func() {
				answer, _ := other.Try(http.MethodPost, "/api/v1/entries", write)
				written <- answer
			}()
			quarantine := client.Post(loadSecurity+"/findings/"+finding+"/quarantine", `{"expected_version":1}`)
			answer := <-written
			if answer == nil {
				t.Fatal("the write got no answer")
			}
			// Either the write came first and the quarantine was refused as stale, or it came after.
			version := answer.Want(http.StatusOK).JSON("version").Int()
			if quarantine.Want(map[int64]int{2: http.StatusConflict, 3: http.StatusOK}[version]); version == 3 {
				quarantine.Want(http.StatusOK, `"version":2`)
			}
			client.Get("/api/v1/entries/billing/deploy/"+key).Want(http.StatusOK, "All clear.")
		}
		checkConsistent(t, dbtest.Open(t, server.Store))
	})
}

func TestFaultKillDuringAnImportAndARescan(t *testing.T) {
	const notes = 6000
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		db, file := dbtest.Open(t, store), saveNotes(t, notes)
		for range 2 {
			before := countRows(t, db, "entries")
			killWhen(t, store, func() bool { return countRows(t, db, "entries") >= min(before+1, notes) }, "import", file)
			checkConsistent(t, db)
		}
		t.Logf("the killed imports stored %d of %d", countRows(t, db, "entries"), notes)
		runOn(t, store, 0, "", "import", file)
		wantRows(t, db, notes, "versions")
		wantRows(t, db, notes/100, "findings WHERE type = 'github_token' AND status = 'open'")

		server := e2e.Start(t, store)
		server.Key("analyst", "security").Post(loadSecurity+"/rules", palletRule).Want(http.StatusCreated)
		e2e.Eventually(t, "the scan to begin", func() bool { return countRows(t, db, "scans WHERE entries_scanned > 0") > 0 })
		server.Kill()
		t.Logf("the killed scan found %d of %d", countRows(t, db, "findings WHERE rule_id > 0"), notes/10)
		hurryRescue(t, db)
		e2e.Start(t, store)
		awaitPalletScan(t, db, notes)
	})
}

// awaitPalletScan wants the scan that palletRule began to count each note and each finding once.
func awaitPalletScan(t *testing.T, db *database.DB, notes int64) {
	t.Helper()
	e2e.Eventually(t, "the scan to end", func() bool { return countRows(t, db, "scans WHERE state = 'running'") == 0 })
	wantRows(t, db, 1, fmt.Sprintf("scans WHERE state = 'done' AND entries_scanned = %d", notes))
	wantRows(t, db, notes/10, "findings WHERE rule_id > 0 AND status = 'open'")
	checkConsistent(t, db)
}

func TestFaultKillDuringAPurge(t *testing.T) {
	const notes, request = 3000, `{"idempotency_key":"once"}`
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		db, client := dbtest.Open(t, server.Store), server.Key("bot", loadScopes)
		server.Must("", "import", saveNotes(t, notes), "--namespace", "default")
		go func(client *e2e.Client) { _, _ = client.Try(http.MethodPost, "/api/v1/memory/clear", request) }(client)
		e2e.Eventually(t, "the purge to begin", func() bool { return countRows(t, db, "purges WHERE steps > 0") > 0 })
		server.Kill()
		t.Logf("the killed purge left %d of %d", countRows(t, db, "entries"), notes)
		checkConsistent(t, db)
		hurryRescue(t, db)

		client = e2e.Start(t, server.Store).WithKey(client.Key)
		client.Get("/api/v1/entries").Want(http.StatusOK, `"total":0`)
		e2e.Eventually(t, "the purge to end by itself", func() bool { return countRows(t, db, "purges WHERE stage = '"+string(models.Purged)+"'") > 0 })
		checkSigned(t, client, client.Post("/api/v1/memory/clear", request).Want(http.StatusOK, fmt.Sprintf(`"entries":%d,`, notes)).Body)
		wantRows(t, db, 1, "purges")
		for _, table := range []string{"entries", "versions", "findings", "entry_words"} {
			wantRows(t, db, 0, table)
		}
	})
}

func TestFaultAScanThatLostItsJobsEndsAsFailed(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		key := runOn(t, store, 0, "", "key", "create", "analyst", "--scopes", "security")
		execute(t, dbtest.Open(t, store), `INSERT INTO scans (tenant_id, cause, state, policy_revision, engine_version, last_version_id, entries_total,
			entries_scanned, versions_scanned, opened, resolved, started_at, finished_at) VALUES (1, '', 'running', 0, 1000000, 0, 0, 0, 0, 0, 0, 1, 0)`)
		client := e2e.Start(t, store).WithKey(key)
		e2e.Eventually(t, "the scan to fail", func() bool { return client.Get(loadSecurity+"/scans/1").JSON("state").Str == "failed" })
	})
}

func TestFaultKillDuringMigrations(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		// Each run gets a little further before it is killed.
		for _, table := range []string{"goose_db_version", "entries", "findings", "deliveries", "river_job"} {
			killWhen(t, store, tableAppears(t, store, table), "key", "create", "bot", "--scopes", "memory:read")
		}
		server, agents := e2e.Start(t, store), newLoad(t, 3)
		agents.start(server.Key("writer", loadScopes), 2, 5)
		agents.await(&agents.acknowledged, 10)
		agents.check(server)
	})
}

func TestFaultPostgresGoesAwayAndComesBack(t *testing.T) {
	store := dbtest.Postgres(t)
	relay := e2e.StartRelay(t, store)
	server, agents := e2e.Start(t, relay.Store), newLoad(t, 4)
	client := server.Key("bot", loadScopes)
	agents.start(server.WithKey(client.Key), 8, 50)
	for range 2 {
		agents.await(&agents.acknowledged, 40)
		relay.SetAway(true)
		agents.await(&agents.refused, 20)
		client.Get("/livez").Want(http.StatusOK)
		client.Get("/readyz").Want(http.StatusServiceUnavailable)
		e2e.Eventually(t, "callers to be told why", func() bool { return client.Get("/api/v1/entries").JSON("code").Str == "STORE_UNAVAILABLE" })
		relay.SetAway(false)
	}
	agents.await(&agents.acknowledged, 40)
	relay.LoseCommits.Store(10)
	e2e.Eventually(t, "the answers of commits to be lost", func() bool { return relay.LoseCommits.Load() < 0 })
	agents.await(&agents.acknowledged, 40)
	agents.check(server)
	checkJobsRun(t, client)
}

// SQLite's full disk is in faults_linux_test.go. Here a trigger raises the error that Postgres would.
func TestFaultPostgresIsFull(t *testing.T) {
	server, agents := e2e.Start(t, dbtest.Postgres(t)), newLoad(t, 5)
	db, client := dbtest.Open(t, server.Store), server.Key("bot", loadScopes)
	agents.start(server.WithKey(client.Key), 4, 50)
	agents.await(&agents.acknowledged, 20)
	execute(t, db, "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
	execute(t, db, "CREATE TRIGGER no_room BEFORE INSERT ON audit_events EXECUTE FUNCTION no_room()")
	agents.await(&agents.refused, 10)
	client.Post("/api/v1/entries", `{"entity_path":"p","key":"k","value":1}`).Want(http.StatusServiceUnavailable, "STORE_FULL")
	execute(t, db, "DROP TRIGGER no_room ON audit_events")
	agents.await(&agents.acknowledged, 20)
	agents.check(server)
}

func checkJobsRun(t *testing.T, client *e2e.Client) {
	t.Helper()
	scan := loadSecurity + "/scans/" + client.Post(loadSecurity+"/scan", nil).JSON("scan_id").String()
	e2e.Eventually(t, "a scan to end", func() bool { return client.Get(scan).JSON("state").Str == "done" })
}

// tableAppears reports whether a table exists, without making or migrating the store.
func tableAppears(t *testing.T, store database.Config, table string) func() bool {
	query, driver, address := "SELECT 1 FROM "+table, "pgx", store.URL
	file := filepath.Join(store.Dir, database.FileName)
	if store.URL == "" {
		driver, address = "sqlite", database.FileURL(file)+"?mode=rw"
	}
	return func() bool {
		if info, err := os.Stat(file); store.URL == "" && (err != nil || info.Size() == 0) {
			return false
		}
		db, err := sql.Open(driver, address)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		_, err = db.Exec(query)
		return err == nil
	}
}
