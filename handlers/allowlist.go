package handlers

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/governview"
)

type allowlistPages struct{ policies *govern.Service }

// MountAllowlist mounts the Allowlist pages.
func MountAllowlist(r *Router, policies *govern.Service) {
	h := allowlistPages{policies}
	mount := func(method, path string, handler Handler) {
		r.Page(method, governview.AllowlistURL+path, rbac.Investigate, handler)
	}
	mount(http.MethodGet, "", h.list)
	mount(http.MethodGet, "/new", h.blank)
	mount(http.MethodPost, "", h.save)
	mount(http.MethodPost, "/preview", h.preview)
	mount(http.MethodGet, "/:id", h.edit)
	mount(http.MethodPost, "/:id", h.save)
	mount(http.MethodPost, "/:id/delete", h.delete)
}

func (h allowlistPages) list(c echo.Context, p rbac.Principal) error {
	entries, err := h.policies.Allowlist(c.Request().Context(), p)
	if err != nil {
		return err
	}
	return page.Render(c, governview.Allowlist(entries))
}

// blank takes first values from the query, so that a finding's page can suggest an entry.
func (h allowlistPages) blank(c echo.Context, _ rbac.Principal) error {
	return page.Render(c, governview.AllowanceEditor(governview.AllowanceForm{Values: c.QueryParams()}))
}

func (h allowlistPages) edit(c echo.Context, p rbac.Principal) error {
	entry, err := h.policies.Allowance(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return err
	}
	return page.Render(c, governview.AllowanceEditor(governview.AllowanceFormOf(entry)))
}

func (h allowlistPages) preview(c echo.Context, p rbac.Principal) error {
	form := governview.AllowanceForm{Values: formValues(c)}
	if strings.TrimSpace(form.Get("glob")) == "" {
		return page.Render(c, governview.NoPreview(form.Subject(), nil))
	}
	return livePreview(c, form.Subject(), func(pace govern.Pace) (*govern.Preview, error) {
		var entry models.AllowlistEntry
		if err := form.Apply(&entry); err != nil {
			return nil, err
		}
		return h.policies.PreviewAllowance(c.Request().Context(), p, entry, pace)
	})
}

func (h allowlistPages) save(c echo.Context, p rbac.Principal) error {
	form := governview.AllowanceForm{ID: page.ID(c, "id"), Values: formValues(c)}
	id := &form.ID
	if c.Param("id") == "" {
		id = nil
	}
	_, err := h.policies.SaveAllowance(c.Request().Context(), p, id, form.Apply)
	if form.Problems = page.Problems(err); form.Problems != nil {
		return page.RenderStatus(c, http.StatusUnprocessableEntity, governview.AllowanceEditor(form))
	}
	if err != nil {
		return err
	}
	return page.Done(c, governview.AllowlistURL, views.Toast{Message: "Allowlist saved. Open findings that it covers resolve with the rescan."})
}

func (h allowlistPages) delete(c echo.Context, p rbac.Principal) error {
	if err := h.policies.DeleteAllowance(c.Request().Context(), p, page.ID(c, "id")); err != nil {
		return err
	}
	return page.Done(c, governview.AllowlistURL, views.Toast{Message: "Entry removed. The paths that it covered are being rescanned."})
}
