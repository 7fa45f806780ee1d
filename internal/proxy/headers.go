package proxy

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The headers that the proxy reads and sets.
const (
	ModeHeader      = "X-Spm-Memory-Mode"
	StateHeader     = "X-Spm-Memory-State"
	ReceiptHeader   = "X-Spm-Receipt-Id"
	ThinkingHeader  = "X-Spm-Thinking"
	PartitionHeader = "X-Spm-User-Partition"
	versionHeader   = "Anthropic-Version"
)

// Nothing but these goes to a provider, or comes back from one.
var (
	forwardedHeaders = []string{
		"Accept", "User-Agent", "Idempotency-Key", versionHeader, "Anthropic-Beta", "Anthropic-Workspace-Id",
		"Openai-Beta", "Openai-Organization", "Openai-Project",
	}
	forwardedQuery   = []string{"beta", "limit", "after_id", "before_id", "api-version"}
	returnedPrefixes = []string{"Content-Type", "Retry-After", "X-Should-Retry", "Request-Id", "X-Request-Id", "X-Ratelimit-", "Anthropic-", "Openai-"}
)

// request makes the provider's request from the client's. It ends when the client hangs up.
func (u Upstream) request(from *http.Request, endpoint Endpoint, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(from.Context(), endpoint.Method, u.URL+strings.TrimPrefix(endpoint.Path, "/v1"), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	for name, values := range from.URL.Query() {
		if slices.Contains(forwardedQuery, name) {
			query[name] = values
		}
	}
	request.URL.RawQuery = query.Encode()
	copyHeaders(request.Header, from.Header, func(name string) bool { return slices.Contains(forwardedHeaders, name) })
	if endpoint.Method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
	}
	if u.Kind == Anthropic {
		request.Header.Set("X-Api-Key", u.credential)
		request.Header.Set(versionHeader, cmp.Or(request.Header.Get(versionHeader), "2023-06-01"))
	} else {
		request.Header.Set("Authorization", "Bearer "+u.credential)
	}
	return request, nil
}

func returnHeaders(to http.Header, response *http.Response) {
	copyHeaders(to, response.Header, func(name string) bool {
		return slices.ContainsFunc(returnedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func copyHeaders(to, from http.Header, allowed func(name string) bool) {
	for name, values := range from {
		if allowed(name) {
			to[name] = values
		}
	}
	for name := range strings.SplitSeq(strings.Join(from.Values("Connection"), ","), ",") {
		if name = http.CanonicalHeaderKey(strings.TrimSpace(name)); allowed(name) {
			delete(to, name)
		}
	}
}

// hideCredential is for errors, in which some providers quote the key that they refuse.
func (u Upstream) hideCredential(body []byte) []byte {
	// Servers that need no key are given a word such as "none", which any message may hold.
	if len(u.credential) < 12 {
		return body
	}
	return bytes.ReplaceAll(body, []byte(u.credential), []byte("[credential]"))
}

// A RelayError is an error of the proxy's own, in a shape that both vendors' clients read.
type RelayError struct {
	Type  string `json:"type"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
		Code    string `json:"code,omitempty"`
	} `json:"error"`
	Detail string `json:"detail"`
	Code   string `json:"code,omitempty"`
}

// ErrorBody makes a RelayError.
func ErrorBody(status int, code, message string) any {
	body := RelayError{Type: "error", Detail: message, Code: code}
	body.Error.Type, body.Error.Message, body.Error.Code = "invalid_request_error", "mnemowatch: "+message, code
	switch {
	case status == http.StatusUnauthorized:
		body.Error.Type = "authentication_error"
	case status == http.StatusForbidden:
		body.Error.Type = "permission_error"
	case status == http.StatusTooManyRequests:
		body.Error.Type = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		body.Error.Type = "api_error"
	}
	return body
}
