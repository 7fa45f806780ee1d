package handlers

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/respondview"
)

type agentPages struct {
	respond *respond.Service
	access  *access.Service
}

// MountAgents mounts the Agents page, and what is done about a compromised agent.
func MountAgents(r *Router, service *respond.Service, keys *access.Service) {
	h := agentPages{service, keys}
	r.Page(http.MethodGet, respondview.AgentsPath, rbac.Investigate, h.list)
	r.Page(http.MethodPost, respondview.AgentsPath+"/revoke-keys", rbac.Investigate, h.revoke)
	r.Page(http.MethodGet, respondview.AgentsPath+"/revert", rbac.Investigate, h.preview)
	r.Page(http.MethodPost, respondview.AgentsPath+"/revert", rbac.Investigate, h.revert)
}

func (h agentPages) list(c echo.Context, p rbac.Principal) error {
	if name := c.QueryParam("agent"); name != "" {
		return h.show(c, p, triage.Redact(name))
	}
	offset, _ := strconv.Atoi(c.QueryParam("offset"))
	search := triage.Redact(c.QueryParam("q"))
	roster, err := h.respond.Agents(c.Request().Context(), p, search, offset)
	if err != nil {
		return err
	}
	return page.Render(c, respondview.AgentsPage(roster, search, max(offset, 0)))
}

func (h agentPages) show(c echo.Context, p rbac.Principal, name string) error {
	profile, err := h.respond.Agent(c.Request().Context(), p, name)
	if err != nil {
		return err
	}
	keys, err := h.access.AgentKeys(c.Request().Context(), p, name)
	if err != nil {
		return err
	}
	return page.Render(c, respondview.AgentPage(profile, keys, h.respond.Excerpt))
}

func (h agentPages) revoke(c echo.Context, p rbac.Principal) error {
	name := c.FormValue("agent")
	if err := respond.CheckAgent(name); err != nil {
		return err
	}
	revoked, err := h.access.RevokeAgentKeys(c.Request().Context(), p, name)
	if err != nil {
		return err
	}
	return page.Done(c, respondview.AgentURL(name), views.Toast{Message: views.Count(len(revoked), "key", "keys") + " revoked."})
}

func compromiseOf(c echo.Context) (respond.Compromise, error) {
	since, err := amfs.ParseTime("since", strings.TrimSpace(c.FormValue("since")))
	return respond.Compromise{AgentID: triage.Redact(c.FormValue("agent")), Since: since}, err
}

func (h agentPages) preview(c echo.Context, p rbac.Principal) error {
	compromise, err := compromiseOf(c)
	var plan respond.Plan
	if err == nil {
		plan, err = h.respond.PlanRevert(c.Request().Context(), p, compromise)
	}
	problem, status := page.Problems(err)["since"], http.StatusOK
	if problem != "" {
		status = http.StatusUnprocessableEntity
	} else if err != nil {
		return err
	}
	return page.RenderStatus(c, status, respondview.RevertPage(compromise, plan, problem, h.respond.Excerpt))
}

func (h agentPages) revert(c echo.Context, p rbac.Principal) error {
	compromise, err := compromiseOf(c)
	if err != nil {
		return err
	}
	back := respondview.AgentURL(compromise.AgentID)
	done, err := h.respond.RevertAgent(c.Request().Context(), p, compromise)
	if err != nil {
		return refusedWithToast(c, back, err)
	}
	toast := views.Toast{Message: fmt.Sprintf("%s reverted, %s quarantined, %s kept.",
		views.Count(done.Reverted, "entry", "entries"), views.Number(done.Quarantined), views.Number(done.Kept))}
	if done.Response.ID != 0 {
		toast.UndoURL = respondview.UndoURL(done.Response.ID)
	}
	if done.More {
		toast.Message += " More remain: revert again to go on."
		toast.Failed, back = true, page.Back(c, back)
	}
	return page.Done(c, back, toast)
}
