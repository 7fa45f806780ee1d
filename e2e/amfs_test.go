package e2e_test

import (
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func TestAMFSClientsWriteAndRead(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		agent := server.Key("bot", "memory:read,memory:write")
		const value = `{"big":123456789012345678901234567890,"tiny":1e-400,"nul":"a\u0000b","html":"<b>&","lone":"\ud800"}`
		agent.Post("/api/v1/entries", `{"entity_path":"shop/checkout","key":"retry/limit","value":`+value+`,"agent_id":"a","confidence":0.7,
			"memory_type":"hunch","pattern_refs":["retries"],"session_id":null,"include_scope":true}`).
			Want(200, `"value":`+value, `"memory_type":"fact"`, `"type":"nul_byte"`, `"pattern_refs":["retries"]`)
		for _, path := range []string{"/entries/shop/checkout/retry/limit", "/entries/shop%2Fcheckout/retry%2Flimit", "/entry?entity_path=shop/checkout&key=retry/limit"} {
			agent.Get("/api/v1"+path).Want(200, `"value":`+value)
		}
		agent.Get("/api/v1/entries/shop/missing").Want(200, `{"status":"not_found","entity_path":"shop","key":"missing"}`)

		owner := agent.With("X-AMFS-Agent-Id", "owner")
		owner.Post("/api/v1/entries", `{"entity_path":"shop","key":"private","value":"mine","shared":false}`).Want(200, `"agent_id":"owner"`, `"security":{"action":"none","findings":[]}`)
		owner.Post("/api/v1/entries", `{"entity_path":"shop","key":"private","value":"still mine","shared":false}`).Want(200, `"version":2`)
		owner.Get("/api/v1/history/shop/private?since=2001-01-01").Want(200, `"version_count":2`)
		owner.Get("/api/v1/entries?include_superseded=true&limit=1").Want(200, `"total":3`)
		agent.Get("/api/v1/history/shop/private").Want(200, `"versions":[]`)
		agent.Get("/api/v1/entries?sort=recall_count&fields=meta").Want(200, `"total":1`, `"recall_count":3`, `"value":null`)
		agent.Get("/api/v1/stats").Want(200, `"total_entries":1`, `"agents":{"a":1}`, `"confidence_avg":0.7`)
		owner.Get("/api/v1/briefing?entity_path=shop").Want(200, `"total":2`, `"digests":[{"digest_type":"entity","scope":"shop",`)
		for search, want := range map[string]int64{
			`{"query":"retry","entity_path":null}`: 1, `{"entity_path":"shop"}`: 0, `{"entity_path":"shop","include_descendants":true}`: 1,
			`{"pattern_ref":"retries"}`: 1, `{"min_confidence":0.8}`: 0, `{"agent_id":"owner"}`: 0, `{"since":"2999-01-01 00:00:00+00:00"}`: 0,
		} {
			if got := agent.Post("/api/v1/search", search).Want(200, "[").JSON("#").Int(); got != want {
				t.Errorf("%s finds %d, want %d", search, got, want)
			}
		}

		agent.Post("/api/v1/entries", `{"entity_path":"p","key":"k","confidence":"high"}`).Want(422, "confidence")
		agent.Post("/api/v1/entries", `{"entity_path":"p","key":"k","value":"`+strings.Repeat("x", 1<<20)+`"}`).Want(413, "max-value-bytes")
		agent.Get("/api/v1/entries?limit=many").Want(422, "limit")
		server.Key("bound", "memory:write", "--agent", "one").Post("/api/v1/entries", `{"entity_path":"p","key":"k","agent_id":"two"}`).Want(403)
		server.Key("stranger", "memory:read", "--tenant", "other").Get("/api/v1/entries").Want(200, `"entries":[]`)
		server.Key("analyst", "security").Post("/api/v1/pro/security/scan", nil).Want(200, `"entries_scanned":2`, `"open":1`)
	})
}

func TestTracesAreNoWayAroundTheGate(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		agent, token := server.Key("bot", "memory:read,memory:write"), fake.New(1).Value("github_token")
		owner := agent.With("X-AMFS-Agent-Id", "owner")
		owner.Post("/api/v1/entries", `{"entity_path":"a/b","key":"k","value":"only mine","shared":false,"confidence":0.6}`).Want(200)
		owner.Post("/api/v1/outcomes", `{"outcome_ref":"run-1","outcome_type":"p1_incident","causal_entry_keys":["a/b/k","no/such"],"task_input":"`+token+`"}`).
			Want(200, `"affected_entries":1`, `"confidence":0.6`, `"outcome_count":1`)
		owner.Post("/api/v1/outcomes", `{"outcome_ref":"run-2","outcome_type":"fine"}`).Want(422, "outcome_type")
		agent.Get("/api/v1/outcomes?entity_path=a/b").Want(200, `"outcome_ref":"run-1"`, `"agent_id":"owner"`)

		trace := `{"id":"t1","custom":1,"task_input":"use ` + token + `","causal_entries":[{"entity_path":"a/b","key":"k","version":1,"value":"only mine"}]}`
		echoed := owner.Post("/api/v1/traces", trace).Want(200, `"custom":1`, "only mine")
		owner.Post("/api/v1/traces", trace).Want(200)
		owner.Get("/api/v1/traces/t1").Want(200, "only mine")
		listed := agent.Get("/api/v1/traces?agent_id=owner").Want(200, `"has_more":false`)
		if listed.JSON("traces.#").Int() != 1 || strings.Contains(listed.Body, "only mine") || strings.Contains(listed.Body+echoed.Body, token) {
			t.Errorf("another agent gets %s", listed.Body)
		}
		agent.Get("/api/v1/traces/t2").Want(404)
	})
}
