package handlers

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/proxyview"
)

const proxyReceiptsPerPage = 50

type proxyPages struct {
	providers *proxy.Providers
	calls     *proxy.Service
	publicURL string
}

// MountProxy mounts the Proxy pages.
func MountProxy(r *Router, providers *proxy.Providers, calls *proxy.Service) {
	h := proxyPages{providers, calls, r.PublicURL.String()}
	r.Page(http.MethodGet, proxyview.Home, rbac.Investigate, func(c echo.Context, p rbac.Principal) error {
		return h.draw(c, p, http.StatusOK, proxyview.Refused{})
	})
	r.Page(http.MethodGet, proxyview.Home+"/requests/:id", rbac.Investigate, h.receipt)
	r.Page(http.MethodPost, proxyview.Home+"/providers/:kind", rbac.Administer, h.set)
	r.Page(http.MethodPost, proxyview.Home+"/providers/:kind/remove", rbac.Administer, h.remove)
}

func (h proxyPages) draw(c echo.Context, p rbac.Principal, status int, refused proxyview.Refused) (err error) {
	ctx := c.Request().Context()
	state := proxyview.State{PublicURL: h.publicURL, RetentionDays: h.calls.RetentionDays, AgentID: c.QueryParam("agent_id"), Refused: refused}
	state.Cursor, _ = strconv.ParseInt(c.QueryParam("cursor"), 10, 64)
	if state.Providers, err = h.providers.List(ctx, p); err != nil {
		return err
	}
	if state.Receipts, state.Next, err = h.calls.Receipts(ctx, p, state.AgentID, state.Cursor, proxyReceiptsPerPage); err != nil {
		return err
	}
	return page.RenderStatus(c, status, proxyview.Overview(state))
}

func (h proxyPages) receipt(c echo.Context, p rbac.Principal) error {
	receipt, err := h.calls.Receipt(c.Request().Context(), p, c.Param("id"))
	if err != nil {
		return err
	}
	return page.Render(c, proxyview.Receipt(receipt))
}

func (h proxyPages) set(c echo.Context, p rbac.Principal) error {
	kind := proxy.Kind(c.Param("kind"))
	upstream, err := proxy.NewUpstream(kind, c.FormValue("url"), c.FormValue("credential"))
	if err == nil {
		err = h.providers.Set(c.Request().Context(), p, upstream)
	}
	if problems := page.Problems(err); problems != nil && problems["kind"] == "" {
		return h.draw(c, p, http.StatusUnprocessableEntity, proxyview.Refused{Kind: kind, URL: c.FormValue("url"), Problems: problems})
	} else if err != nil {
		return err
	}
	return page.Done(c, proxyview.Home, views.Toast{Message: kind.Title() + " provider saved."})
}

func (h proxyPages) remove(c echo.Context, p rbac.Principal) error {
	kind := proxy.Kind(c.Param("kind"))
	if err := h.providers.Remove(c.Request().Context(), p, kind); err != nil {
		return err
	}
	return page.Done(c, proxyview.Home, views.Toast{Message: kind.Title() + " provider removed."})
}
