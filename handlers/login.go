package handlers

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views/accessview"
)

const home = "/security"

// MountSignIn mounts the ways in and out.
func MountSignIn(r *Router) {
	r.Page(http.MethodGet, "/login", Public, func(c echo.Context, _ rbac.Principal) error {
		return page.Render(c, accessview.LoginPage(accessview.Login{Passwords: true}))
	})
	r.Page(http.MethodPost, "/login", Public, func(c echo.Context, _ rbac.Principal) error {
		token, err := r.Access.SignIn(c.Request().Context(), c.FormValue("email"), c.FormValue("password"), c.RealIP())
		if err != nil {
			return err
		}
		if err := r.keepSession(c, token); err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, home)
	})
}
