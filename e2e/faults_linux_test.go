package e2e_test

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func TestFaultSQLiteDiskFills(t *testing.T) {
	server, agents := e2e.Start(t, dbtest.SQLite(t), "--log-level", "error"), newLoad(t, 6)
	client := server.Key("bot", loadScopes)
	var room unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &room); err != nil {
		t.Fatal(err)
	}
	limitFiles := func(bytes uint64) {
		if err := unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: room.Max}, nil); err != nil {
			t.Fatal(err)
		}
	}
	agents.start(server.WithKey(client.Key), 8, 500)
	agents.await(&agents.acknowledged, 20)
	// The log then ends in the middle of a page.
	limitFiles(3<<20 + 1234)
	agents.await(&agents.refused, 20)
	limitFiles(0)
	client.Post("/api/v1/entries", `{"entity_path":"p","key":"k","value":1}`).Want(http.StatusServiceUnavailable, "STORE_FULL")
	client.Get(loadSecurity + "/findings").Want(http.StatusOK)

	limitFiles(room.Cur)
	agents.await(&agents.acknowledged, 40)
	agents.stop()
	checkJobsRun(t, client)
	server.Kill()
	server = e2e.Start(t, server.Store)
	agents.check(server)
	wantRows(t, dbtest.Open(t, server.Store), 0, "pragma_integrity_check WHERE integrity_check <> 'ok'")
}
