// Package handlers is the web server: its router, and the dashboard's pages, a file per feature.
// The JSON routes are in package api.
package handlers

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/static"
)

// What a route may ask for in place of a permission.
const (
	// Public routes are open to all, and know no caller.
	Public rbac.Permission = "public"
	// Known routes take any valid key (JSON) or session (pages). What the caller may do there is
	// for the services to decide.
	Known rbac.Permission = "known"
)

// A Handler answers a request that was admitted for p.
type Handler func(c echo.Context, p rbac.Principal) error

// A Guard says who may use a route.
type Guard struct {
	Permission rbac.Permission
	// JSON routes take an API key and answer errors in JSON. The others are pages, and take a session.
	JSON bool
	// ProviderKey also accepts the key in x-api-key, where Anthropic's clients put it.
	ProviderKey bool
	// ErrorBody, if set, replaces {detail, code} for clients that expect another shape.
	ErrorBody func(status int, code, message string) any
}

// Config is what a router needs.
type Config struct {
	Store     *core.Core
	Access    *access.Service
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	PublicURL *url.URL
	// Proxies are the reverse proxies whose X-Forwarded-For is believed.
	Proxies []netip.Prefix
}

// A Router admits requests and passes them to their routes. A route with no guard cannot be reached.
type Router struct {
	Config
	// Echo is for adapters, which must Declare each route that they add.
	Echo *echo.Echo

	guards  map[route]Guard
	cookies *sessions.CookieStore
	origins *http.CrossOriginProtection
}

type route struct{ method, path string }

// NewRouter makes a router that serves only the static files.
func NewRouter(config Config) (*Router, error) {
	r := &Router{Config: config, Echo: echo.New(), guards: map[route]Guard{}, origins: http.NewCrossOriginProtection()}
	r.cookies = r.newCookieStore(access.SessionLife)
	r.Echo.HTTPErrorHandler = r.showError
	r.Echo.IPExtractor = clientAddress(config.Proxies)
	r.Echo.Use(r.observe(), r.protect, r.admit)
	r.Page(http.MethodGet, "/static/*", Public, Plain(static.Handler()))
	return r, r.origins.AddTrustedOrigin(config.PublicURL.String())
}

func clientAddress(proxies []netip.Prefix) echo.IPExtractor {
	if len(proxies) == 0 {
		return echo.ExtractIPDirect()
	}
	trusted := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range proxies {
		trusted = append(trusted, echo.TrustIPRange(&net.IPNet{IP: proxy.Masked().Addr().AsSlice(), Mask: net.CIDRMask(proxy.Bits(), proxy.Addr().BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(trusted...)
}

// Page mounts a page, or the target of a form, for people with a permission.
func (r *Router) Page(method, path string, permission rbac.Permission, handler Handler) {
	r.Handle(method, path, Guard{Permission: permission}, handler)
}

// Handle mounts a route behind a guard.
func (r *Router) Handle(method, path string, guard Guard, handler Handler) {
	r.Declare(method, path, guard)
	r.Echo.Add(method, path, func(c echo.Context) error { return handler(c, rbac.From(c.Request().Context())) })
}

// Declare sets the guard of a route.
func (r *Router) Declare(method, path string, guard Guard) {
	if _, taken := r.guards[route{method, path}]; taken || guard.Permission == "" {
		panic(fmt.Sprintf("%s %s must be mounted once, with a permission", method, path))
	}
	r.guards[route{method, path}] = guard
}

// GuardOf returns the guard of a route. Its permission is empty if there is none.
func (r *Router) GuardOf(method, path string) Guard { return r.guards[route{method, path}] }

func (r *Router) guardOf(c echo.Context) Guard { return r.GuardOf(c.Request().Method, c.Path()) }

// Plain adapts an http.Handler, which finds its caller with rbac.From.
func Plain(handler http.Handler) Handler {
	return func(c echo.Context, _ rbac.Principal) error {
		handler.ServeHTTP(c.Response(), c.Request())
		return nil
	}
}

func (r *Router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// Monitors probe with HEAD. The server, which keeps its own request, drops the body.
	if request.Method == http.MethodHead && r.GuardOf(http.MethodGet, request.URL.Path).Permission == Public {
		request = new(*request)
		request.Method = http.MethodGet
	}
	paced := pace(w, request, patience)
	defer paced.expectProgress()
	r.Echo.ServeHTTP(paced, paced.request)
}
