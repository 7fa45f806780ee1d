package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
)

const (
	deletionScopes = "memory:read,memory:write,memory:delete,receipt:read"
	deletionsAPI   = "/api/v1/pro/security/deletions"
)

func deletionLeavesNoBytes(t *testing.T, server *e2e.Server, text string) {
	t.Helper()
	if server.Store.URL != "" {
		return
	}
	files, err := filepath.Glob(filepath.Join(server.Store.Dir, "*"))
	if err != nil || len(files) == 0 {
		t.Fatal("no data files", err)
	}
	for _, file := range files {
		if content, err := os.ReadFile(file); err != nil || bytes.Contains(content, []byte(text)) {
			t.Errorf("%s holds %q (%v)", filepath.Base(file), text, err)
		}
	}
}

func TestADeletionIsProvedOffline(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		agent, dir := server.Key("bot", deletionScopes), t.TempDir()
		const remember, forget = `{"text":"Ana is allergic to zanzibrol.","source_id":"chat-7"}`, `{"source_id":"chat-7","idempotency_key":"forget"}`
		agent.Post("/api/v1/memory/remember", remember).Want(200)
		deleted := agent.Post("/api/v1/memory/delete", forget).Want(200, `"status":"deleted"`, `"versions":1`, `"result":"clean"`)
		deletionLeavesNoBytes(t, server, "zanzibrol")
		agent.Post("/api/v1/memory/delete", forget).Want(200, deleted.Body)
		agent.Post("/api/v1/memory/remember", remember).Want(409, "SOURCE_ID_PURGED")
		receipt := agent.Get("/api/v1/receipts/"+deleted.JSON("receipt.id").String()).Want(200, deleted.JSON("receipt.signature").Raw).Body

		save := func(name, content string) string {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			return filepath.Join(dir, name)
		}
		key := save("key.pem", agent.Get("/api/v1/signing-key").Want(200).Body)
		for content, valid := range map[string]bool{receipt: true, deleted.Body: true, strings.Replace(receipt, "chat-7", "chat-8", 1): false} {
			if result := e2e.Run(t, "", "verify", save("receipt.json", content), "--public-key", key); strings.HasPrefix(result.Out, "Valid") != valid {
				t.Errorf("verify gives %+v for %s", result, content)
			}
		}

		agent.Post("/api/v1/memory/clear", `{}`).Want(422, "idempotency_key")
		cleared := agent.Post("/api/v1/memory/clear", `{"idempotency_key":"all"}`).Want(200, `"kind":"namespace"`)
		agent.Post("/api/v1/memory/remember", remember).Want(200)
		agent.Post("/api/v1/memory/clear", `{"idempotency_key":"all"}`).Want(200, cleared.Body)

		const target = `{"kind":"source","namespace":"default","source_id":"chat-7"}`
		analyst := server.User("analyst@example.com", "security")
		server.Key("watcher", "security").Post(deletionsAPI, target).Want(403, "memory:delete")
		analyst.Post(deletionsAPI+"/preview", target).Want(200, `"versions":1`)
		id := analyst.Post(deletionsAPI, target).Want(200, `"requested_by":"analyst@example.com"`).JSON("receipt_id").String()
		analyst.Get(deletionsAPI+"/"+id).Want(200, `"generation":2`)
		analyst.Get(deletionsAPI).Want(200, id, deleted.JSON("receipt_id").String())
		server.Key("stranger", deletionScopes, "--tenant", "other").Get("/api/v1/receipts/" + id).Want(404)
	})
}

func TestADeletionCutOffByACrashFinishesOnRestart(t *testing.T) {
	t.Parallel()
	store := dbtest.SQLite(t)
	server := e2e.Start(t, store)
	agent, watcher := server.Key("bot", deletionScopes), server.Key("watcher", "security")
	for i := range 20 {
		agent.Post("/api/v1/entries", fmt.Sprintf(`{"entity_path":"p","key":"k%d","value":"zanzibrol","source_id":"s"}`, i)).Want(200)
	}
	// A reader of the store as it was holds the deletion back, so the crash is sure to come first.
	reader, err := dbtest.Open(t, store).Read(t.Context()).Raw("SELECT id FROM versions").Rows()
	if err != nil || !reader.Next() {
		t.Fatal(err, reader.Err())
	}
	go func() { _, _ = agent.Try("POST", "/api/v1/memory/delete", `{"source_id":"s"}`) }()
	e2e.Eventually(t, "the deletion to begin", func() bool { return watcher.Get(deletionsAPI).JSON("deletions.#").Int() == 1 })
	receipt := "/api/v1/receipts/" + watcher.Get(deletionsAPI).JSON("deletions.0.receipt_id").String()
	agent.Get(receipt).Want(202, "pending")
	server.Kill()
	_ = reader.Close()

	agent = e2e.Start(t, store).WithKey(agent.Key)
	agent.Get("/api/v1/entries").Want(200, `"total":0`)
	e2e.Eventually(t, "the receipt", func() bool { return agent.Get(receipt).Status == 200 })
	agent.Get(receipt).Want(200, `"versions":20`)
	deletionLeavesNoBytes(t, server, "zanzibrol")
}

func TestAnAnalystDeletesInTheBrowser(t *testing.T) {
	t.Parallel()
	server := e2e.Start(t, dbtest.SQLite(t))
	agent := server.Key("bot", deletionScopes)
	triageSeed(agent)
	server.User("analyst@example.com", "security")
	b := browser.Open(t, server.URL)
	b.SignIn("analyst@example.com", e2e.Password)
	click := func(words string) { b.Loads(func() { b.ClickText(words) }) }

	b.Visit("/security/deletions/new?entry=1")
	b.Fill("[name=confirmation]", "yes")
	click("Delete for good")
	b.See("Nothing was deleted")
	agent.Get("/api/v1/entries/shop/deploy").Want(200, "Clone with")
	b.Fill("[name=confirmation]", "delete entry")
	click("Delete for good")
	b.See("Download receipt")
	b.Inspect("deletion-receipt")
	agent.Get("/api/v1/entries/shop/deploy").Want(200, "not_found")
	deletionLeavesNoBytes(t, server, "Clone with")

	b.Visit("/security/deletions/new")
	b.Fill("[name=source_id]", "missing")
	click("Preview")
	b.See("No such source.")
	b.Inspect("deletion-new")
	b.Eval(`(s => { s.value = "namespace"; s.dispatchEvent(new Event("change", {bubbles: true})) })(document.querySelector("[name=kind]"))`)
	click("Preview")
	b.Inspect("deletion-clear")
	b.Fill("[name=confirmation]", "clear default")
	click("Delete for good")
	agent.Get("/api/v1/entries").Want(200, `"total":0`)
	b.Visit("/security/deletions")
	b.See("Namespace default")
	b.Inspect("deletions")
}
