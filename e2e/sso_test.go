package e2e_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
)

func startWithSSO(t *testing.T, flags ...string) (*mockoidc.MockOIDC, *e2e.Server) {
	t.Helper()
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Server.Close() })
	return provider, e2e.Start(t, dbtest.SQLite(t), append(flags, "--oidc-issuer", provider.Issuer(), "--oidc-client-id="+provider.ClientID,
		"--oidc-client-secret="+provider.ClientSecret, "--oidc-admin-groups", "platform", "--oidc-security-groups", "soc, appsec")...)
}

func ssoUser(name string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: name, Email: name + "@example.com", EmailVerified: true, Groups: groups}
}

func TestSingleSignOnInTheBrowser(t *testing.T) {
	provider, server := startWithSSO(t, "--no-passwords")
	b := browser.Open(t, server.URL)
	signIn := func(user *mockoidc.MockUser, page, want string) {
		t.Helper()
		provider.QueueUser(user)
		b.Visit(page)
		b.Loads(func() { b.ClickText("with single sign-on") })
		b.See(want)
	}
	signIn(ssoUser("founder"), server.Printed(`(\S+/setup/\S+)`), "Continue as founder@example.com")
	b.Loads(func() { b.ClickText("Continue as") })
	b.Visit("/security/access")
	b.See("Invite someone")

	signIn(ssoUser("analyst", "appsec"), "/login?next=/security/audit", "single sign-on from")
	signIn(ssoUser("analyst", "sales"), "/login?next=/security/audit", "Ask an admin")
	signIn(ssoUser("lead", "soc", "platform"), "/login?next=/security/access", "from groups")
	unverified := ssoUser("stranger", "platform")
	unverified.EmailVerified = false
	signIn(unverified, "/login", "has not verified")
	b.Inspect("login-sso")
	if b.Count("[name=password]") != 0 {
		t.Error("the page asks for a password")
	}
	server.Must(e2e.Password, "user", "create", "local@example.com", "--role", "admin")
	server.Anonymous().Form("/login", url.Values{"email": {"local@example.com"}, "password": {e2e.Password}}).Want(http.StatusForbidden, "switched off")
}

func TestSingleSignOnRefusesAnswersItDidNotAskFor(t *testing.T) {
	provider, server := startWithSSO(t)
	// answer goes to the provider with one parameter changed, and returns the address it sends back to.
	answer := func(client *e2e.Client, name, value string) string {
		t.Helper()
		to, _ := url.Parse(client.Get("/login/sso").Want(http.StatusSeeOther).Header.Get("Location"))
		query := to.Query()
		if query.Get("code_challenge_method") != "S256" {
			t.Fatalf("no PKCE in %s", to)
		}
		query.Set(name, value)
		atProvider := server.Anonymous()
		atProvider.URL = provider.AuthorizationEndpoint()
		return strings.TrimPrefix(atProvider.Get("?"+query.Encode()).Want(http.StatusFound).Header.Get("Location"), server.URL)
	}
	person := server.Anonymous()
	person.Get(answer(person, "state", "another")).Want(http.StatusBadRequest)
	person.Get(answer(person, "nonce", "another")).Want(http.StatusBadGateway)
	person.Get(answer(person, "code_challenge", "another")).Want(http.StatusBadGateway)
	person.Get("/account").Want(http.StatusSeeOther)

	sound := answer(person, "prompt", "login")
	server.Anonymous().Get(sound).Want(http.StatusBadRequest)
	person.Get(sound).Want(http.StatusSeeOther)
	person.Get("/account").Want(http.StatusOK, "member role")
	person.Get(sound).Want(http.StatusBadRequest)
	if strings.Contains(server.Output(), provider.ClientSecret) {
		t.Error("the log holds the client secret")
	}
}
