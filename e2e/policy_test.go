package e2e_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
)

const policyAPI = "/api/v1/pro/security"

func policyWrite(agent *e2e.Client, path, key, value string) *e2e.Response {
	return agent.Post("/api/v1/entries", map[string]string{"entity_path": path, "key": key, "value": value})
}

func TestRulesThroughTheAPI(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		agent, analyst := server.Key("bot", "memory:read,memory:write"), server.Key("soc", "security")
		token := fake.New(1).Value("github_token")
		policyWrite(agent, "crm/acme", "plan", "Project Falcon ships in May, deploy with "+token).Want(200)
		policyWrite(agent, "hr/notes", "plan", "Falcon is hiring").Want(200)

		preview := analyst.Post(policyAPI+"/rules/preview", `{"kind":"keyword","keywords":["FALCON"],"scope":"crm/**"}`).Want(200, "Falcon ships")
		if preview.JSON("matches").Int() != 1 || strings.Contains(preview.Body, token[8:]) {
			t.Errorf("preview: %s", preview.Body)
		}
		analyst.Post(policyAPI+"/rules/preview", `{"kind":"regex","pattern":"`+token[:12]+`"}`).Want(200, `"matches":0`)
		analyst.Post(policyAPI+"/rules/preview", `{"kind":"condition","conditions":[{"field":"confidence","op":"gte","value":0.5},{"field":"shared","op":"eq","value":true},{"field":"key","op":"eq","value":"plan"}]}`).Want(200, `"matches":2`)
		for body, field := range map[string]string{
			`{"name":"a","kind":"regex","pattern":"("}`:                                                     "pattern",
			`{"name":"a","kind":"keyword","keywords":["` + token + `"]}`:                                    "keywords",
			`{"name":"a","kind":"entropy","min_entropy":4,"severity":"x"}`:                                  "severity",
			`{"name":"a","kind":"condition","conditions":[{"field":"confidence","op":"lt","value":"low"}]}`: "conditions[0].value",
		} {
			analyst.Post(policyAPI+"/rules", body).Want(422, field)
		}

		const definition = `{"name":"Codenames","kind":"keyword","keywords":["falcon"],"severity":"high","scope":"crm/**","action":"block"}`
		rule := policyAPI + "/rules/" + analyst.Post(policyAPI+"/rules", definition).Want(201).JSON("id").String()
		analyst.Post(policyAPI+"/rules", definition).Want(409, "name")
		policyWrite(agent, "crm/acme", "next", "falcon again").Want(422, "BLOCKED_BY_POLICY")
		open := func(want int64) func() bool {
			return func() bool {
				return analyst.Get(policyAPI+"/findings?category=policy&status=open").JSON(`findings.#(key=="plan")#|#`).Int() == want
			}
		}
		e2e.Eventually(t, "the existing entry has a finding", open(1))
		analyst.Do(http.MethodPatch, rule, `{"action":"mask"}`).Want(200, `"severity":"high"`)
		agent.Get("/api/v1/entries/crm/acme/plan").Want(200, "Project [REDACTED")

		stranger := server.Key("soc", "security", "--tenant", "other")
		stranger.Do(http.MethodPatch, rule, `{"enabled":false}`).Want(404)
		stranger.Do(http.MethodDelete, rule, nil).Want(404)
		stranger.Post(policyAPI+"/rules/preview", definition).Want(200, `"matches":0`)
		file := analyst.Get(policyAPI + "/rules/export").Want(200).Body
		stranger.Post(policyAPI+"/rules/import", file+"  - name: Broken\n    kind: regex\n").Want(422, "rule 2", "pattern")
		stranger.Post(policyAPI+"/rules/import", file).Want(200, `"added":1`)
		stranger.Post(policyAPI+"/rules/import", file).Want(200, `"replaced":1`)
		stranger.Get(policyAPI+"/rules/export").Want(200, file)

		analyst.Do(http.MethodDelete, rule, nil).Want(204)
		e2e.Eventually(t, "the finding resolves", open(0))
		agent.Get(policyAPI + "/rules").Want(403)
	})
}

func TestAllowlistAndSettingsThroughTheAPI(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		agent, analyst, admin := server.Key("bot", "memory:read,memory:write"), server.Key("soc", "security"), server.User("admin@example.com", "admin")
		token := fake.New(2).Value("github_token")
		policyWrite(agent, "fixtures/ci", "token", "Test with "+token).Want(200)
		open := func(want int64) func() bool {
			return func() bool { return analyst.Get(policyAPI+"/findings?status=open").JSON("total").Int() == want }
		}

		analyst.Post(policyAPI+"/allowlist/preview", `{"glob":"fixtures/**"}`).Want(200, `"matches":1`)
		analyst.Post(policyAPI+"/allowlist/preview", `{"glob":"fixtures/**","categories":["pii"]}`).Want(200, `"matches":0`)
		analyst.Post(policyAPI+"/allowlist", `{"glob":"fixtures/**"}`).Want(422, "reason")
		analyst.Post(policyAPI+"/allowlist", `{"glob":"a/[","reason":"r"}`).Want(422, "glob")
		analyst.Post(policyAPI+"/allowlist", `{"glob":"a","reason":"r","expires_at":"soon"}`).Want(422, "expires_at")
		made := analyst.Post(policyAPI+"/allowlist", `{"glob":"fixtures/**","reason":"We test with `+token+`"}`).Want(201, "[REDACTED")
		entry := policyAPI + "/allowlist/" + made.JSON("id").String()
		e2e.Eventually(t, "the finding resolves", open(0))
		agent.Get("/api/v1/entries/fixtures/ci/token").Want(200, "[REDACTED")
		analyst.Do(http.MethodPatch, entry, `{"unmask":true}`).Want(200)
		agent.Get("/api/v1/entries/fixtures/ci/token").Want(200, token)
		analyst.Do(http.MethodPatch, entry, `{"expires_at":"2020-01-01"}`).Want(200)
		agent.Get("/api/v1/entries/fixtures/ci/token").Want(200, "[REDACTED")
		policyWrite(agent, "fixtures/ci", "again", "Test with "+token).Want(200, "github_token")
		analyst.Do(http.MethodDelete, entry, nil).Want(204)

		const change = `{"on_write":{"secret":{"action":"block"}},"thresholds":{"spread_readers":2}}`
		analyst.Do(http.MethodPatch, policyAPI+"/settings", change).Want(403)
		admin.Do(http.MethodPatch, policyAPI+"/settings", `{"on_write":{"injection":{"action":"mask"}}}`).Want(422, "on_write.injection")
		admin.Do(http.MethodPatch, policyAPI+"/settings", `{"thresholds":{"low_confidence":4}}`).Want(422, "low_confidence")
		admin.Do(http.MethodPatch, policyAPI+"/settings", change).Want(200)
		analyst.Get(policyAPI+"/settings").Want(200, `"spread_readers":2`, `"low_confidence":0.4`, `"liveness":false`, `"injection":{"action":"quarantine"`)
		policyWrite(agent, "ops", "token", "Use "+token).Want(422, "BLOCKED_BY_POLICY")
		untouched := url.Values{"kind": {"keyword"}, "keywords": {""}, "min_entropy": {"4.5"}}
		admin.Form("/security/rules/preview", untouched).Want(200, "Say what to look for")
		admin.Get("/security/audit").Want(200, "settings")
		server.User("analyst@example.com", "security").Form("/security/settings", url.Values{"liveness": {"true"}}).Want(403)
	})
}

func TestPolicyPagesInTheBrowser(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	b := browser.Open(t, server.URL)
	agent := server.Key("bot", "memory:read,memory:write")
	server.User("admin@example.com", "admin")
	policyWrite(agent, "crm/acme", "plan", "Project Falcon ships in May. Ask mira@acme.example for the <b>deck</b>.").Want(200)
	policyWrite(agent, "crm/globex", "call", "They asked about falcon pricing on the renewal call").Want(200)
	policyWrite(agent, "fixtures/ci", "token", "Test with "+fake.New(3).Value("github_token")).Want(200)
	b.SignIn("admin@example.com", e2e.Password)

	b.Visit("/security/rules")
	b.Inspect("rules-empty")
	b.Loads(func() { b.ClickText("New rule") })
	b.Fill("[name=kind]", "regex")
	b.Fill("[name=pattern]", "(falcon")
	b.See("Missing closing )")
	b.Fill("[name=pattern]", "(?i)falcon")
	b.See("2 entries match")
	b.Until(`document.querySelector("#problem-pattern").textContent === ""`)
	b.Fill("[name=name]", "Codenames")
	b.Click("[value=quarantine]")
	b.Inspect("rule-editor")
	b.Loads(func() { b.ClickText("Save rule") })
	b.See("Quarantine 2 existing entries?")
	b.Inspect("rule-confirm")
	agent.Get("/api/v1/entries/crm/acme/plan").Want(200, "Falcon")
	b.Loads(func() { b.ClickText("Save and quarantine") })
	e2e.Eventually(t, "agents lose the entry", func() bool { return !strings.Contains(agent.Get("/api/v1/entries/crm/acme/plan").Body, "Falcon") })

	b.Visit("/security/rules/new")
	b.Fill("[name=name]", "Fixture writers")
	b.Fill("[name=kind]", "condition")
	b.Fill("#condition-value-0", "low")
	b.See("Confidence is a number from 0 to 1")
	b.Fill("#condition-value-0", "0.5")
	b.See("0 entries match")
	b.Fill("[name=op]", "gte")
	b.ClickText("Add condition")
	b.Fill("#condition-field-1", "entity_path")
	b.Until(`document.querySelectorAll("[name=op]")[1].value === "eq"`)
	b.Fill("#condition-value-1", "fixtures/ci")
	b.See("1 entry matches")
	b.Inspect("rule-conditions")
	b.Loads(func() { b.ClickText("Save rule") })

	file := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(file, []byte("rules:\n  - {name: Tests, kind: keyword, keywords: [test with], action: quarantine}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Click("[data-dialog=import]")
	b.Upload("[name=file]", file)
	b.Loads(func() { b.ClickText("Import rules") })
	b.See("Quarantine 1 existing entry?")
	b.Loads(func() { b.ClickText("Save and quarantine") })
	b.See("1 added, 0 replaced")
	b.Inspect("rules")

	b.Visit("/security/allowlist/new")
	b.Fill("[name=glob]", "fixtures/**")
	b.Fill("[name=reason]", "Keys made for the test suite")
	b.Click("[value=secret]")
	b.See("1 open finding would resolve")
	b.Inspect("allowlist-editor")
	b.Loads(func() { b.ClickText("Save entry") })
	b.See("fixtures/**")
	b.Inspect("allowlist")

	b.Visit("/security/settings")
	b.See("api.github.com")
	b.Inspect("settings")
	b.Fill(`[name="thresholds.inflation_to"]`, "0.2")
	b.Fill(`[name="on_write.pii"]`, "block")
	b.Loads(func() { b.ClickText("Save settings") })
	b.See("above where the inflation starts")
	b.Fill(`[name="thresholds.inflation_to"]`, "0,95")
	b.Loads(func() { b.ClickText("Save settings") })
	b.See("Settings saved")
	server.Key("soc", "security").Get(policyAPI+"/settings").Want(200, `"inflation_to":0.95`, `"pii":{"action":"block"`)
}
