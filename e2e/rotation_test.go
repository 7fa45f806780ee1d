package e2e_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/keys"
)

func TestRotationKeepsSecretsAndSignatures(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		client, old := server.Key("bot", loadScopes), readWhole(t, server.Store.Dir, keys.FileName)
		secret, receipt := writeLeakToForward(client, "notes"), deleteWithReceipt(client)
		runOn(t, server.Store, 0, "Earlier backups need the old key", "store", "rotate-key")
		client.Get("/api/v1/entries/billing/deploy/notes").Want(http.StatusOK, "REDACTED")

		client = e2e.Start(t, server.Store).WithKey(client.Key)
		checkSigned(t, client, receipt)
		client.Do(http.MethodPatch, loadSecurity+"/findings/1", `{"status":"false_positive","note":"a test value"}`).Want(http.StatusOK)
		client.Get("/api/v1/entries/billing/deploy/notes").Want(http.StatusOK, secret)
		client.Get(loadSecurity+"/audit").Want(http.StatusOK, "store.rotate_key")
		checkAuditLog(t, client)

		retired, _ := filepath.Glob(filepath.Join(server.Store.Dir, keys.FileName+".until-*"))
		if len(retired) != 1 || readWhole(t, retired[0]) != old {
			t.Errorf("the old key was not kept: %v", retired)
		}
		giveInstanceKey(t, server.Store, old)
		runOn(t, server.Store, 1, "not this store's", "key", "list")
	})
}

func TestRotationOfAKeyInTheEnvironment(t *testing.T) {
	store, old, next := dbtest.SQLite(t), strings.Repeat("1", 64), strings.Repeat("2", 64)
	for _, step := range []struct{ key, stdin, command, want string }{
		{old, "", "key create bot --scopes security", "mwk_"},
		{old, "short", "store rotate-key", "64 hex digits"},
		{old, old, "store rotate-key", "the one in use"},
		{next, next, "store rotate-key", "not this store's"},
		{old, "\ufeff" + next + "\r\n", "store rotate-key", "Rotated"},
		{old, "", "key list", "not this store's"},
		{next, "", "key list", "bot"},
	} {
		command := e2e.Command(t, append(strings.Fields(step.command), e2e.StoreFlags(store)...)...)
		command.Env, command.Stdin = append(command.Env, keys.Variable+"="+step.key), strings.NewReader(step.stdin)
		if printed, _ := command.CombinedOutput(); !strings.Contains(string(printed), step.want) {
			t.Fatalf("%s printed %s, want %q", step.command, printed, step.want)
		}
	}
}

func TestRotationCutOffAtAnyStepLeavesAStoreThatOpens(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		runOn(t, store, 0, "", "key", "create", "bot", "--scopes", "security")
		db, first := dbtest.Open(t, store), readWhole(t, store.Dir, keys.FileName)
		// The last step fails, as if the power went after the file was replaced.
		execute(t, db, "ALTER TABLE audit_events RENAME TO away")
		runOn(t, store, 1, "still opens the store", "store", "rotate-key")
		execute(t, db, "ALTER TABLE away RENAME TO audit_events")
		runOn(t, store, 0, "bot", "key", "list")
		// Or before it was.
		giveInstanceKey(t, store, first)
		runOn(t, store, 0, "bot", "key", "list")

		killWhen(t, store, func() bool { return readWhole(t, store.Dir, keys.FileName) != first }, "store", "rotate-key")
		runOn(t, store, 0, "Rotated", "store", "rotate-key")
		runOn(t, store, 0, "bot", "key", "list")
		wantRows(t, db, 1, "wrapped_keys")
	})
}
