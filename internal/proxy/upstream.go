package proxy

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy/wire"
)

// A Kind is a family of providers that speak one API.
type Kind string

// The kinds.
const (
	OpenAI    Kind = "openai"
	Anthropic Kind = "anthropic"
)

// Kinds lists the kinds.
func Kinds() []Kind { return []Kind{OpenAI, Anthropic} }

// Title is the kind's name in a sentence.
func (k Kind) Title() string {
	if k == Anthropic {
		return "Anthropic"
	}
	return "OpenAI"
}

// DefaultURL is the vendor's own.
func (k Kind) DefaultURL() string {
	if k == Anthropic {
		return "https://api.anthropic.com/v1"
	}
	return "https://api.openai.com/v1"
}

// An Endpoint is a route that is relayed.
type Endpoint struct {
	Method, Path, Summary string
	// kind is empty where both have the route, and protocol where no memory is involved.
	kind     Kind
	protocol wire.Protocol
}

// Endpoints lists all that is relayed.
func Endpoints() []Endpoint {
	return []Endpoint{
		{http.MethodPost, "/v1/chat/completions", "Relay an OpenAI chat completion", OpenAI, wire.Chat},
		{http.MethodPost, "/v1/responses", "Relay an OpenAI response", OpenAI, wire.Responses},
		{http.MethodPost, "/v1/messages", "Relay an Anthropic message", Anthropic, wire.Messages},
		{http.MethodPost, "/v1/messages/count_tokens", "Count an Anthropic message's tokens, without memory", Anthropic, ""},
		{http.MethodGet, "/v1/models", "List the provider's models", "", ""},
	}
}

// Kinds lists the providers that may answer a request, the best first.
func (e Endpoint) Kinds(request *http.Request) []Kind {
	switch {
	case e.kind != "":
		return []Kind{e.kind}
	case request.Header.Get(versionHeader) != "" || request.Header.Get("X-Api-Key") != "":
		return []Kind{Anthropic, OpenAI}
	}
	return Kinds()
}

// An Upstream is a provider with its credential.
type Upstream struct {
	Kind Kind
	// URL is what comes before /models.
	URL        string
	credential string
}

// NewUpstream checks a provider's settings as they were typed. No address means the vendor's own.
func NewUpstream(kind Kind, address, credential string) (Upstream, error) {
	if kind != OpenAI && kind != Anthropic {
		return Upstream{}, fault.Invalid("kind", "The provider must be openai or anthropic.")
	}
	if strings.TrimSpace(address) == "" {
		address = kind.DefaultURL()
	}
	base, err := outbound.ParseURL("url", address)
	if err != nil {
		return Upstream{}, err
	}
	if base.RawQuery != "" {
		return Upstream{}, fault.Invalid("url", "Take the query (from the ? on) out of the URL.")
	}
	credential = strings.TrimPrefix(strings.TrimSpace(credential), "Bearer ")
	if credential == "" {
		return Upstream{}, fault.Invalid("credential", "Enter the provider's API key. It is needed again whenever the URL changes.")
	}
	if len(credential) > 8<<10 || strings.ContainsFunc(credential, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Upstream{}, fault.Invalid("credential", "The API key is too long, or holds a space or a character that no key has. Copy it again.")
	}
	return Upstream{kind, outbound.Origin(base) + basePath(kind, base), credential}, nil
}

// basePath takes a base URL as the vendor's client does, with or without /v1, or a whole endpoint.
func basePath(kind Kind, base *url.URL) string {
	path := strings.TrimRight(base.EscapedPath(), "/")
	for _, endpoint := range Endpoints() {
		if before, whole := strings.CutSuffix(path, strings.TrimPrefix(endpoint.Path, "/v1")); whole && endpoint.kind == kind {
			return before
		}
	}
	if path == "" || kind == Anthropic && !strings.HasSuffix(path, "/v1") {
		return path + "/v1"
	}
	return path
}
