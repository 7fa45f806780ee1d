package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

const loadScopes, loadSecurity = "memory:read,memory:write,memory:delete,receipt:read,security", "/api/v1/pro/security"

// A load is agents writing to one path, each value unique and every fourth with a secret in it.
type load struct {
	// acknowledged and refused count the answers so far.
	acknowledged, refused atomic.Int64

	t       *testing.T
	random  *rand.Rand
	stopped atomic.Bool
	writers sync.WaitGroup
	mu      sync.Mutex
	receipt map[string]loadReceipt
}

// A loadReceipt is what the server said of a write.
type loadReceipt struct {
	key              string
	version, finding int64
}

func newLoad(t *testing.T, seed uint64) *load {
	l := &load{t: t, random: rand.New(rand.NewPCG(seed, 0)), receipt: map[string]loadReceipt{}}
	t.Cleanup(l.stop)
	return l
}

// start adds writers that spread over so many keys.
func (l *load) start(client *e2e.Client, writers, keys int) {
	l.stopped.Store(false)
	client.HTTP.Transport = &http.Transport{MaxIdleConnsPerHost: writers}
	for range writers {
		seed := l.random.Uint64N(1 << 20)
		l.writers.Go(func() {
			random, secrets := rand.New(rand.NewPCG(seed, 0)), fake.New(seed)
			for n := 0; !l.stopped.Load(); n++ {
				mark, secret := fmt.Sprintf("crate %d shelf %d.", seed, n), ""
				if n%4 == 0 {
					secret = " Push with " + secrets.Value("github_token")
				}
				l.write(client, fmt.Sprintf("k%d", random.IntN(keys)), mark, secret)
			}
		})
	}
}

func (l *load) write(client *e2e.Client, key, mark, secret string) {
	answer, err := client.Try(http.MethodPost, "/api/v1/entries", map[string]string{"entity_path": "load", "key": key, "value": mark + secret})
	if err != nil || answer.Status != http.StatusOK {
		l.refused.Add(1)
		time.Sleep(20 * time.Millisecond)
		return
	}
	finding := answer.JSON(`security.findings.#(type=="github_token").id`).Int()
	if secret != "" && finding == 0 {
		l.t.Errorf("a secret raised no finding: %s", answer.Body)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.receipt[mark] = loadReceipt{key, answer.JSON("version").Int(), finding}
	l.acknowledged.Add(1)
}

// await returns when a counter has grown by at least so much, and by a seeded amount more.
func (l *load) await(counter *atomic.Int64, more int64) {
	l.t.Helper()
	wanted := counter.Load() + more + l.random.Int64N(more)
	e2e.Eventually(l.t, "the writers' answers", func() bool { return counter.Load() >= wanted })
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.writers.Wait()
}

// soFar returns a stopped load that knows what has been acknowledged until now.
func (l *load) soFar() *load {
	l.mu.Lock()
	defer l.mu.Unlock()
	past := newLoad(l.t, 0)
	maps.Copy(past.receipt, l.receipt)
	return past
}

// check stops the writers, and looks for every acknowledged write and finding in a server's store.
func (l *load) check(server *e2e.Server) {
	t := l.t
	t.Helper()
	l.stop()
	db := dbtest.Open(t, server.Store)
	var stored []struct {
		Key    string
		Number int64
		Value  []byte
	}
	err := db.Read(t.Context()).Raw(`SELECT key, number, value FROM entries JOIN versions ON entry_id = entries.id
		WHERE entity_path = 'load' AND remedy = '' AND agent_id <> 'security-remediation'`).Scan(&stored).Error
	if err != nil {
		t.Fatal(err)
	}
	var findings []int64
	if err := db.Read(t.Context()).Table("findings").Order("id").Pluck("id", &findings).Error; err != nil {
		t.Fatal(err)
	}
	found, secrets := map[string]loadReceipt{}, int64(0)
	for _, v := range stored {
		mark, rest, _ := strings.Cut(strings.Trim(string(v.Value), `"`), " Push with ")
		if _, twice := found[mark]; twice {
			t.Errorf("%q is stored twice", mark)
		}
		if found[mark] = (loadReceipt{key: v.Key, version: v.Number}); rest != "" {
			secrets++
		}
		if rest != "" && !strings.HasPrefix(rest, "[REDACTED:") {
			t.Errorf("%q is stored unscanned", mark)
		}
	}
	for mark, want := range l.receipt {
		_, raised := slices.BinarySearch(findings, want.finding)
		if got := found[mark]; got.key != want.key || got.version != want.version || want.finding != 0 && !raised {
			t.Fatalf("%q was acknowledged as %+v; stored as %+v, its finding present: %v", mark, want, got, raised)
		}
	}
	wantRows(t, db, secrets, "findings WHERE entity_path = 'load' AND type = 'github_token'")
	checkConsistent(t, db)
	client := server.Key("checker", loadScopes)
	client.Get("/api/v1/entries?entity_path=load").Want(http.StatusOK, fmt.Sprintf(`"total":%d`, countRows(t, db, "entries WHERE entity_path = 'load' AND current_version_id > 0")))
	checkAuditLog(t, client)
}

func countRows(t *testing.T, db *database.DB, from string) (rows int64) {
	t.Helper()
	if err := db.Read(t.Context()).Raw("SELECT count(*) FROM " + from).Row().Scan(&rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func wantRows(t *testing.T, db *database.DB, want int64, from string) {
	t.Helper()
	if got := countRows(t, db, from); got != want {
		t.Errorf("%d rows, want %d, of %s", got, want, from)
	}
}

// checkConsistent looks for what half of a transaction would leave.
func checkConsistent(t *testing.T, db *database.DB) {
	t.Helper()
	for _, none := range []string{
		"entries WHERE latest_number <> (SELECT count(*) FROM versions WHERE entry_id = entries.id)",
		"entries WHERE latest_number <> (SELECT max(number) FROM versions WHERE entry_id = entries.id)",
		"entries WHERE current_version_id > 0 AND NOT EXISTS (SELECT 1 FROM versions WHERE id = current_version_id)",
		"versions WHERE NOT EXISTS (SELECT 1 FROM entries WHERE id = entry_id)",
		"findings WHERE NOT EXISTS (SELECT 1 FROM entries WHERE id = entry_id)",
		"tenants WHERE (SELECT count(*) FROM findings) <> (SELECT coalesce(sum(total), 0) FROM finding_tallies WHERE facet = 'kind')",
	} {
		wantRows(t, db, 0, none)
	}
}

func checkAuditLog(t *testing.T, client *e2e.Client) {
	t.Helper()
	checkSigned(t, client, client.Get(loadSecurity+"/audit/export").Want(http.StatusOK).Body)
}

// checkSigned verifies a receipt or an export under the key that a server has now.
func checkSigned(t *testing.T, client *e2e.Client, document string) {
	t.Helper()
	key := client.Get("/api/v1/signing-key").Want(http.StatusOK)
	if result := e2e.Run(t, "", "verify", saveFile(t, document), "--public-key", saveFile(t, key.Body)); result.Status != 0 {
		t.Errorf("%.200s does not verify: %+v", document, result)
	}
}

func deleteWithReceipt(client *e2e.Client) string {
	client.Post("/api/v1/memory/remember", `{"text":"The gate code changes on Friday.","source_id":"gate"}`).Want(http.StatusOK)
	return client.Post("/api/v1/memory/delete", `{"source_id":"gate","idempotency_key":"forget"}`).Want(http.StatusOK).JSON("receipt").Raw
}

// saveNotes writes records to import. Every tenth names a pallet, and every hundredth holds a secret.
func saveNotes(t *testing.T, count int) string {
	t.Helper()
	var lines []byte
	secrets := fake.New(1)
	for n := range count {
		text := "Another crate came in"
		if n%10 == 0 {
			text += " on a pallet"
		}
		if n%100 == 0 {
			text += " with " + secrets.Value("github_token")
		}
		line, _ := json.Marshal(map[string]string{"id": fmt.Sprint("note-", n), "text": text})
		lines = append(append(lines, line...), '\n')
	}
	path := filepath.Join(t.TempDir(), "notes.jsonl")
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// runOn runs a command on a store that needs no server, and wants an exit status and a text from it.
func runOn(t *testing.T, store database.Config, status int, text string, args ...string) string {
	t.Helper()
	result := e2e.Run(t, "", append(args, e2e.StoreFlags(store)...)...)
	if result.Status != status || !strings.Contains(result.Out+result.Err, text) {
		t.Fatalf("mnemowatch %s: %+v; want status %d and %q", strings.Join(args, " "), result, status, text)
	}
	return strings.TrimSpace(result.Out)
}

// killWhen runs a command on a store, and kills it once a condition holds.
func killWhen(t *testing.T, store database.Config, holds func() bool, args ...string) {
	t.Helper()
	command := e2e.Command(t, append(args, e2e.StoreFlags(store)...)...)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}()
	for deadline := time.Now().Add(e2e.Patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("mnemowatch %s never got that far", args[0])
		}
	}
}

func execute(t *testing.T, db *database.DB, statement string, args ...any) {
	t.Helper()
	if err := db.Write(t.Context(), func(tx *database.Tx) error { return tx.Exec(statement, args...).Error }); err != nil {
		t.Fatal(err)
	}
}

// hurryRescue spares a test the 20 seconds that tell a dead server's jobs from slow ones.
func hurryRescue(t *testing.T, db *database.DB) {
	execute(t, db, "UPDATE river_job SET attempted_at = '2020-01-01 00:00:00' WHERE state = 'running'")
}
