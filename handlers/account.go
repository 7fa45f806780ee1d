package handlers

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/accessview"
)

const accountPath = "/account"

type accountPages struct{ *Router }

// MountAccount mounts what anyone who is signed in may do about their own sign-in.
func MountAccount(r *Router) {
	pages := accountPages{r}
	r.Page(http.MethodGet, accountPath, Known, func(c echo.Context, _ rbac.Principal) error { return pages.draw(c, nil) })
	r.Page(http.MethodPost, accountPath+"/password", Known, pages.changePassword)
	r.Page(http.MethodPost, accountPath+"/sign-out-others", Known, pages.signOutOthers)
	r.Page(http.MethodPost, "/tenant", Known, pages.switchTenant)
	r.Page(http.MethodPost, "/logout", Known, pages.signOut)
}

func (a accountPages) draw(c echo.Context, problems views.Problems) error {
	account, err := a.Access.Account(c.Request().Context(), visitorOf(c))
	if err != nil {
		return err
	}
	return page.RenderStatus(c, formStatus(problems), accessview.AccountPage(visitorOf(c), account, problems))
}

func (a accountPages) changePassword(c echo.Context, _ rbac.Principal) error {
	form := c.Request().PostForm
	if form.Get("password") != form.Get("again") {
		return a.draw(c, views.Problems{"again": "The two new passwords differ. Type them again."})
	}
	token, err := a.Access.ChangePassword(c.Request().Context(), visitorOf(c), form.Get("current"), form.Get("password"), c.RealIP())
	if problems := page.Problems(err); problems != nil {
		return a.draw(c, problems)
	} else if err != nil {
		return err
	}
	if err := a.keepSession(c, token); err != nil {
		return err
	}
	return page.Done(c, accountPath, views.Toast{Message: "Password changed. Your other sessions have ended."})
}

func (a accountPages) signOutOthers(c echo.Context, _ rbac.Principal) error {
	if err := a.Access.SignOutOthers(c.Request().Context(), visitorOf(c)); err != nil {
		return err
	}
	return page.Done(c, accountPath, views.Toast{Message: "Your other sessions have ended."})
}

func (a accountPages) switchTenant(c echo.Context, _ rbac.Principal) error {
	tenantID, _ := strconv.ParseInt(c.FormValue("tenant"), 10, 64)
	if err := a.Access.SwitchTenant(c.Request().Context(), visitorOf(c), tenantID); err != nil {
		return err
	}
	return page.Redirect(c, home)
}

func (a accountPages) signOut(c echo.Context, _ rbac.Principal) error {
	if err := a.Access.SignOut(c.Request().Context(), visitorOf(c)); err != nil {
		return err
	}
	if err := dropCookie(c, cookie(c, a.cookies, sessionCookie)); err != nil {
		return err
	}
	return page.Redirect(c, "/login")
}
