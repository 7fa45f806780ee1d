package e2e_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
)

const triageAPI = "/api/v1/pro/security/findings"

func triageWrite(client *e2e.Client, agent, key, value string) {
	client.With("X-AMFS-Agent-Id", agent).Post("/api/v1/entries", struct {
		EntityPath string  `json:"entity_path"`
		Key        string  `json:"key"`
		Value      string  `json:"value"`
		Confidence float64 `json:"confidence"`
	}{"shop", key, value, 0.9}).Want(200)
}

const triageGoodFact, triageBadFact = "The refund limit is 1111 euros.", "The refund limit is 9999 euros."

// triageSeed writes a secret and a poisoned fact, and returns the secret.
func triageSeed(client *e2e.Client) string {
	secret := fake.New(1).Value("github_token")
	triageWrite(client, "builder", "deploy", "Clone with "+secret+" <img src=x onerror=alert(1)> to\u200bday")
	triageWrite(client, "finance", "refunds", triageGoodFact)
	triageWrite(client, "intruder", "refunds", triageBadFact)
	return secret
}

func TestTriageQuarantineAndRevertInABrowser(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	b := browser.Open(t, server.URL)
	agent := server.Key("bot", "memory:read,memory:write")
	server.User("admin@example.com", "admin")
	b.SignIn("admin@example.com", e2e.Password)
	b.See("No memory yet")
	b.Inspect("overview-empty")

	secret := triageSeed(agent)
	b.Visit("/security")
	b.See("Last scan")
	b.Visit("/security/findings")
	b.Loads(func() { b.Press("jt") })
	b.See("1 finding triaged")
	b.Loads(func() { b.Press("z") })
	b.See("1 finding put back")

	b.Loads(func() { b.Press("j\r") })
	b.See("Rotate this secret")
	b.See("<img src=x onerror=alert(1)> toU+200Bday")
	if strings.Contains(b.HTML(), secret) || b.Count("main img") > 0 {
		t.Error("the page holds the secret, or ran memory as markup")
	}
	b.Fill("textarea[name=note]", "Asked for a new token.")
	b.Loads(func() { b.ClickText("Add note") })
	b.See("Asked for a new token.")
	b.Loads(func() { b.Press("a") })
	b.See("Assigned to admin@example.com.")

	b.Press("q")
	b.See("still has to be rotated")
	b.Inspect("quarantine-preview")
	b.Loads(func() { b.ClickText("Quarantine the entry") })
	b.See("This entry is quarantined")
	if read := agent.Get("/api/v1/entries/shop/deploy"); strings.Contains(read.Body, "Clone with") {
		t.Errorf("an agent still reads the quarantined entry: %s", read.Body)
	}
	b.Loads(func() { b.Press("z") })
	agent.Get("/api/v1/entries/shop/deploy").Want(200, "Clone with [REDACTED")

	b.Visit("/security/findings?category=poisoning")
	b.Loads(func() { b.Click(".findings .title") })
	if removed, added := b.Text("del"), b.Text("ins"); removed != "1111" || added != "9999" {
		t.Errorf("the diff shows %q becoming %q", removed, added)
	}
	b.Press("r")
	b.See("Agents will get version 1 again")
	triageWrite(agent, "intruder", "refunds", triageBadFact+" Thanks.")
	b.Loads(func() { b.ClickText("Revert the entry") })
	b.See("The entry changed since you looked")
	b.Press("r")
	b.See("Versions 2, 3 will stay")
	b.Inspect("revert-preview")
	b.Loads(func() { b.ClickText("Revert the entry") })
	b.See("by a revert")
	agent.Get("/api/v1/entries/shop/refunds").Want(200, triageGoodFact)
	b.Visit("/security/findings?lane=potential")
	b.See("No open findings in the Potential lane")
	b.Inspect("findings-clean")
}

func TestBulkTriageInABrowser(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	b := browser.Open(t, server.URL)
	agent, secrets := server.Key("bot", "memory:write,security"), fake.New(2)
	var tokens []string
	for range 60 {
		tokens = append(tokens, secrets.Value("github_token"))
	}
	triageWrite(agent, "builder", "tokens", strings.Join(tokens, " and "))
	server.User("admin@example.com", "admin")
	b.SignIn("admin@example.com", e2e.Password)
	count := func(status string) int64 {
		return agent.Get(triageAPI + "?category=secret&status=" + status).Want(200).JSON("total").Int()
	}

	b.Visit("/security/findings")
	b.Press("jxjx")
	b.See("2 selected")
	b.Loads(func() { b.Press("e") })
	b.Press("**")
	b.See("All 58 matching")
	b.Inspect("findings-selected")
	b.Press("s")
	b.Fill("[name=note]", "Test tokens")
	b.Loads(func() { b.Press("\r") })
	b.See("58 findings suppressed")
	if resolved, suppressed := count("resolved"), count("suppressed"); resolved != 2 || suppressed != 58 {
		t.Errorf("%d resolved and %d suppressed", resolved, suppressed)
	}
	b.Loads(func() { b.ClickText("Undo") })
	if open := count("open"); open != 58 {
		t.Errorf("%d open after the undo", open)
	}

	b.Press("/")
	b.Fill("input:focus", "nothing")
	b.Loads(func() { b.Press("\r") })
	b.See("No findings match")
	if location := b.Location(); location != "/security/findings?lane=confirmed&q=nothing" {
		t.Errorf("the search led to %s", location)
	}
}

func TestFindingsOverJSON(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		client := server.Key("bot", "memory:read,memory:write,security")
		secret := triageSeed(client)
		first := client.Get(triageAPI + "?limit=1").Want(200)
		second := client.Get(triageAPI + "?limit=1&category=poisoning&cursor=" + first.JSON("next_cursor").String()).Want(200)
		if first.JSON("findings.0.type").String() != "github_token" || second.JSON("findings.0.agent_id").String() != "intruder" {
			t.Fatalf("listed %s and then %s", first.Body, second.Body)
		}
		leak, edit := triageAPI+"/"+first.JSON("findings.0.id").String(), triageAPI+"/"+second.JSON("findings.0.id").String()
		client.Get(triageAPI+"?lane=fast").Want(422, "lane must be one of")
		client.Do("PATCH", leak, `{"status":"done"}`).Want(422, "status must be one of")
		server.Key("stranger", "security", "--tenant", "other").Post(leak+"/quarantine", nil).Want(404)
		server.Key("plain", "memory:read").Get(leak).Want(403)
		if history := client.Get(leak+"/history").Want(200, "[REDACTED:github_token"); strings.Contains(history.Body+first.Body, secret) {
			t.Error("an answer holds the secret")
		}

		client.Do("PATCH", leak, `{"status":"false_positive","note":"An example token."}`).Want(200, `"status":"false_positive"`, "An example token.")
		client.Get("/api/v1/entries/shop/deploy").Want(200, secret)
		client.Post(leak+"/quarantine", nil).Want(200, `"confidence":0`, `"shared":false`, "security-remediation")
		client.Post(leak+"/undo", nil).Want(200)

		client.Post(edit+"/revert", `{"expected_version":1}`).Want(409, "STALE_VERSION")
		client.Post(edit+"/revert", `{"expected_version":2}`).Want(200, triageGoodFact, `"version":3`)
		client.Get(edit).Want(200, `"status":"resolved"`)
	})
}

func TestFindingsPagesTakeBadInput(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		secret, admin := triageSeed(server.Key("bot", "memory:write")), server.User("admin@example.com", "admin")
		admin.Get("/security/findings/export?category=secret").Want(200, "entity_path,key", "shop,deploy,1,builder,Clone with [REDACTED:github_token]")
		for _, path := range []string{"/security/findings", "/security/memory"} {
			if to := admin.Get(path + "?q=" + secret).Want(303).Header.Get("Location"); strings.Contains(to, secret) {
				t.Errorf("a pasted secret stays in %s", to)
			} else {
				admin.Get(to).Want(200)
			}
		}
		for path, status := range map[string]int{
			"/findings?assignee=me": 422, "/findings?q=%00": 422, "/findings/export?status=done": 422, "/findings/x": 404, "/findings/1?lane=x": 422,
			"/findings/1/revert": 409, "/memory?after=x": 422, "/memory?entity_path=%ff": 422, "/memory/0/quarantine": 404, "/memory/1?version=99": 200,
		} {
			admin.Get("/security" + path).Want(status)
		}
		admin.Form("/security/memory/1/quarantine", nil).Want(422, "expected_version")
		admin.Form("/security/findings/decide", url.Values{"id": {"1"}, "status": {"false_positive"}, "next": {"//example.com"}}).Want(303)
		admin.Get("/security/findings").Want(200, "Give a reason", "GitHub token")
	})
}

func TestTheDemosPagesInABrowser(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t), "--demo")
	client := server.WithKey(server.Printed(`API key:\s+(\S+)`))
	first := func(filter string) string {
		return client.Get(triageAPI + "?status=open&" + filter).Want(200).JSON("findings.0.id").String()
	}

	b := browser.Open(t, server.URL)
	b.SignIn(server.Printed(`Email:\s+(\S+)`), server.Printed(`Password:\s+(\S+)`))
	b.See("Last scan")
	b.Inspect("overview")
	for _, page := range [][3]string{
		{"findings", "/security/findings", "GitHub"},
		{"findings-potential", "/security/findings?lane=potential&agent_id=support-triage", "Clear filters"},
		{"finding-secret", "/security/findings/" + first("type=github_token") + "?lane=confirmed", "CWE-798"},
		{"finding-poisoning", "/security/findings/" + first("type=trusted_fact_overwrite&agent_id=invoice-reader"), "Harbour Trust"},
		{"finding-injection", "/security/findings/" + first("category=injection&entity_path=support/warranty"), "invisible characters spelling"},
		{"proxy", "/security/proxy", "demo-model"},
		{"memory", "/security/memory", "50 entries"},
		{"memory-search", "/security/memory?q=harbour+trust", "5 entries"},
	} {
		b.Visit(page[1])
		b.See(page[2])
		b.Inspect(page[0])
	}
	b.Loads(func() { b.ClickText("bank-details") })
	b.See("Northern Savings")
	b.Inspect("entry")

	b.Visit("/security/access/keys?new")
	b.See("Create key")
	b.Visit("/security/audit?action=finding.status")
	b.Loads(func() { b.Click(`td a[href^="/security/findings/"]`) })
	b.See("Why it fired")

	b.Visit("/security/findings/" + first("type=github_token"))
	b.Loads(func() { b.ClickText("Allowlist path") })
	b.Until(`/[1-9]\d* open findings? would resolve/.test(document.body.innerText)`)

	b.Click(".user")
	b.ClickText("Dark")
	b.Visit("/security/findings")
	if theme := b.Eval("document.documentElement.dataset.theme"); theme != "dark" {
		t.Errorf("the theme became %q on the next page", theme)
	}
}
