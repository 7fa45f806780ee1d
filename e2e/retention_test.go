package e2e_test

import (
	"net/http"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func TestRetentionForgetsOnlyWhatItIsToldTo(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		client, db := server.Key("bot", loadScopes), dbtest.Open(t, server.Store)
		writeLeakToForward(client, "leak")
		client.Post("/api/v1/entries", `{"entity_path":"yard","key":"k","value":"crates"}`).Want(http.StatusOK)
		readAll := func(agent string) {
			for _, path := range []string{"/yard/k", "/billing/deploy/leak", "?entity_path=yard", "?entity_path=billing/deploy"} {
				client.With("X-AMFS-Agent-Id", agent).Get("/api/v1/entries" + path).Want(http.StatusOK)
			}
		}
		readAll("old")
		checkJobsRun(t, client)
		checkJobsRun(t, client)
		for _, aged := range []string{"reads SET last_at = 1", "list_reads SET read_at = 1", "scans SET finished_at = 1"} {
			execute(t, db, "UPDATE "+aged)
		}
		readAll("recent")
		sweep := func(flags ...string) {
			server.Stop()
			execute(t, db, "DELETE FROM river_job")
			server = e2e.Start(t, server.Store, flags...)
			e2e.Eventually(t, "the sweep", func() bool {
				return countRows(t, db, "river_job WHERE kind = 'retention.sweep' AND state = 'completed'") > 0
			})
		}

		sweep()
		wantRows(t, db, 1, "scans")
		wantRows(t, db, 1, "scans WHERE id = 2")
		for _, table := range []string{"reads", "list_reads"} {
			wantRows(t, db, 4, table)
		}
		sweep("--keep-reads-days", "30")
		for _, table := range []string{"reads", "list_reads"} {
			wantRows(t, db, 2, table+" WHERE agent_id = 'recent'")
			wantRows(t, db, 1, table+" WHERE agent_id = 'old'")
		}
		wantRows(t, db, 1, "reads JOIN findings USING (entry_id) WHERE reads.agent_id = 'old'")
		runOn(t, server.Store, 2, "--keep-reads-days", "serve", "--keep-reads-days=-1")
	})
}
