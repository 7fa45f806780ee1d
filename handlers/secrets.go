package handlers

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/credentials"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/secretsview"
)

type secretPages struct{ credentials *credentials.Service }

// MountSecrets mounts the Secrets page.
func MountSecrets(r *Router, service *credentials.Service) {
	h, one := secretPages{service}, secretsview.Path+"/:id"
	r.Page(http.MethodGet, secretsview.Path, rbac.Investigate, h.list)
	r.Page(http.MethodGet, one, rbac.Investigate, h.show)
	r.Page(http.MethodPost, one+"/rotated", rbac.Investigate, h.setRotated(true))
	r.Page(http.MethodPost, one+"/not-rotated", rbac.Investigate, h.setRotated(false))
	r.Page(http.MethodPost, one+"/check", rbac.Investigate, h.check)
}

func (h secretPages) list(c echo.Context, p rbac.Principal) error {
	offset, _ := strconv.Atoi(c.QueryParam("offset"))
	rotated := c.QueryParam("rotated") == "true"
	inventory, err := h.credentials.List(c.Request().Context(), p, rotated, offset)
	if err != nil {
		return err
	}
	return page.Render(c, secretsview.ListPage(inventory, rotated, max(offset, 0)))
}

func (h secretPages) show(c echo.Context, p rbac.Principal) error {
	dossier, err := h.credentials.Get(c.Request().Context(), p, c.Param("id"))
	if err != nil {
		return err
	}
	return page.Render(c, secretsview.SecretPage(dossier))
}

func (h secretPages) setRotated(rotated bool) Handler {
	return func(c echo.Context, p rbac.Principal) error {
		if err := h.credentials.SetRotated(c.Request().Context(), p, c.Param("id"), rotated); err != nil {
			return err
		}
		self, toast := secretsview.SecretPath(c.Param("id")), views.Toast{Message: "No longer marked rotated."}
		if rotated {
			toast = views.Toast{Message: "Marked rotated. Its findings are resolved.", UndoURL: self + "/not-rotated"}
		}
		return page.Done(c, page.Back(c, self), toast)
	}
}

func (h secretPages) check(c echo.Context, p rbac.Principal) error {
	self := secretsview.SecretPath(c.Param("id"))
	if err := h.credentials.Check(c.Request().Context(), p, c.Param("id")); err != nil {
		return refusedWithToast(c, self, err)
	}
	return page.Done(c, self, views.Toast{Message: "It is next in line. Reload in a few seconds for the answer."})
}
