package handlers

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/integrationsview"
)

type integrationPages struct{ forwarding *siem.Service }

// MountIntegrations mounts the Integrations pages.
func MountIntegrations(r *Router, forwarding *siem.Service) {
	h := integrationPages{forwarding}
	mount := func(method, path string, handler Handler) {
		r.Page(method, integrationsview.Home+path, rbac.Investigate, handler)
	}
	mount(http.MethodGet, "", h.list)
	mount(http.MethodGet, "/new", h.blank)
	mount(http.MethodPost, "", h.create)
	mount(http.MethodGet, "/:id", h.show)
	mount(http.MethodGet, "/:id/edit", h.edit)
	mount(http.MethodPost, "/:id", h.update)
	mount(http.MethodPost, "/:id/test", h.sendSample)
	mount(http.MethodPost, "/:id/retry", h.retry)
	mount(http.MethodPost, "/:id/pause", h.enable(false, "Paused. New findings are not forwarded until you resume."))
	mount(http.MethodPost, "/:id/resume", h.enable(true, "Resumed."))
	mount(http.MethodPost, "/:id/delete", h.delete)
}

func (h integrationPages) list(c echo.Context, p rbac.Principal) error {
	integrations, err := h.forwarding.List(c.Request().Context(), p)
	if err != nil {
		return err
	}
	return page.Render(c, integrationsview.List(integrations))
}

func (h integrationPages) blank(c echo.Context, _ rbac.Principal) error {
	kind, known := siem.KindOf(c.QueryParam("kind"))
	if !known {
		return page.Redirect(c, integrationsview.Home)
	}
	shown := &siem.Integration{Kind: kind.ID, MinSeverity: siem.DefaultMinSeverity.String(), RetentionDays: siem.DefaultRetentionDays}
	return page.Render(c, integrationsview.Form(shown, nil))
}

func (h integrationPages) create(c echo.Context, p rbac.Principal) error {
	kind, known := siem.KindOf(c.FormValue("kind"))
	if !known {
		return fault.Invalid("kind", "Choose a kind of destination on the Integrations page.")
	}
	typed := &siem.Integration{Kind: kind.ID}
	made, err := h.forwarding.Create(c.Request().Context(), p, readIntegrationForm(c, typed))
	if err != nil {
		return redrawIntegration(c, typed, err)
	}
	return page.Done(c, integrationsview.URL(made.ID, ""), views.Toast{Message: "Integration added. Send a sample finding to check it."})
}

func (h integrationPages) edit(c echo.Context, p rbac.Principal) error {
	integration, err := h.forwarding.Get(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return err
	}
	return page.Render(c, integrationsview.Form(integration, nil))
}

func (h integrationPages) update(c echo.Context, p rbac.Principal) error {
	typed, err := h.forwarding.Get(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return err
	}
	if _, err := h.forwarding.Update(c.Request().Context(), p, typed.ID, readIntegrationForm(c, typed)); err != nil {
		return redrawIntegration(c, typed, err)
	}
	return page.Done(c, integrationsview.URL(typed.ID, ""), views.Toast{Message: "Saved."})
}

// readIntegrationForm also copies to typed what may be shown again, which the credentials may not.
func readIntegrationForm(c echo.Context, typed *siem.Integration) siem.IntegrationSettings {
	typed.Name, typed.Site, typed.Index = c.FormValue("name"), c.FormValue("site"), c.FormValue("index")
	typed.CACertificate, typed.MinSeverity = c.FormValue("ca_certificate"), c.FormValue("min_severity")
	typed.IncludeHeuristic = c.FormValue("include_heuristic") != ""
	settings := siem.IntegrationSettings{
		Kind: &typed.Kind, Name: &typed.Name, Site: &typed.Site, Index: &typed.Index, CACertificate: new(typed.CACertificate),
		MinSeverity: &typed.MinSeverity, IncludeHeuristic: &typed.IncludeHeuristic,
	}
	if strings.Contains(typed.CACertificate, "PRIVATE KEY") {
		typed.CACertificate = ""
	}
	if days := strings.TrimSpace(c.FormValue("retention_days")); days != "" {
		// Anything but a number gives 0, which the service refuses.
		typed.RetentionDays, _ = strconv.ParseInt(days, 10, 64)
		settings.RetentionDays = &typed.RetentionDays
	}
	for name, setting := range map[string]**string{"url": &settings.URL, "secret": &settings.Secret} {
		if value := strings.TrimSpace(c.FormValue(name)); value != "" || c.FormValue("remove_"+name) != "" {
			*setting = &value
		}
	}
	return settings
}

func redrawIntegration(c echo.Context, typed *siem.Integration, err error) error {
	problems := page.Problems(err)
	if problems == nil {
		return err
	}
	return page.RenderStatus(c, http.StatusUnprocessableEntity, integrationsview.Form(typed, problems))
}

func (h integrationPages) show(c echo.Context, p rbac.Principal) error { return h.showWith(c, p, nil) }

func (h integrationPages) showWith(c echo.Context, p rbac.Principal, sample *siem.SampleResult) (err error) {
	ctx, id := c.Request().Context(), page.ID(c, "id")
	detail := integrationsview.Detail{State: models.DeliveryState(c.QueryParam("state")), Sample: sample}
	detail.Cursor, _ = strconv.ParseInt(c.QueryParam("cursor"), 10, 64)
	if detail.Integration, err = h.forwarding.Get(ctx, p, id); err != nil {
		return err
	}
	if detail.Deliveries, detail.Next, err = h.forwarding.Log(ctx, p, id, detail.State, detail.Cursor); err != nil {
		return err
	}
	return page.Render(c, integrationsview.Show(detail))
}

func (h integrationPages) sendSample(c echo.Context, p rbac.Principal) error {
	result, err := h.forwarding.SendSample(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return err
	}
	if page.IsPartial(c) {
		return page.Render(c, integrationsview.Sample(result))
	}
	return h.showWith(c, p, result)
}

func (h integrationPages) retry(c echo.Context, p rbac.Principal) error {
	var only []int64
	if id, err := strconv.ParseInt(c.FormValue("delivery_id"), 10, 64); err == nil {
		only = append(only, id)
	}
	integration, err := h.forwarding.Retry(c.Request().Context(), p, page.ID(c, "id"), only...)
	if err != nil {
		return err
	}
	return page.Done(c, integrationsview.URL(integration.ID, ""), views.Toast{Message: "Sending again."})
}

func (h integrationPages) enable(enabled bool, done string) Handler {
	return func(c echo.Context, p rbac.Principal) error {
		integration, err := h.forwarding.Update(c.Request().Context(), p, page.ID(c, "id"), siem.IntegrationSettings{Enabled: &enabled})
		if err != nil {
			return err
		}
		return page.Done(c, integrationsview.URL(integration.ID, ""), views.Toast{Message: done})
	}
}

func (h integrationPages) delete(c echo.Context, p rbac.Principal) error {
	if err := h.forwarding.Delete(c.Request().Context(), p, page.ID(c, "id")); err != nil {
		return err
	}
	return page.Done(c, integrationsview.Home, views.Toast{Message: "Integration deleted."})
}
