package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// publicRoutes are all that a stranger may reach. Adding one is a decision, so it is made here too.
var publicRoutes = []string{
	"GET /", "GET /health", "GET /livez", "GET /readyz", "GET /api/v1/health", "GET /openapi.json", "GET /api/v1/signing-key",
	"GET /static/*", "GET /login", "POST /login", "GET /login/sso", "GET /login/sso/callback",
	"GET /setup/:token", "POST /setup/:token", "GET /invite/:token", "POST /invite/:token",
}

// ownAccountRoutes are all that a member may reach besides.
var ownAccountRoutes = []string{"GET /account", "POST /account/password", "POST /account/sign-out-others", "POST /tenant", "POST /logout"}

// wholeServer has every feature mounted. Nothing contacts its identity provider.
type wholeServer struct {
	*server
	operator rbac.Principal
	t        *testing.T
}

func assembleAll(t *testing.T) wholeServer {
	t.Helper()
	var command serveCommand
	if _, err := kong.Must(&command).Parse([]string{"--data", t.TempDir(), "--database-url=", "--oidc-issuer=https://idp.invalid", "--oidc-client-id=test"}); err != nil {
		t.Fatal(err)
	}
	store, err := command.open(t.Context(), command.Limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	s, err := command.assemble(t.Context(), &console{Out: io.Discard, Err: io.Discard}, store, &url.URL{Scheme: "http", Host: "example.com"})
	if err != nil {
		t.Fatal(err)
	}
	operator, err := store.Operator(t.Context(), "default", "default")
	if err != nil {
		t.Fatal(err)
	}
	return wholeServer{s, operator, t}
}

func (s wholeServer) call(method, path, body string, header http.Header) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = header
	s.Router.ServeHTTP(answer, request)
	return answer
}

func (s wholeServer) session(role rbac.Role) http.Header {
	email := string(role) + "@example.com"
	if _, err := s.Access.CreateUser(s.t.Context(), s.operator, email, "long-enough", role); err != nil {
		s.t.Fatal(err)
	}
	answer := s.call(http.MethodPost, "/login", "password=long-enough&email="+email, http.Header{"Content-Type": {echo.MIMEApplicationForm}})
	cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
	return http.Header{"Cookie": {cookie}}
}

func (s wholeServer) keyWithout(permission rbac.Permission) http.Header {
	scopes := slices.DeleteFunc(rbac.Scopes(), func(scope rbac.Permission) bool { return scope == permission })
	key, err := s.Access.CreateKey(s.t.Context(), s.operator, access.KeyRequest{Name: "walker", Scopes: scopes})
	if err != nil {
		s.t.Fatal(err)
	}
	return http.Header{"Authorization": {"Bearer " + key.Token}}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	s := assembleAll(t)
	member, analyst, admin := s.session(rbac.Member), s.session(rbac.Security), s.session(rbac.Admin)
	admin.Set("Sec-Fetch-Site", "cross-site")
	parameter := regexp.MustCompile(`:\w+|\*`)
	for _, route := range s.Router.Echo.Routes() {
		name, guard := route.Method+" "+route.Path, s.Router.GuardOf(route.Method, route.Path)
		if listed := slices.Contains(publicRoutes, name); guard.Permission == "" || listed != (guard.Permission == handlers.Public) {
			t.Errorf("%s has the permission %q; listed as public: %v", name, guard.Permission, listed)
			continue
		}
		refuses := func(who string, header http.Header, status int) {
			answer := s.call(route.Method, parameter.ReplaceAllString(route.Path, "1"), "", header)
			if answer.Code != status || status == http.StatusSeeOther && !strings.HasPrefix(answer.Header().Get("Location"), "/login") {
				t.Errorf("%s answers %s with %d, want %d", name, who, answer.Code, status)
			}
		}
		if route.Method != http.MethodGet {
			refuses("another site", admin, http.StatusForbidden)
		}
		if guard.Permission == handlers.Public {
			continue
		}
		forTeam := guard.Permission == rbac.Investigate || guard.Permission == rbac.Administer
		if strings.Contains(route.Path, "/security") && !forTeam {
			t.Errorf("%s needs only %s", name, guard.Permission)
		}
		stranger, lacking := http.StatusSeeOther, http.StatusSeeOther
		if guard.JSON {
			stranger, lacking = http.StatusUnauthorized, http.StatusForbidden
		}
		refuses("a stranger", http.Header{}, stranger)
		refuses("an unknown key", http.Header{"Authorization": {"Bearer " + rbac.KeyPrefix + "unknown"}}, stranger)
		if !guard.JSON || guard.Permission != handlers.Known {
			refuses("a key with every other scope", s.keyWithout(guard.Permission), lacking)
		}
		if guard.JSON && !forTeam {
			refuses("a member", member, http.StatusUnauthorized)
		} else if !slices.Contains(ownAccountRoutes, name) {
			refuses("a member", member, http.StatusForbidden)
		}
		if guard.Permission == rbac.Administer {
			refuses("the security role", analyst, http.StatusForbidden)
		}
	}
}

func TestARouteWithNoGuardCannotBeReached(t *testing.T) {
	s := assembleAll(t)
	s.Router.Echo.GET("/forgotten", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	if answer := s.call(http.MethodGet, "/forgotten", "", s.session(rbac.Admin)); answer.Code != http.StatusNotFound {
		t.Errorf("status %d", answer.Code)
	}
}

func TestOpenAPIDescribesEveryJSONRouteOnce(t *testing.T) {
	s := assembleAll(t)
	var description struct {
		Paths map[string]map[string]struct{ OperationID, Summary string }
	}
	if err := json.Unmarshal(s.call(http.MethodGet, "/openapi.json", "", http.Header{}).Body.Bytes(), &description); err != nil {
		t.Fatal(err)
	}
	ids := map[string]bool{}
	for path, methods := range description.Paths {
		for method, operation := range methods {
			if ids[operation.OperationID] || operation.Summary == "" {
				t.Errorf("%s %s has no summary, or shares its id", method, path)
			}
			ids[operation.OperationID] = true
		}
	}
	routes := slices.DeleteFunc(s.Router.Echo.Routes(), func(route *echo.Route) bool { return !s.Router.GuardOf(route.Method, route.Path).JSON })
	if len(ids) != len(routes) {
		t.Errorf("%d operations describe %d routes", len(ids), len(routes))
	}
}

func TestEveryServerFlagHasAVariable(t *testing.T) {
	for _, flag := range kong.Must(&serveCommand{}).Model.Flags {
		if want := "MNEMOWATCH_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); flag.Name != "help" && !slices.Contains(flag.Envs, want) {
			t.Errorf("--%s has the variables %v, want %s", flag.Name, flag.Envs, want)
		}
	}
}

func TestLoggedErrorsAreRedacted(t *testing.T) {
	var log strings.Builder
	password, _ := rbac.NewToken("")
	LogFlags{}.logger(&log).Error("failed", "error", &url.Error{Op: "dial", URL: "postgres://app:" + password + "@db.internal/app", Err: io.EOF})
	if strings.Contains(log.String(), password) || !strings.Contains(log.String(), "db.internal") {
		t.Error(log.String())
	}
}
