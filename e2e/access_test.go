package e2e_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
)

const auditAPI = "/api/v1/pro/security/audit"

func TestAccessInTheBrowser(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	b := browser.Open(t, server.URL)
	submit := func(button string) { t.Helper(); b.Loads(func() { b.ClickText(button) }) }

	b.Visit("/security/audit")
	b.See("no admin yet")
	b.Inspect("login")
	setup := server.Printed(`(\S+/setup/\S+)`)
	b.Visit(setup)
	b.Inspect("setup")
	b.Fill("[name=email]", "admin@example.com")
	b.Fill("[name=password]", e2e.Password)
	submit("Create account")
	server.Anonymous().Get(strings.TrimPrefix(setup, server.URL)).Want(http.StatusNotFound, "already used")

	b.Visit("/security/access")
	b.ClickText("Manage")
	b.ClickText("Member")
	submit("Save role")
	b.See("last admin")
	b.ClickText("Invite someone")
	b.Fill("[name=email]", "analyst")
	submit("Create link")
	b.See("Enter an email address")
	b.Inspect("access-invite")
	b.Fill("[name=email]", "analyst@example.com")
	submit("Create link")
	link := strings.TrimSpace(b.Text("[data-secret] pre"))
	b.Inspect("access-people")
	analyst := server.Anonymous()
	analyst.Form(strings.TrimPrefix(link, server.URL), url.Values{"password": {e2e.Password}}).Want(http.StatusSeeOther)
	analyst.Get("/security/audit").Want(http.StatusOK)

	b.Visit("/security/access")
	b.Click(`[aria-label="Manage analyst@example.com"]`)
	b.ClickText("Member")
	b.Inspect("access-person")
	submit("Save role")
	analyst.Get("/security/audit").Want(http.StatusForbidden)

	submit("API keys")
	b.ClickText("New API key")
	b.Fill("[name=name]", "<b>soar</b>")
	b.Click("[name=scopes][value=security]")
	b.Inspect("access-new-key")
	submit("Create key")
	first := server.WithKey(strings.TrimSpace(b.Text("[data-secret] pre")))
	first.Get(auditAPI).Want(http.StatusOK)
	b.See("<b>soar</b>")
	b.ClickText("Manage")
	b.Inspect("access-key")
	submit("Rotate key")
	second := server.WithKey(strings.TrimSpace(b.Text("[data-secret] pre")))
	b.Inspect("access-keys")
	first.Get(auditAPI).Want(http.StatusUnauthorized)
	second.Get(auditAPI).Want(http.StatusOK)
	b.Visit("/security/access/keys")
	if strings.Contains(b.HTML(), second.Key) {
		t.Error("the key was shown twice")
	}
	b.ClickText("Manage")
	b.ClickText("Revoke key")
	b.Loads(func() { b.Click("#confirm-accept") })
	second.Get(auditAPI).Want(http.StatusUnauthorized)

	b.Visit("/security/audit")
	for _, action := range []string{"user.added", "invitation.created", "user.role_changed", "access.denied", "key.created", "key.rotated", "key.revoked"} {
		b.See(action)
	}
	b.Inspect("audit")
	b.ClickText("Check integrity")
	b.See("The audit log is intact")
	b.Inspect("audit-check")

	b.Visit("/account")
	b.Inspect("account")
	b.Fill("[name=current]", e2e.Password)
	b.Fill("[name=password]", "another long password")
	b.Fill("[name=again]", "another long password")
	submit("Change password")
	b.See("Password changed")
	server.SignIn("admin@example.com", "another long password")

	b.SignIn("analyst@example.com", e2e.Password)
	b.See("Ask an admin")
	b.Inspect("member")
}

func TestRevocationHoldsOnEveryNode(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		node := e2e.Start(t, server.Store)
		person, key := server.User("a@example.com", "security"), server.Key("soar", "security")
		person.URL, key.URL = node.URL, node.URL
		for _, client := range []*e2e.Client{person, key, node.Anonymous().With("X-AMFS-API-Key", key.Key)} {
			client.Get(auditAPI).Want(http.StatusOK)
		}
		rotated := node.WithKey(server.Must("", "key", "rotate", "soar"))
		key.Get(auditAPI).Want(http.StatusUnauthorized, "Invalid or missing API key")
		rotated.Get(auditAPI).Want(http.StatusOK)
		server.Must("", "key", "revoke", "soar")
		rotated.Get(auditAPI).Want(http.StatusUnauthorized)
		if listed := server.Must("", "key", "list"); !strings.Contains(listed, "rotated") || !strings.Contains(listed, "revoked") {
			t.Error(listed)
		}

		server.Must("", "user", "set-role", "A@example.com", "member")
		person.Get(auditAPI).Want(http.StatusForbidden)
		server.Must("a fresh password\n", "user", "reset-password", "a@example.com")
		person.Get("/account").Want(http.StatusSeeOther)
		node.SignIn("a@example.com", "a fresh password")

		files, _ := filepath.Glob(filepath.Join(server.Store.Dir, "*"))
		for _, file := range files {
			if stored, _ := os.ReadFile(file); strings.Contains(string(stored), rotated.Key) || strings.Contains(string(stored), "a fresh password") {
				t.Errorf("%s holds a credential", file)
			}
		}
	})
}

func TestSigningInAndOut(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	server.Must(e2e.Password, "user", "create", "a@example.com", "--role", "admin")
	server.Must(e2e.Password, "user", "create", "a@example.com", "--role", "security", "--tenant", "acme")
	person := server.Anonymous()
	for next, want := range map[string]string{"/security/audit?q=x": "/security/audit?q=x", "//elsewhere.invalid/": "/security", `/\elsewhere.invalid`: "/security"} {
		if got := person.Form("/login", url.Values{"email": {"a@example.com"}, "password": {e2e.Password}, "next": {next}}).Header.Get("Location"); got != want {
			t.Errorf("next=%s leads to %s", next, got)
		}
	}
	acme, _ := person.Get("/security/access").Want(http.StatusOK).Find(`[name=tenant]:contains("acme")`).Attr("value")
	person.Form("/tenant", url.Values{"tenant": {acme}}).Want(http.StatusSeeOther)
	person.Get("/security/access").Want(http.StatusForbidden)

	address, _ := url.Parse(server.URL)
	thief := server.Anonymous()
	thief.HTTP.Jar.SetCookies(address, person.HTTP.Jar.Cookies(address))
	thief.Get("/account").Want(http.StatusOK)
	person.Form("/logout", nil).Want(http.StatusSeeOther)
	if got := thief.With("HX-Request", "true").Get("/account").Want(http.StatusUnauthorized).Header.Get("HX-Redirect"); got != "/login" {
		t.Errorf("htmx is sent to %q", got)
	}

	guess := url.Values{"email": {"a@example.com"}, "password": {"a wrong guess"}}
	for range 5 {
		thief.Form("/login", guess).Want(http.StatusUnauthorized, "is wrong")
	}
	if thief.With("X-Forwarded-For", "203.0.113.9").Form("/login", guess).Want(http.StatusTooManyRequests, "Too many").Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}

func TestAuditExportVerifiesOffline(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		auditor := server.Key("auditor", "security")
		server.Key("not-ours", "security", "--tenant", "acme")
		key := saveFile(t, "\ufeff"+strings.ReplaceAll(server.Anonymous().Get("/api/v1/signing-key").Body, "\n", "\r\n"))
		earlier := saveFile(t, auditor.Get(auditAPI+"/export").Want(http.StatusOK).Body)
		export := auditor.Get(auditAPI + "/export").Body
		if server.Kill(); strings.Contains(export, "not-ours") {
			t.Error("the export holds another tenant's event")
		}
		lines := strings.SplitAfter(export, "\n")
		for _, file := range []struct {
			content, want string
			status        int
		}{
			{export, "with 3 events", 0},
			{"\ufeff" + strings.ReplaceAll(export, "\n", "\r\n\r\n"), "with 3 events", 0},
			{strings.Replace(export, "key.created", "key.revoked", 1), "line 2: event 1 does not match", 1},
			{lines[0], "ends early", 1},
			{strings.Join(lines[2:], ""), "line 1", 1},
			{"", "neither a receipt nor an audit export", 1},
		} {
			if got := e2e.Run(t, "", "verify", saveFile(t, file.content), "--public-key", key); got.Status != file.status || !strings.Contains(got.Out+got.Err, file.want) {
				t.Errorf("got %+v, want %q", got, file.want)
			}
		}
		if got := e2e.Run(t, "", "verify", saveFile(t, export), "--public-key", key, "--extends", earlier); got.Status != 0 {
			t.Errorf("%+v", got)
		}
		if got := e2e.Run(t, "", "verify", earlier, "--public-key", key, "--extends", saveFile(t, export)); got.Status != 1 {
			t.Errorf("a rolled-back log passed: %+v", got)
		}
	})
}
