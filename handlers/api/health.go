package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/version"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const pingTimeout = 3 * time.Second

type health struct {
	Status        string `json:"status"`
	Version       string `json:"version"`
	SchemaVersion string `json:"schema_version"`
}

// MountHealth mounts the probes. Only /livez succeeds while the database is away.
func MountHealth(a *API) {
	healthy := health{"ok", version.String(), amfs.Version}
	live := func(context.Context, rbac.Principal, *struct{}) (*Reply[health], error) {
		return &Reply[health]{healthy}, nil
	}
	ready := func(ctx context.Context, p rbac.Principal, in *struct{}) (*Reply[health], error) {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		if a.router.Store.DB.Ping(ctx) != nil {
			return nil, fault.New(http.StatusServiceUnavailable, "The database does not answer.")
		}
		return live(ctx, p, in)
	}
	probe := func(path, summary string) Route {
		return Route{Method: http.MethodGet, Path: path, Permission: handlers.Public, Summary: summary, Tag: "Server"}
	}
	// AMFS clients probe the root, where people expect the dashboard.
	a.Raw(probe("/", "Check that the process runs, or open the dashboard"), func(c echo.Context, _ rbac.Principal) error {
		if strings.Contains(c.Request().Header.Get(echo.HeaderAccept), echo.MIMETextHTML) {
			return c.Redirect(http.StatusSeeOther, "/security")
		}
		return c.JSON(http.StatusOK, healthy)
	})
	Register(a, probe("/livez", "Check that the process runs"), live)
	for _, path := range []string{"/readyz", "/health", V1 + "/health"} {
		Register(a, probe(path, "Check that the server and its database answer"), ready)
	}
}
