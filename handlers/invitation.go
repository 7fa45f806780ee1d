package handlers

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/accessview"
)

// offered returns what a link offers, and the visitor if they can take it as they are signed in.
func (s signInPages) offered(c echo.Context) (*access.Offer, *access.Visitor, error) {
	offer, err := s.Access.Offer(c.Request().Context(), c.Param("token"))
	if err != nil {
		return nil, nil, err
	}
	if visitor, err := s.visit(c); err == nil && (offer.Email == "" || offer.Email == visitor.Name) {
		return offer, visitor, nil
	}
	return offer, nil, nil
}

func (s signInPages) showOffer(c echo.Context, problems views.Problems) error {
	offer, visitor, err := s.offered(c)
	if err != nil {
		return err
	}
	invitation := accessview.Invitation{Offer: offer, TypedEmail: c.Request().PostFormValue("email"), Passwords: !s.Access.PasswordsOff, Problems: problems}
	if visitor != nil {
		invitation.SignedInAs = visitor.Name
	}
	if s.provider != nil {
		next := c.Request().URL.Path
		if offer.Email != "" && offer.Tenant == s.provider.Tenant {
			// Signing in takes up an invitation to the provider's own tenant.
			next = ""
		}
		invitation.SingleSignOnURL = views.URL("/login/sso", "next", next)
	}
	return page.RenderStatus(c, formStatus(problems), accessview.InvitationPage(invitation))
}

func (s signInPages) acceptOffer(c echo.Context, _ rbac.Principal) error {
	ctx, form := c.Request().Context(), c.Request().PostFormValue
	_, visitor, err := s.offered(c)
	if err != nil {
		return err
	}
	if visitor != nil {
		if err := s.Access.Join(ctx, visitor, c.Param("token")); err != nil {
			return err
		}
		return page.Redirect(c, home)
	}
	token, err := s.Access.Accept(ctx, c.Param("token"), form("email"), form("password"), c.RealIP())
	if problems := page.Problems(err); problems != nil {
		return s.showOffer(c, problems)
	} else if err != nil {
		return err
	}
	return s.enter(c, token, home)
}

// formStatus is the status of a page whose form may have been redrawn.
func formStatus(problems views.Problems) int {
	if len(problems) > 0 {
		return http.StatusUnprocessableEntity
	}
	return http.StatusOK
}
