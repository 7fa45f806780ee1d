package handlers

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/governview"
)

type settingsPages struct{ policies *govern.Service }

// MountSettings mounts the Settings page, which analysts can read and admins change.
func MountSettings(r *Router, policies *govern.Service) {
	h := settingsPages{policies}
	r.Page(http.MethodGet, governview.SettingsURL, rbac.Investigate, h.show)
	r.Page(http.MethodPost, governview.SettingsURL, rbac.Administer, h.save)
}

func (h settingsPages) show(c echo.Context, p rbac.Principal) error {
	settings, err := h.policies.Settings(c.Request().Context(), p)
	if err != nil {
		return err
	}
	return page.Render(c, governview.Settings(governview.SettingsFormOf(settings)))
}

func (h settingsPages) save(c echo.Context, p rbac.Principal) (err error) {
	ctx, form := c.Request().Context(), governview.SettingsForm{Values: formValues(c)}
	form.Quarantines, err = quarantineToConfirm(c, func() (int64, error) { return h.policies.SettingsWouldQuarantine(ctx, p, form.Apply) })
	if form.Quarantines > 0 {
		return page.Render(c, governview.Settings(form))
	}
	if err == nil {
		_, err = h.policies.ChangeSettings(ctx, p, form.Apply)
	}
	if form.Problems = page.Problems(err); form.Problems != nil {
		return page.RenderStatus(c, http.StatusUnprocessableEntity, governview.Settings(form))
	}
	if err != nil {
		return err
	}
	return page.Done(c, governview.SettingsURL, views.Toast{Message: "Settings saved. They apply to new writes now, and existing entries are being rescanned."})
}
