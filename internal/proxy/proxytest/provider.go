// Package proxytest is a model provider on loopback, for tests.
package proxytest

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A Script is how the provider answers.
type Script struct {
	// Text is the visible reply, a delta each.
	Text []string
	// Thinking and ToolInput, if set, add reasoning before the text and a tool call after it.
	Thinking, ToolInput string
	// Fail ends a stream with an error event, and Cut drops the connection, after the text.
	Fail, Cut bool
	Gzip      bool
	// Before runs before each event, which it may hold up, and Pace is the time between two.
	Before func(request *http.Request, event string)
	Pace   time.Duration
	// Handler replaces all the rest.
	Handler http.HandlerFunc
}

// An Exchange is a request that the provider got, and the body that it sent or began to send.
type Exchange struct {
	URL         string
	Header      http.Header
	Body, Reply string
}

// A Provider speaks OpenAI's and Anthropic's APIs, and enforces the binding of thinking.
type Provider struct {
	URL string

	mu     sync.Mutex
	script Script
	last   Exchange
	calls  int
}

// Start runs a provider until the test ends.
func Start(t testing.TB) *Provider {
	p := &Provider{script: Script{Text: []string{"Noted", "."}}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Play sets how the next requests are answered.
func (p *Provider) Play(script Script) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = script
}

// Last returns the latest exchange.
func (p *Provider) Last() Exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// Calls counts the requests so far.
func (p *Provider) Calls() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls
}

func (p *Provider) serve(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	p.mu.Lock()
	p.calls++
	turn := answer{Script: p.script, id: fmt.Sprint(p.calls), request: gjson.ParseBytes(body)}
	status, events := turn.events(request.URL.Path)
	p.last = Exchange{request.URL.String(), request.Header, string(body), strings.Join(events, "")}
	p.mu.Unlock()
	if turn.Handler != nil {
		turn.Handler(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusOK && turn.streams() {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	out, flush := io.Writer(w), func() error { return nil }
	if turn.Gzip {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		out, flush = packed, packed.Flush
	}
	w.WriteHeader(status)
	for _, event := range events {
		if time.Sleep(turn.Pace); turn.Before != nil {
			turn.Before(request, event)
		}
		_, _ = io.WriteString(out, event)
		_ = flush()
		_ = http.NewResponseController(w).Flush()
	}
	if turn.Cut {
		panic(http.ErrAbortHandler)
	}
}
