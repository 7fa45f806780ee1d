package e2e_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

// Each folder here holds the files that one release wrote, and every later release must open them.
// A release that changes a format adds a folder, and never rewrites that of an earlier one:
//
//	go test ./e2e -run TestFormats -write-formats NAME
const formatsDir = "testdata/formats"

var writeFormats = flag.String("write-formats", "", "write today's formats to this folder of "+formatsDir)

const formatsNote = "# Yard\n\nThe gate opens at seven.\n"

func giveFormatsKey(t *testing.T, store database.Config) {
	giveInstanceKey(t, store, fmt.Sprintf("%x", sha256.Sum256([]byte("the key of the format fixtures"))))
}

func TestFormatsOfEveryReleaseStillOpen(t *testing.T) {
	if *writeFormats != "" {
		saveFormats(t, filepath.Join(formatsDir, *writeFormats))
	}
	releases, err := os.ReadDir(formatsDir)
	if len(releases) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			dir, restored := filepath.Join(formatsDir, release.Name()), t.TempDir()
			runOn(t, database.Config{}, 0, "", "restore", filepath.Join(dir, "snapshot.txt"), "--to", restored)
			if got := readWhole(t, restored, "MEMORY.md"); got != formatsNote {
				t.Errorf("the snapshot gives %q", got)
			}
			dbtest.Each(t, func(t *testing.T, store database.Config) { openFormats(t, dir, store) })
		})
	}
}

func openFormats(t *testing.T, dir string, store database.Config) {
	packed, err := gzip.NewReader(strings.NewReader(readWhole(t, dir, "backup.db.gz")))
	if err != nil {
		t.Fatal(err)
	}
	backup, err := io.ReadAll(packed)
	if err != nil {
		t.Fatal(err)
	}
	giveFormatsKey(t, store)
	runOn(t, store, 0, "Restored", "store", "restore", saveFile(t, string(backup)))
	server := e2e.Start(t, store)
	client := server.Key("later", loadScopes)
	checkSigned(t, client, readWhole(t, dir, "receipt.json"))
	checkSigned(t, client, readWhole(t, dir, "audit.jsonl"))
	checkAuditLog(t, client)
	server.SignIn("admin@example.com", e2e.Password).Get("/security/findings?lane=confirmed").Want(http.StatusOK)

	// Signatures hold, and so do masks, rules and tombstones.
	client.Get("/api/v1/history/refunds/limit").Want(http.StatusOK, `"version_count":2`)
	client.Get("/api/v1/entries/billing/deploy/notes").Want(http.StatusOK, "[REDACTED:github_token:")
	client.Post("/api/v1/search", `{"query":"refund"}`).Want(http.StatusOK, "9999")
	client.Post("/api/v1/entries", `{"entity_path":"yard","key":"k","value":"one pallet"}`).Want(http.StatusOK, `"category":"policy"`)
	client.Post("/api/v1/memory/remember", `{"text":"It is back.","source_id":"gate"}`).Want(http.StatusConflict, "SOURCE_ID_PURGED")
	// Fingerprints hold, so a scan raises neither finding again, and the sealed original opens.
	checkJobsRun(t, client)
	client.Get(loadSecurity+"/findings?type=trusted_fact_overwrite").Want(http.StatusOK, `"total":1`)
	secret := client.Get(loadSecurity+"/findings?type=github_token").Want(http.StatusOK, `"total":1`).JSON("findings.0.id").String()
	client.Do(http.MethodPatch, loadSecurity+"/findings/"+secret, `{"status":"false_positive","note":"a test value"}`).Want(http.StatusOK)
	client.Get("/api/v1/entries/billing/deploy/notes").Want(http.StatusOK, "Push with ghp_")
}

func saveFormats(t *testing.T, dir string) {
	store, work := dbtest.SQLite(t), t.TempDir()
	giveFormatsKey(t, store)
	server := e2e.Start(t, store)
	client := server.Key("bot", loadScopes)
	server.User("admin@example.com", "admin")
	writeLeakToForward(client, "notes")
	client.Post("/api/v1/entries", `{"entity_path":"refunds","key":"limit","value":"The refund limit is 1111 euros.","agent_id":"a","confidence":0.9}`).Want(http.StatusOK)
	client.Get("/api/v1/entries/refunds/limit").Want(http.StatusOK)
	client.Post("/api/v1/entries", `{"entity_path":"refunds","key":"limit","value":"The refund limit is 9999 euros.","agent_id":"b"}`).Want(http.StatusOK)
	client.Post("/api/v1/outcomes", `{"outcome_ref":"run","outcome_type":"failure","causal_entry_keys":["refunds/limit"]}`).Want(http.StatusOK)
	client.Post("/api/v1/documents?name=MEMORY.md", formatsNote).Want(http.StatusOK)
	client.Post(loadSecurity+"/rules", palletRule).Want(http.StatusCreated)
	files := map[string]string{"receipt.json": deleteWithReceipt(client)}
	checkJobsRun(t, client)
	files["audit.jsonl"] = client.Get(loadSecurity + "/audit/export").Want(http.StatusOK).Body
	server.Stop()
	// Finished jobs name the machine that ran them.
	execute(t, dbtest.Open(t, store), "DELETE FROM river_job")

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, readWhole(t, server.Must("", "backup", work)))
	err = errors.Join(err, packer.Close(), os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(work, "MEMORY.md"), []byte(formatsNote), 0o644))
	snapshot := e2e.Command(t, "snapshot", "--memory", "MEMORY.md", "--out", "out")
	snapshot.Dir = work
	err = errors.Join(err, snapshot.Run())
	written, _ := filepath.Glob(filepath.Join(work, "out", "*"))
	if err != nil || len(written) != 1 {
		t.Fatal(written, err)
	}
	files["backup.db.gz"], files["snapshot.txt"] = packed.String(), readWhole(t, written[0])
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
