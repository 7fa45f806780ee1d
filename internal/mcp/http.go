package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// An HTTPHandler answers one request whose body has been read. It checks no key and no origin.
type HTTPHandler func(w http.ResponseWriter, request *http.Request, body []byte)

// HTTP serves stateless streamable HTTP, with plain JSON replies.
func (s *Server) HTTP(requestBytes int64) HTTPHandler {
	// Every request needs a key, and the SDK's check of Host would refuse a reverse proxy on the same machine.
	options := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: requestBytes}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.sdk }, options)
	return func(w http.ResponseWriter, request *http.Request, body []byte) {
		// Some clients give this notification an id, and wait for its result.
		if message := gjson.GetManyBytes(body, "method", "id"); message[0].Str == "notifications/initialized" && message[1].Exists() && json.Valid(body) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":`+message[1].Raw+`,"result":{}}`)
			return
		}
		request = request.Clone(request.Context())
		// No reply is a stream, so a client need not accept one.
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, request)
	}
}
