package local

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const shortestToken = 16

// A Server admits local clients to a relay.
type Server struct {
	*proxy.Relay
	token     []byte
	memory    remote
	upstreams map[proxy.Kind]proxy.Upstream
}

// New checks a config and makes its server. allowed lists the private addresses that it may reach.
func New(config Config, allowed []string, log *slog.Logger, requestBytes int64) (*Server, error) {
	token := strings.TrimSpace(config.ClientToken)
	if len(token) < shortestToken {
		return nil, fmt.Errorf("client_token is missing, or shorter than %d characters: without one, any program on this machine could spend your credit", shortestToken)
	}
	guard, err := outbound.NewGuard(allowed)
	if err != nil {
		return nil, err
	}
	s := &Server{Relay: proxy.NewRelay(guard, log, requestBytes), token: []byte(token), upstreams: map[proxy.Kind]proxy.Upstream{}}
	for kind, provider := range map[proxy.Kind]ProviderConfig{proxy.OpenAI: config.OpenAI, proxy.Anthropic: config.Anthropic} {
		if provider.Credential == "" {
			continue
		}
		if s.upstreams[kind], err = proxy.NewUpstream(kind, provider.URL, provider.Credential); err == nil {
			_, err = guard.CheckURL("url", s.upstreams[kind].URL)
		}
		if err != nil {
			return nil, fmt.Errorf("[%s]: %w", kind, err)
		}
	}
	if len(s.upstreams) == 0 {
		return nil, errors.New("no provider is set: give [openai] or [anthropic] its credential")
	}
	if s.memory, err = newRemote(config.Memory, allowed); err != nil {
		return nil, fmt.Errorf("[memory]: %w", err)
	}
	return s, nil
}

func newRemote(config MemoryConfig, allowed []string) (remote, error) {
	// The memory server is often on the same machine.
	guard, err := outbound.NewGuard(append([]string{"127.0.0.0/8", "::1"}, allowed...))
	var base *url.URL
	if err == nil {
		base, err = guard.CheckURL("url", config.URL)
	}
	if err != nil {
		return remote{}, err
	}
	key := strings.TrimSpace(config.Key)
	if !strings.HasPrefix(key, rbac.KeyPrefix) {
		// A provider's credential pasted here by mistake must not reach the server.
		return remote{}, errors.New("key must be a mnemowatch API key: make one with mnemowatch key create NAME --scopes proxy,memory:read,memory:write")
	}
	return remote{guard.Client(), outbound.Origin(base) + strings.TrimRight(base.EscapedPath(), "/"), key}, nil
}

// CheckAddr refuses an address to listen on that other machines could reach.
func CheckAddr(addr string) error {
	if _, _, err := net.SplitHostPort(addr); err != nil || !isLoopback(addr) {
		return fmt.Errorf("--addr must be a loopback address and a port, such as 127.0.0.1:8765, not %q: to serve other machines, use mnemowatch serve", addr)
	}
	return nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	err := s.serve(w, request)
	if err == nil {
		return
	}
	shown := fault.From(err)
	if shown == nil || errors.Is(err, proxy.ErrCut) {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(shown.Status)
	_ = json.NewEncoder(w).Encode(proxy.ErrorBody(shown.Status, shown.Code, shown.Message))
}

func (s *Server) serve(w http.ResponseWriter, request *http.Request) error {
	if err := s.admit(request); err != nil {
		return err
	}
	endpoints := proxy.Endpoints()
	at := slices.IndexFunc(endpoints, func(e proxy.Endpoint) bool { return e.Method == request.Method && e.Path == request.URL.Path })
	if at < 0 {
		return fault.New(http.StatusNotFound, "Nothing is relayed at this address. An OpenAI client's base URL ends in /v1, and an Anthropic client's does not.")
	}
	kinds := endpoints[at].Kinds(request)
	for _, kind := range kinds {
		if upstream, set := s.upstreams[kind]; set {
			return s.Serve(w, request, endpoints[at], upstream, s.memory)
		}
	}
	return proxy.NoProvider(kinds[0], "Put its credential in the proxy's config file, and start the proxy again.")
}

func (s *Server) admit(request *http.Request) error {
	header := request.Header
	if len(header.Values("Origin")) > 0 || header.Get("Sec-Fetch-Site") != "" {
		return fault.Forbidden("Requests from a browser are refused: this one has an Origin or Sec-Fetch-Site header.")
	}
	// A page can make its own name resolve to this machine, but cannot change the Host that it sends.
	if !isLoopback(request.Host) {
		return fault.Forbidden("The Host header must name this machine: 127.0.0.1, [::1] or localhost.")
	}
	_, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	if subtle.ConstantTimeCompare([]byte(bearer), s.token)|subtle.ConstantTimeCompare([]byte(header.Get("X-Api-Key")), s.token) == 0 {
		return fault.New(http.StatusUnauthorized, "The client token is missing or wrong. Use client_token from the proxy's config file as the API key.")
	}
	return nil
}
