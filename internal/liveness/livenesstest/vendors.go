// Package livenesstest stands in for every vendor on loopback.
package livenesstest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/outbound"
)

// Vendors is a liveness.Client that takes every request to its own server, whatever host it names.
type Vendors struct {
	server *httptest.Server
	client *outbound.Client

	mutex    sync.Mutex
	status   int
	body     string
	requests []*http.Request
}

// Start serves until the test ends. It answers that any key works, until told otherwise.
func Start(t testing.TB) *Vendors {
	guard, err := outbound.NewGuard([]string{"127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	v := &Vendors{client: guard.Client(), status: http.StatusOK, body: `{"ok":true}`}
	v.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		w.Header().Set("Location", "/moved")
		w.WriteHeader(v.status)
		_, _ = io.WriteString(w, v.body)
	}))
	t.Cleanup(v.server.Close)
	return v
}

// Stop makes every later request fail.
func (v *Vendors) Stop() { v.server.Close() }

// Answer sets the reply to every later request.
func (v *Vendors) Answer(status int, body string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.status, v.body = status, body
}

// Requests lists what was sent, as it was addressed.
func (v *Vendors) Requests() []*http.Request {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return slices.Clone(v.requests)
}

// Do implements liveness.Client.
func (v *Vendors) Do(request *http.Request) (*http.Response, error) {
	v.mutex.Lock()
	v.requests = append(v.requests, request)
	v.mutex.Unlock()
	local := request.Clone(request.Context())
	local.URL.Scheme, local.URL.Host = "http", v.server.Listener.Addr().String()
	return v.client.Do(local)
}
