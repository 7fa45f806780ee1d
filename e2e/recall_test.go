package e2e_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
)

type mcpBearer string

func (key mcpBearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(request)
}

// mcpConnect returns a function that calls a tool, and wants some text in its result.
func mcpConnect(t *testing.T, transport sdk.Transport) func(tool, arguments, want string) gjson.Result {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 12 {
		t.Fatalf("tools: %+v, %v", listed, err)
	}
	return func(tool, arguments, want string) gjson.Result {
		t.Helper()
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*sdk.TextContent).Text
		if !strings.Contains(text, want) || result.StructuredContent == nil || result.IsError != gjson.Get(text, "detail").Exists() {
			t.Errorf("%s: got %s, want %s", tool, text, want)
		}
		return gjson.Parse(text)
	}
}

func TestMCP(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		agent, reader := server.Key("bot", "memory:read,memory:write,memory:delete"), server.Key("reader", "memory:read")
		call := mcpConnect(t, &sdk.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: &http.Client{Transport: mcpBearer(agent.Key)}})
		command := e2e.Command(t, append([]string{"mcp"}, e2e.StoreFlags(server.Store)...)...)
		command.Env = append(command.Environ(), "MNEMOWATCH_API_KEY="+reader.Key)
		local := mcpConnect(t, &sdk.CommandTransport{Command: command})

		const note, question = `{"text":"The ferry leaves at noon.","source_id":"ferry","idempotency_key":"1","user_partition":"","topic":null}`, `{"question":"When does the ferry leave?"}`
		local("recall", question, "UNKNOWN")
		local("remember", note, `"status_code":403`)
		call("add_memory", note, `"memory_state":"searchable"`)
		token := local("search_memory", question, `"answer":"The ferry leaves at noon."`).Get("evidence_refs.0.read_token")
		call("read", `{"read_tokens":[`+token.Raw+`]}`, "at noon")
		call("read", `{"read_tokens":[`+token.Str+`]}`, "at noon")
		call("status", `{"source_ids":["ferry"],"wait_seconds":5}`, "searchable")
		call("recall", `{"question":"ferry","depth":"deep"}`, "DEEP_RECALL_UNAVAILABLE")
		call("amfs_write", `{"entity_path":"ops","key":"retries","value":"{\"limit\":3}"}`, `"value":{"limit":3}`)
		local("amfs_read", `{"entity_path":"ops","key":"retries"}`, `"recall_count":1`)
		local("amfs_search", `{"query":"limit"}`, `"count":1`)
		local("amfs_briefing", `{"entity_path":"ops"}`, "ops holds 1 entry")
		agent.Post("/api/v1/retrieve", `{"query":"retry limit","entity_path":null}`).Want(200, `"_score"`, `"key":"retries"`)
		server.Must("", "reindex")
		agent.Post("/api/v1/memory/recall", question).Want(200, `"gate_reason":"passed"`)

		call("delete", `{"source_id":"ferry","idempotency_key":"2"}`, `"status":"deleted"`)
		local("recall", question, "UNKNOWN")
		call("remember", note, "SOURCE_ID_PURGED")
		for range 2 {
			id := call("remember", `{"text":"The tram runs all night."}`, `"status":"created"`).Get("source_id")
			call("delete_memory", `{"source_id":`+id.Raw+`}`, `"status":"deleted"`)
		}

		const bare = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"status","arguments":{}}}`
		agent.With("Accept", "application/json").Post("/mcp", bare).Want(200, "structuredContent")
		agent.Post("/mcp", `{"jsonrpc":"2.0","id":2,"method":"notifications/initialized"}`).Want(200, `"id":2`)
		agent.With("Origin", "https://example.com").Post("/mcp", bare).Want(403)
		server.Anonymous().Post("/mcp", bare).Want(401)
	})
}

func TestRecallPage(t *testing.T) {
	server := e2e.Start(t, dbtest.SQLite(t))
	agent := server.Key("bot", "memory:write")
	agent.Post("/api/v1/entries", `{"entity_path":"ops","key":"hours","value":"The <b>warehouse</b> opens at seven."}`).Want(200)
	agent.Post("/api/v1/entries", `{"entity_path":"ops","key":"draft","value":"The warehouse opens late during the audit.","shared":false}`).Want(200)
	agent.Post("/api/v1/memory/remember", `{"text":"The warehouse roof is green."}`).Want(200)
	server.User("admin@example.com", "admin")
	b := browser.Open(t, server.URL)
	b.SignIn("admin@example.com", e2e.Password)
	b.Visit("/security/recall")
	b.Fill("#field-question", "When does the warehouse open?")
	b.Fill("#field-agent_id", "dispatcher")
	b.Loads(func() { b.Click("form.stack button.primary") })
	for _, words := range []string{"Supported", "<b>warehouse</b> opens at seven", "Only its author may read it", "Look-alike"} {
		b.See(words)
	}
	b.Inspect("recall")
}
