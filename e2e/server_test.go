package e2e_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func saveFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestServerProbesMetricsAndLog(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		for _, path := range []string{"/", "/health", "/livez", "/readyz", "/api/v1/health"} {
			server.Anonymous().Get(path).Want(http.StatusOK, `"status":"ok"`)
			server.Anonymous().Do(http.MethodHead, path, nil).Want(http.StatusOK)
		}
		agent := server.Key("agent", "memory:read")
		agent.Get("/metrics").Want(http.StatusNotFound, `"detail"`)
		agent.Get("/invite/private-words?q=private-words").Want(http.StatusNotFound)
		refused := agent.With("X-Forwarded-For", "203.0.113.9").Get("/api/v1/pro/security/audit").Want(http.StatusForbidden, "lacks the security scope")

		var line struct{ Route, Client string }
		if err := json.Unmarshal([]byte(server.Printed(`(?m)^.*`+refused.Header.Get("X-Request-Id")+`.*}$`)), &line); err != nil || line.Client != "127.0.0.1" || line.Route != "GET /api/v1/pro/security/audit" {
			t.Errorf("logged %+v, %v", line, err)
		}
		scraper := server.Anonymous()
		scraper.URL = server.Printed(`Metrics are at (\S+)/metrics`)
		scraper.Get("/metrics").Want(http.StatusOK, `route="GET /api/v1/pro/security/audit",status="403"`, "mnemowatch_audit_unsealed_events")
		e2e.Eventually(t, "the audit log to be sealed", func() bool {
			return strings.Contains(scraper.Get("/metrics").Body, "mnemowatch_audit_unsealed_events 0")
		})
		if status := server.Stop(); status != 0 || strings.Contains(server.Output(), agent.Key) || strings.Contains(server.Output(), "private-words") {
			t.Errorf("exit status %d, or the log holds a caller's text", status)
		}
	}, "--metrics-addr", "127.0.0.1:0", "--log-format", "json")
}

func TestServerBehindAProxy(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t), "--public-url", "https://Memory.example.com/", "--trusted-proxies", "127.0.0.1, 10.0.0.0/8")
	server.Printed(`https://memory.example.com/setup/`)
	server.Must(e2e.Password+"\r\n", "user", "create", "a@example.com", "--role", "admin")
	proxy := server.Anonymous().With("X-Forwarded-For", "198.51.100.1, 203.0.113.9, 10.1.1.1").With("Origin", "https://memory.example.com")
	answer := proxy.Form("/login", url.Values{"email": {"a@example.com"}, "password": {e2e.Password}}).Want(http.StatusSeeOther)
	cookie, err := http.ParseSetCookie(answer.Header.Get("Set-Cookie"))
	if err != nil || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(cookie.Name, "__Host-") {
		t.Errorf("cookie %v, %v", cookie, err)
	}
	server.Printed(`client=203\.0\.113\.9`)
}

func TestServerSpeaksTLS(t *testing.T) {
	// Only its certificate for 127.0.0.1, and a client that trusts it, are used.
	issuer := httptest.NewUnstartedServer(nil)
	issuer.EnableHTTP2 = true
	issuer.StartTLS()
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	server := e2e.Start(t, dbtest.SQLite(t),
		"--tls-cert", saveFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))),
		"--tls-key", saveFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	client := server.Anonymous()
	client.HTTP.Transport = issuer.Client().Transport
	answer := client.Form("/login", url.Values{"email": {"a@example.com"}}).Want(http.StatusUnauthorized)
	if !strings.HasPrefix(server.URL, "https://") || answer.Header.Get("Strict-Transport-Security") == "" {
		t.Errorf("%s sent %v", server.URL, answer.Header)
	}
}

func TestServerFinishesRequestsBeforeStopping(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	client := server.Anonymous().With("Content-Type", "application/x-www-form-urlencoded").With("Expect", "100-continue")
	client.HTTP.Transport = &http.Transport{ExpectContinueTimeout: e2e.Patience}
	// The body is first read once the handler has asked for it.
	client.Do(http.MethodPost, "/login", &lateBody{Reader: strings.NewReader("email=a@example.com"), before: func() {
		server.Terminate()
		server.Printed("msg=stopping")
	}}).Want(http.StatusUnauthorized)
	if status := server.Wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

type lateBody struct {
	io.Reader
	before func()
	once   sync.Once
}

func (b *lateBody) Read(buffer []byte) (int, error) {
	b.once.Do(b.before)
	return b.Reader.Read(buffer)
}

func TestServerRefusesBadSettings(t *testing.T) {
	taken := httptest.NewServer(nil)
	defer taken.Close()
	for _, bad := range []struct {
		args   string
		status int
		want   string
	}{
		{"serve --addr " + taken.Listener.Addr().String(), 1, "choose another address"},
		{"serve --public-url example.com/app", 2, "--public-url"},
		{"serve --trusted-proxies nginx", 2, "nginx"},
		{"serve --no-passwords", 2, "--oidc-issuer"},
		{"serve --oidc-issuer http://idp.invalid --oidc-client-id x", 2, "https"},
		{"serve --tls-cert missing.pem", 2, "--tls-key"},
		{"serve --max-key-rate 0", 2, "1 or more"},
		{"key create bot --scopes memory:everything", 2, "memory:read"},
		{"key list --tenant misspelt", 1, "no tenant named"},
		{"user create nobody --role admin", 2, "email address"},
		{"user create a@example.com --role admin", 1, "stdin"},
	} {
		if got := e2e.Run(t, "", strings.Fields(bad.args)...); got.Status != bad.status || !strings.Contains(got.Err, bad.want) {
			t.Errorf("%s: %+v", bad.args, got)
		}
	}
}
