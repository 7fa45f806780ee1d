package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
)

func TestBytesPassUnchanged(t *testing.T) {
	r := onSQLite(t)
	for name, c := range map[string]struct {
		script  proxytest.Script
		outcome string
	}{
		"tools and thinking": {proxytest.Script{Text: []string{"a", "é"}, Thinking: "hm", ToolInput: "x"}, proxy.Completed},
		"compressed":         {proxytest.Script{Text: []string{"a", "b"}, Gzip: true}, proxy.Completed},
		"megabyte events":    {proxytest.Script{Text: []string{strings.Repeat("word ", 400_000)}}, proxy.Completed},
		"error in a stream":  {proxytest.Script{Text: []string{"a"}, Fail: true}, proxy.ProviderError},
		"cut stream":         {proxytest.Script{Text: []string{"a"}, Cut: true}, proxy.Cut},
	} {
		r.provider.Play(c.script)
		for _, path := range paths {
			for _, stream := range []bool{true, false} {
				if !stream && c.script.Fail {
					continue
				}
				body := request(path, stream, user(question))
				got, upstream := r.post(path, body, proxy.ModeHeader, "read"), r.provider.Last()
				if got.status != http.StatusOK || got.body != upstream.Reply || upstream.Body != body || (got.cut != nil) != c.script.Cut {
					t.Errorf("%s, %s, stream %v: %d, cut by %v: %.200s", name, path, stream, got.status, got.cut, got.body)
				}
				receipt := r.receipt(got)
				counted := receipt.InputTokens == proxytest.InputTokens && receipt.OutputTokens == proxytest.OutputTokens
				if receipt.Outcome != c.outcome || c.outcome == proxy.Completed && !counted {
					t.Errorf("%s, %s, stream %v: %+v", name, path, stream, receipt)
				}
			}
		}
	}
}

func TestOnlyListedHeadersPassAndErrorsKeepTheirShape(t *testing.T) {
	r := onSQLite(t)
	r.provider.Play(proxytest.Script{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Set-Cookie", "a=b")
		w.WriteHeader(529)
		_, _ = fmt.Fprintf(w, `{"error": "busy, %s"}`, credential)
	}})
	headers := []string{"Anthropic-Beta", "b", "Connection", "Idempotency-Key"}
	for _, name := range []string{"Idempotency-Key", "Authorization", "X-Api-Key", "X-Amfs-Api-Key", "X-Amfs-Agent-Id", "Cookie", "Forwarded", "X-Forwarded-For", proxy.PartitionHeader} {
		headers = append(headers, name, "private")
	}
	got, upstream := r.post(messagesPath+"?beta=true&key=private", request(messagesPath, true, user("Hello")), headers...), r.provider.Last()
	if strings.Contains(fmt.Sprint(upstream), "private") || upstream.URL != messagesPath+"?beta=true" ||
		upstream.Header.Get("X-Api-Key") != credential || upstream.Header.Get("Anthropic-Beta") != "b" {
		t.Errorf("the provider got %s %v", upstream.URL, upstream.Header)
	}
	if got.status != 529 || got.body != `{"error": "busy, [credential]"}` || got.header.Get("Retry-After") != "7" || got.header.Get("Set-Cookie") != "" {
		t.Errorf("the client got %+v", got)
	}
	if texts := r.captured(); len(texts) > 0 {
		t.Errorf("a refused call stored %q", texts)
	}
}

func TestEventsArriveAtOnceAndHangingUpCancels(t *testing.T) {
	r, cancelled := onSQLite(t), make(chan bool, 1)
	r.provider.Play(proxytest.Script{Text: []string{"first", "second"}, Before: func(request *http.Request, event string) {
		if strings.Contains(event, "second") {
			<-request.Context().Done()
			cancelled <- true
		}
	}})
	response := open(t, r.url+chatPath, request(chatPath, true, user("Hello there")))
	for lines := bufio.NewScanner(response.Body); lines.Scan() && !strings.Contains(lines.Text(), "first"); {
	}
	response.Body.Close()
	<-cancelled
	if receipt := r.receipt(result{header: response.Header}); receipt.Outcome != proxy.Cancelled || !slices.Equal(r.captured(), []string{"Hello there"}) {
		t.Errorf("%s, with %q stored", receipt.Outcome, r.captured())
	}
}

func TestRequestBodies(t *testing.T) {
	r := onSQLite(t)
	body := request(chatPath, false, user("Hello"))
	gzipped := func(text string) string {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		must(io.WriteString(writer, text))
		writer.Close()
		return packed.String()
	}
	for _, c := range []struct {
		encoding, sent string
		status         int
		forwarded      string
	}{
		{"gzip", gzipped(body), 200, body},
		{"zstd", string(must(zstd.NewWriter(nil)).EncodeAll([]byte(body), nil)), 200, body},
		{"", `{"messages":`, 200, `{"messages":`},
		{"gzip", body, 400, ""},
		{"lzma", body, 415, ""},
		{"gzip", gzipped(strings.Repeat(" ", limit+1)), 413, ""},
	} {
		before := r.provider.Calls()
		got := r.post(chatPath, c.sent, "Content-Encoding", c.encoding)
		if got.status != c.status || c.status == 200 && r.provider.Last().Body != c.forwarded || c.status != 200 && r.provider.Calls() != before {
			t.Errorf("%q: %d %s, want %d", c.encoding, got.status, got.body, c.status)
		}
	}
}

func TestBaseURLsAsPeopleTypeThem(t *testing.T) {
	for _, c := range [][3]string{
		{"openai", " https://Example.com/ ", "https://example.com/v1"},
		{"openai", "https://example.com/v1/chat/completions", "https://example.com/v1"},
		{"openai", "https://example.com/v1beta/openai/", "https://example.com/v1beta/openai"},
		{"anthropic", "https://example.com/v1", "https://example.com/v1"},
		{"anthropic", "https://example.com/api/anthropic", "https://example.com/api/anthropic/v1"},
		{"anthropic", "https://me:pw@example.com", ""},
		{"openai", "https://example.com/v1?key=1", ""},
	} {
		if upstream, err := proxy.NewUpstream(proxy.Kind(c[0]), c[1], credential+"\r\n"); upstream.URL != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%q gave %q, %v", c, upstream.URL, err)
		}
	}
}
