package outbound

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func get(ctx context.Context, t *testing.T, client *Client, base string) (status int, err error) {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/hidden?sig=hidden", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		if strings.Contains(err.Error(), "hidden") {
			t.Errorf("the error quotes the URL: %v", err)
		}
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestTheDialledAddressIsCheckedAndRedirectsAreNotFollowed(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()
	for _, base := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		_, err := get(t.Context(), t, Guard{}.Client(), base)
		if failure, ok := errors.AsType[*Error](err); !ok || !failure.Refused {
			t.Errorf("%s: %v", base, err)
		}
	}
	status, err := get(t.Context(), t, listing(t, "127.0.0.1").Client(), server.URL)
	if status != http.StatusFound || requests.Load() != 1 {
		t.Errorf("status %d after %d requests: %v", status, requests.Load(), err)
	}
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	guard := listing(t, "127.0.0.1")
	if _, err := get(t.Context(), t, guard.Client(), server.URL); !says(err, "private CA") {
		t.Errorf("without the CA: %v", err)
	}
	client, err := guard.ClientTrusting("ca", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := get(t.Context(), t, client, server.URL); err != nil {
		t.Errorf("with the CA: %v", err)
	}
	if _, err := guard.ClientTrusting("ca", "not a certificate"); !says(err, "PEM") {
		t.Errorf("with a bad CA: %v", err)
	}
}

func TestFailuresAreExplained(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	client := listing(t, "127.0.0.1").Client()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := get(ctx, t, client, server.URL); !says(err, "in time") {
		t.Errorf("a silent host: %v", err)
	}
	if _, err := get(t.Context(), t, client, strings.Replace(server.URL, "http", "https", 1)); !says(err, "does not speak HTTPS") {
		t.Errorf("a plain port: %v", err)
	}
}
