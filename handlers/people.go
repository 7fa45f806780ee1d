package handlers

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/accessview"
)

type peoplePages struct{ *Router }

// MountPeople mounts the Access page's list of people and invitations.
func MountPeople(r *Router) {
	pages := peoplePages{r}
	r.Page(http.MethodGet, accessview.PeoplePath, rbac.Administer, func(c echo.Context, p rbac.Principal) error {
		return pages.draw(c, p, accessview.People{Role: string(rbac.Security)})
	})
	r.Page(http.MethodPost, accessview.PeoplePath+"/invitations", rbac.Administer, pages.invite)
	r.Page(http.MethodPost, accessview.PeoplePath+"/invitations/:id/withdraw", rbac.Administer, func(c echo.Context, p rbac.Principal) error {
		return pages.done(c, r.Access.Withdraw(c.Request().Context(), p, page.ID(c, "id")), "Invitation withdrawn. Its link no longer works.")
	})
	r.Page(http.MethodPost, accessview.PeoplePath+"/people/:id/role", rbac.Administer, pages.setRole)
	r.Page(http.MethodPost, accessview.PeoplePath+"/people/:id/sign-out", rbac.Administer, func(c echo.Context, p rbac.Principal) error {
		return pages.done(c, r.Access.SignOutPerson(c.Request().Context(), p, page.ID(c, "id")), "Their sessions have ended.")
	})
	r.Page(http.MethodPost, accessview.PeoplePath+"/people/:id/remove", rbac.Administer, func(c echo.Context, p rbac.Principal) error {
		return pages.done(c, r.Access.RemovePerson(c.Request().Context(), p, page.ID(c, "id")), "Removed. The API keys they made still reach memory: review them under API keys.")
	})
}

func (s peoplePages) draw(c echo.Context, p rbac.Principal, state accessview.People) (err error) {
	state.SelfID = p.UserID
	if state.People, err = s.Access.People(c.Request().Context(), p); err != nil {
		return err
	}
	if state.Invitations, err = s.Access.Invitations(c.Request().Context(), p); err != nil {
		return err
	}
	return page.RenderStatus(c, formStatus(state.Problems), accessview.PeoplePage(state))
}

func (s peoplePages) invite(c echo.Context, p rbac.Principal) error {
	state := accessview.People{Email: c.FormValue("email"), Role: c.FormValue("role")}
	token, err := s.Access.Invite(c.Request().Context(), p, state.Email, rbac.Role(state.Role))
	if err == nil {
		state.Link, state.Email = s.PublicURL.String()+"/invite/"+token, ""
	} else if state.Problems = page.Problems(err); state.Problems == nil {
		return err
	}
	return s.draw(c, p, state)
}

func (s peoplePages) setRole(c echo.Context, p rbac.Principal) error {
	err := s.Access.SetRole(c.Request().Context(), p, page.ID(c, "id"), rbac.Role(c.FormValue("role")))
	if err == nil && page.ID(c, "id") == p.UserID {
		return page.Done(c, accountPath, views.Toast{Message: "Your role is saved."})
	}
	return s.done(c, err, "Role saved. It holds from their next request.")
}

func (peoplePages) done(c echo.Context, err error, message string) error {
	if refusal := fault.From(err); refusal != nil && refusal.Status == http.StatusConflict {
		return page.Done(c, accessview.PeoplePath, views.Toast{Message: refusal.Message, Failed: true})
	} else if err != nil {
		return err
	}
	return page.Done(c, accessview.PeoplePath, views.Toast{Message: message})
}
