// Package siemtest runs loopback destinations that enforce their vendors' documented rules.
package siemtest

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/siem"
)

// A Receiver stands in for one destination. It fails the test when a request breaks a rule.
type Receiver struct {
	*httptest.Server
	Kind string
	// Endpoint and Secret are what a user would enter. Token is the credential, in one or both.
	Endpoint, Secret, Token string

	t         testing.TB
	mu        sync.Mutex
	intercept http.HandlerFunc
	requests  []time.Time
	events    []gjson.Result
	// indexed is nil unless Splunk's indexer acknowledgement is on. It holds each channel's requests.
	indexed map[string][]bool
}

// Start runs a receiver of a kind until the test ends.
func Start(t testing.TB, kind string) *Receiver {
	r := &Receiver{Kind: kind, Token: rand.Text(), t: t}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	r.Endpoint, r.Secret = r.URL, r.Token
	switch kind {
	case "webhook":
		r.Token = base64.StdEncoding.EncodeToString([]byte(r.Token))
		r.Endpoint, r.Secret = r.URL+"/hook", "whsec_"+r.Token
	case "sentinel":
		r.Endpoint, r.Secret = r.URL+"/workflows/1/triggers/manual/paths/invoke?"+sentinelQuery+r.Token, ""
	case "slack":
		r.Endpoint, r.Secret = r.URL+"/services/"+r.Token, ""
	}
	return r
}

// Settings point an integration at the receiver.
func (r *Receiver) Settings() siem.IntegrationSettings {
	return siem.IntegrationSettings{Kind: &r.Kind, URL: &r.Endpoint, Secret: &r.Secret}
}

// Intercept answers requests with handler instead, until it is called with nil.
func (r *Receiver) Intercept(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = handler
}

// Answer makes every request fail with a status.
func (r *Receiver) Answer(status int) {
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// Acknowledge turns on Splunk's indexer acknowledgement. If it was on, what was pending is forgotten.
func (r *Receiver) Acknowledge() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.indexed = map[string][]bool{}
}

// Requests lists when each request arrived.
func (r *Receiver) Requests() []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Events lists the OCSF events that were accepted, or for Slack the messages.
func (r *Receiver) Events() []gjson.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, time.Now())
	intercept := r.intercept
	r.mu.Unlock()
	if intercept != nil {
		intercept(w, request)
	} else {
		r.Accept(w, request)
	}
}

// Accept handles a request as the vendor would.
func (r *Receiver) Accept(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.require(request.Method == http.MethodPost && request.Header.Get("Content-Type") == "application/json", "not a POST of JSON")
	vendor := map[string]func(*http.Request, []byte) (int, string){
		"webhook": r.webhook, "datadog": r.datadog, "splunk": r.splunk, "sentinel": r.sentinel, "slack": r.slack,
	}
	status, reply := vendor[r.Kind](request, body)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply)
}

func (r *Receiver) require(holds bool, rule string) {
	if !holds {
		r.t.Errorf("%s: %s", r.Kind, rule)
	}
}
