package proxy_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	credential = "the-provider's-own-credential"
	fact       = "The Lisbon warehouse opens at seven on weekdays."
	question   = "When does the Lisbon warehouse open?"
	limit      = 4 << 20

	chatPath, responsesPath, messagesPath = "/v1/chat/completions", "/v1/responses", "/v1/messages"
)

var paths = []string{chatPath, responsesPath, messagesPath}

// A rig is a relay before a stand-in provider. Its calls alternate between two nodes on one store.
type rig struct {
	*coretest.Store
	t        testing.TB
	url      string
	provider *proxytest.Provider
	relay    *proxy.Relay
	nodes    [2]*proxy.Service
	caller   rbac.Principal
	// serving is held, shared, by each request.
	serving sync.RWMutex
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onSQLite(t testing.TB) *rig { return newRig(t, coretest.Open(t, dbtest.SQLite(t))) }

func onEach(t *testing.T, test func(*testing.T, *rig)) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) { test(t, newRig(t, store)) })
}

func newRig(t testing.TB, store *coretest.Store) *rig {
	recall.Attach(store.Core)
	r := &rig{Store: store, t: t, provider: proxytest.Start(t), caller: store.Admin}
	r.caller.Role, r.caller.Name, r.caller.KeyID = "", "assistant-app", 1
	r.relay = proxy.NewRelay(must(outbound.NewGuard([]string{"127.0.0.1"})), slog.New(slog.NewTextHandler(t.Output(), nil)), limit)
	for i := range r.nodes {
		r.nodes[i] = proxy.New(store.Core, recall.New(store.Core), 30)
	}
	var calls atomic.Int64
	routes := http.NewServeMux()
	for _, endpoint := range proxy.Endpoints() {
		routes.HandleFunc(endpoint.Method+" "+endpoint.Path, func(w http.ResponseWriter, request *http.Request) {
			r.serving.RLock()
			defer r.serving.RUnlock()
			upstream := must(proxy.NewUpstream(endpoint.Kinds(request)[0], r.provider.URL, credential))
			err := r.relay.Serve(w, request, endpoint, upstream, r.nodes[calls.Add(1)%2].For(r.caller))
			if shown := fault.From(err); shown != nil && shown != proxy.ErrCut {
				http.Error(w, shown.Message, shown.Status)
			} else if err != nil {
				panic(http.ErrAbortHandler)
			}
		})
	}
	server := httptest.NewServer(routes)
	t.Cleanup(func() { server.Close(); r.settle() })
	r.url = server.URL
	return r
}

// settle waits for every call so far to be captured.
func (r *rig) settle() {
	r.serving.Lock()
	defer r.serving.Unlock()
	r.relay.Wait()
}

func (r *rig) remember(key, text string) *memory.Written {
	write := memory.Write{EntityPath: "ops", Key: key, Value: seal.Quote(text), SourceID: key}
	return must(r.Memory.Write(r.t.Context(), memory.Caller{Principal: r.Admin, AgentID: "author"}, write))
}

// captured is all the text that calls have stored.
func (r *rig) captured() (texts []string) {
	r.settle()
	for _, version := range must(memory.Items(r.DB.Read(r.t.Context()).Table("entries").Joins("JOIN versions ON versions.entry_id = entries.id").
		Where("entity_path = 'memory/conversation'").Order("versions.id"))) {
		texts = append(texts, seal.Text(version.Version.Value))
	}
	return texts
}

type result struct {
	status int
	header http.Header
	body   string
	// cut is the error that reading the body ended in.
	cut error
}

func (r *rig) receipt(of result) *models.ProxyReceipt {
	r.settle()
	return must(r.nodes[0].Receipt(r.t.Context(), r.Admin, of.header.Get(proxy.ReceiptHeader)))
}

func (r *rig) post(path, body string, headers ...string) result {
	return send(r.t, r.url+path, body, headers...)
}

func open(t testing.TB, url, body string, headers ...string) *http.Response {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return must(http.DefaultClient.Do(request))
}

func send(t testing.TB, url, body string, headers ...string) result {
	response := open(t, url, body, headers...)
	defer response.Body.Close()
	read, cut := io.ReadAll(response.Body)
	return result{response.StatusCode, response.Header, string(read), cut}
}

func user(text string) string { return `{"role":"user","content":` + proxytest.Quote(text) + `}` }

func request(path string, stream bool, messages ...string) string {
	field := "messages"
	if path == responsesPath {
		field = "input"
	}
	return `{"model":"stand-in", "unknown":{"kept":1.50}, "stream":` + string(must(json.Marshal(stream))) + `, "` + field + `":[` + strings.Join(messages, ",") + `]}`
}

// A dialogue is a client that keeps its history as it got it.
type dialogue struct {
	*rig
	path    string
	history []string
}

// say sends a message, and returns the result and the messages that the provider got.
func (d *dialogue) say(message string, headers ...string) (result, string) {
	d.t.Helper()
	d.history = append(d.history, message)
	got := d.post(d.path, request(d.path, false, d.history...), headers...)
	if got.status != http.StatusOK {
		d.t.Fatalf("%d %s", got.status, got.body)
	}
	switch reply := gjson.Parse(got.body); d.path {
	case chatPath:
		d.history = append(d.history, reply.Get("choices.0.message").Raw)
	case responsesPath:
		d.history = append(d.history, strings.Trim(reply.Get("output").Raw, "[]"))
	default:
		d.history = append(d.history, `{"role":"assistant","content":`+reply.Get("content").Raw+`}`)
	}
	return got, strings.TrimSuffix(d.provider.Last().Body, "]}")
}
