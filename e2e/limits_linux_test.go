package e2e_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

// startCapped starts a server that dies if it maps more than 1 GiB.
func startCapped(t *testing.T) (*e2e.Server, *e2e.Client) {
	// Each thread's stack counts too.
	t.Setenv("GOMAXPROCS", "2")
	server := e2e.Start(t, dbtest.SQLite(t), "--no-liveness")
	if err := unix.Prlimit(server.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil); err != nil {
		t.Fatal(err)
	}
	return server, server.Key("bot", loadScopes+",proxy")
}

type endless byte

func (e endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = byte(e)
	}
	return len(buffer), nil
}

func TestLimitsHoldAtTheirEdges(t *testing.T) {
	server, client := startCapped(t)
	write := func(path, key, value string) *e2e.Response {
		return client.Post("/api/v1/entries", fmt.Sprintf(`{"entity_path":%q,"key":%q,"value":%s}`, path, key, value))
	}
	text := func(bytes int) string { return `"` + strings.Repeat("x", bytes-2) + `"` }
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	name := strings.Repeat("n", 1024)

	write("p", "k", text(1<<20)).Want(http.StatusOK)
	write("p", "k", "["+strings.Repeat("0,", 1<<19-2)+"0]").Want(http.StatusOK)
	write("p", "k", text(1<<20+1)).Want(http.StatusRequestEntityTooLarge, "--max-value-bytes")
	write("p", "k", nested(100)).Want(http.StatusOK)
	write("p", "k", nested(101)).Want(http.StatusUnprocessableEntity, "--max-json-depth")
	write("p", "k", nested(100_000)).Want(http.StatusRequestEntityTooLarge, "--max-json-depth")
	write(name, name, "1").Want(http.StatusOK)
	write(name+"n", "k", "1").Want(http.StatusRequestEntityTooLarge, "--max-name-bytes")
	write("p", name+"n", "1").Want(http.StatusRequestEntityTooLarge, "--max-name-bytes")
	client.Post("/api/v1/search", `{"query":`+text(2<<20)+`}`).Want(http.StatusRequestEntityTooLarge, "--max-value-bytes")
	const notice = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	client.Post("/mcp", "["+strings.Repeat(notice+",", 100)+notice+"]").Want(http.StatusRequestEntityTooLarge, "at most 100 messages")

	const small = `{"entity_path":"p","key":"k"}`
	client.Post("/api/v1/entries", small+strings.Repeat(" ", 32<<20-len(small))).Want(http.StatusOK)
	// The server may hang up before the client has read its refusal.
	if answer, err := client.Try(http.MethodPost, "/api/v1/entries", endless(' ')); err == nil {
		answer.Want(http.StatusRequestEntityTooLarge, "--max-request-bytes")
	}
	client.With("X-Padding", strings.Repeat("x", 70<<10)).Get("/livez").Want(http.StatusRequestHeaderFieldsTooLarge)

	slow := e2e.Start(t, server.Store, "--max-key-rate", "1").WithKey(client.Key)
	e2e.Eventually(t, "the key to be slowed", func() bool { return slow.Get("/api/v1/stats").Status == http.StatusTooManyRequests })
}

func TestLimitsHoldOnEveryRouteWithABody(t *testing.T) {
	server, client := startCapped(t)
	client = client.With("Accept", "application/json, text/event-stream")
	crowd := strings.Repeat(`{"":0},`, 4_000_000) + "0"
	client.Get("/openapi.json").JSON("paths").ForEach(func(path, methods gjson.Result) bool {
		address := strings.ReplaceAll(path.Str, "{id}", "1")
		for method := range methods.Map() {
			if method = strings.ToUpper(method); method == http.MethodGet || method == http.MethodDelete {
				continue
			}
			conn := sendHead(t, server, fmt.Sprintf("%s %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", method, address, client.Key, 32<<20+1))
			status := make([]byte, len("HTTP/1.1 413"))
			if _, err := io.ReadFull(conn, status); err != nil || !strings.HasSuffix(string(status), "413") {
				t.Errorf("%s %s waits for a body that is too large: %s, %v", method, address, status, err)
			}
			if address == "/api/v1/documents" {
				continue
			}
			for _, body := range []string{strings.Repeat("[", 1<<20), `{"conditions":[` + crowd + `]}`} {
				if answer, err := client.Try(method, address, body); err == nil && answer.Status >= http.StatusInternalServerError {
					t.Errorf("%s %s: status %d", method, address, answer.Status)
				}
				if _, err := client.Try(http.MethodGet, "/livez", nil); err != nil {
					t.Fatalf("%s %s brought the server down: %v", method, address, err)
				}
			}
		}
		return true
	})
}

func sendHead(t *testing.T, server *e2e.Server, head string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(e2e.Patience))
	if _, err := io.WriteString(conn, head); err != nil {
		t.Fatal(err)
	}
	return conn
}

// How long a stalled body or download may last is tested in package handlers.
func TestStalledClientsHoldNothingThatOthersNeed(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		client, agents := server.Key("bot", loadScopes), newLoad(t, 8)
		for n := range 8 {
			client.Post("/api/v1/entries", fmt.Sprintf(`{"entity_path":"large","key":"k%d","value":"%s"}`, n, strings.Repeat("x", 1_000_000))).Want(http.StatusOK)
		}
		authorized := " HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer " + client.Key + "\r\n"
		// More of each than the server has database connections.
		const crowd = 24
		var headless net.Conn
		for range crowd {
			headless = sendHead(t, server, "GET /livez HTTP/1.1\r\n")
			sendHead(t, server, "POST /api/v1/entries"+authorized+"Content-Length: 1000000\r\n\r\n{")
			download := sendHead(t, server, "GET /api/v1/entries?entity_path=large"+authorized+"\r\n")
			if _, err := download.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
		}
		agents.start(client, 2, 10)
		agents.await(&agents.acknowledged, 10)
		agents.stop()
		client.Get(loadSecurity + "/findings").Want(http.StatusOK)
		if server.Store.URL == "" {
			if _, err := io.ReadAll(headless); err != nil {
				t.Errorf("a client that never ends its headers is kept: %v", err)
			}
		}
	})
}
