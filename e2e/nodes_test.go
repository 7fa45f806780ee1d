package e2e_test

import (
	"net/http"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

// startNodes starts three servers at once on an empty Postgres database.
func startNodes(t *testing.T) []*e2e.Server {
	store := dbtest.Postgres(t)
	nodes := []*e2e.Server{e2e.Launch(t, store), e2e.Launch(t, store), e2e.Launch(t, store)}
	for _, node := range nodes {
		node.Ready()
	}
	return nodes
}

func TestNodesShareARescanAndOutliveEachOther(t *testing.T) {
	// One scan worker a node, whatever the machine, and four parts to share.
	t.Setenv("GOMAXPROCS", "2")
	const notes = 12_500
	nodes := startNodes(t)
	db := dbtest.Open(t, nodes[0].Store)
	nodes[0].Must("", "import", saveNotes(t, notes))
	analyst := nodes[0].Key("analyst", "security")

	// No part can record its progress, so each node is caught in the middle of one.
	execute(t, db, "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END'")
	execute(t, db, "CREATE TRIGGER hold BEFORE UPDATE ON scan_parts EXECUTE FUNCTION hold()")
	hold, err := db.Writer.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = hold.Rollback() }()
	if _, err := hold.Exec("SELECT pg_advisory_xact_lock(1)"); err != nil {
		t.Fatal(err)
	}
	analyst.Post(loadSecurity+"/rules", palletRule).Want(http.StatusCreated)
	e2e.Eventually(t, "each node to take a part", func() bool {
		return countRows(t, db, "(SELECT DISTINCT attempted_by FROM river_job WHERE kind = 'scan_part' AND state = 'running') nodes") == 3
	})
	nodes[0].Kill()
	_ = hold.Rollback()
	awaitPalletScan(t, db, notes)
}

func TestNodesSeeEachOthersChangesAtOnce(t *testing.T) {
	nodes := startNodes(t)
	team, agent := nodes[0].Key("team", loadScopes), nodes[0].Key("agent", loadScopes)
	analyst := nodes[0].User("analyst@example.com", "security")
	const pallet = `{"entity_path":"yard","key":"k","value":"one pallet"}`
	onEach := func(client *e2e.Client, try func(*e2e.Client)) {
		for _, node := range nodes {
			there := *client
			there.URL = node.URL
			try(&there)
		}
	}

	onEach(agent, func(c *e2e.Client) { c.Post("/api/v1/entries", pallet).Want(http.StatusOK) })
	const question = `{"question":"one pallet"}`
	onEach(agent, func(c *e2e.Client) {
		c.Post("/api/v1/memory/recall", question).Want(http.StatusOK, `"text":"one pallet"`)
	})
	team.Post("/api/v1/memory/clear", `{"idempotency_key":"1"}`).Want(http.StatusOK)
	onEach(agent, func(c *e2e.Client) {
		c.Get("/api/v1/entries/yard/k").Want(http.StatusOK, "not_found")
		c.Post("/api/v1/memory/recall", question).Want(http.StatusOK, `"evidence":[]`)
	})

	team.Post(loadSecurity+"/rules", `{"name":"no pallets","kind":"keyword","keywords":["pallet"],"action":"block"}`).Want(http.StatusCreated)
	onEach(agent, func(c *e2e.Client) {
		c.Post("/api/v1/entries", pallet).Want(http.StatusUnprocessableEntity, "BLOCKED_BY_POLICY")
	})

	onEach(analyst, func(c *e2e.Client) { c.Get("/security/findings?lane=confirmed").Want(http.StatusOK) })
	nodes[0].Must("", "user", "set-role", "analyst@example.com", "member")
	onEach(analyst, func(c *e2e.Client) { c.Get("/security/findings").Want(http.StatusForbidden) })

	nodes[0].Must("", "key", "revoke", "agent")
	onEach(agent, func(c *e2e.Client) { c.Get("/api/v1/entries").Want(http.StatusUnauthorized) })
}
