package handlers

import (
	"net/http"
	"regexp"
	"time"

	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/sso"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/accessview"
)

const (
	home          = "/security"
	attemptCookie = "mnemowatch_sso"
	attemptLife   = 10 * time.Minute
)

type signInPages struct {
	*Router
	// provider is nil without single sign-on.
	provider *sso.Provider
	attempts *sessions.CookieStore
}

// MountSignIn mounts the ways in: passwords, single sign-on and one-time links.
func MountSignIn(r *Router, provider *sso.Provider) {
	pages := signInPages{r, provider, r.newCookieStore(attemptLife)}
	r.Page(http.MethodGet, "/login", Public, pages.showLogin)
	r.Page(http.MethodPost, "/login", Public, pages.signIn)
	for _, path := range []string{"/invite/:token", "/setup/:token"} {
		r.Page(http.MethodGet, path, Public, func(c echo.Context, _ rbac.Principal) error { return pages.showOffer(c, nil) })
		r.Page(http.MethodPost, path, Public, pages.acceptOffer)
	}
	if provider != nil {
		r.Page(http.MethodGet, "/login/sso", Public, pages.leaveForProvider)
		r.Page(http.MethodGet, sso.CallbackPath, Public, pages.returnFromProvider)
	}
}

// afterSignIn returns where to go next, which is never another site.
func afterSignIn(next string) string {
	if ours, _ := regexp.MatchString(`^/(account|(invite|setup)/[0-9a-f]+)$`, next); ours {
		return next
	}
	return page.Local(next, home)
}

func (s signInPages) showLogin(c echo.Context, _ rbac.Principal) error {
	return s.drawLogin(c, nil)
}

func (s signInPages) drawLogin(c echo.Context, refusal error) (err error) {
	ctx, status := c.Request().Context(), http.StatusOK
	login := accessview.Login{
		Email: c.Request().PostFormValue("email"), Next: afterSignIn(c.FormValue("next")),
		Passwords: !s.Access.PasswordsOff, SingleSignOn: s.provider != nil,
	}
	if refusal != nil {
		setRetryAfter(c, refusal)
		shown := Explain(ctx, refusal)
		status, login.Problem = shown.Status, shown.Message
	}
	if login.NeedsSetup, err = s.Access.NeedsSetup(ctx); err != nil {
		return err
	}
	return page.RenderStatus(c, status, accessview.LoginPage(login))
}

func (s signInPages) signIn(c echo.Context, _ rbac.Principal) error {
	form := c.Request().PostFormValue
	token, err := s.Access.SignIn(c.Request().Context(), form("email"), form("password"), c.RealIP())
	if err != nil {
		return s.drawLogin(c, err)
	}
	return s.enter(c, token, form("next"))
}

func (s signInPages) enter(c echo.Context, token, next string) error {
	if err := s.keepSession(c, token); err != nil {
		return err
	}
	return page.Redirect(c, afterSignIn(next))
}

func (s signInPages) leaveForProvider(c echo.Context, _ rbac.Principal) error {
	// The provider sends people back to the public address, where a cookie set under another name is not seen.
	if c.Request().Host != s.PublicURL.Host && c.QueryParam("moved") == "" {
		return c.Redirect(http.StatusSeeOther, s.PublicURL.String()+views.URL("/login/sso", "next", c.QueryParam("next"), "moved", "1"))
	}
	address, attempt, err := s.provider.Begin(c.Request().Context())
	if err != nil {
		return s.drawProviderFailure(c, err)
	}
	held := cookie(c, s.attempts, attemptCookie)
	held.Values["attempt"] = []string{attempt.State, attempt.Nonce, attempt.Verifier, afterSignIn(c.QueryParam("next"))}
	if err := held.Save(c.Request(), c.Response()); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, address)
}

func (s signInPages) returnFromProvider(c echo.Context, _ rbac.Principal) error {
	ctx, held := c.Request().Context(), cookie(c, s.attempts, attemptCookie)
	var attempt sso.Attempt
	var next string
	if kept, ok := held.Values["attempt"].([]string); ok {
		attempt, next = sso.Attempt{State: kept[0], Nonce: kept[1], Verifier: kept[2]}, kept[3]
	}
	if err := dropCookie(c, held); err != nil {
		return err
	}
	identity, err := s.provider.Finish(ctx, attempt, c.QueryParams())
	if err != nil {
		return s.drawProviderFailure(c, err)
	}
	token, err := s.Access.SignInAs(ctx, identity, c.RealIP())
	if err != nil {
		return s.drawLogin(c, err)
	}
	return s.enter(c, token, next)
}

func (s signInPages) drawProviderFailure(c echo.Context, err error) error {
	shown := Explain(c.Request().Context(), err)
	if shown.Status == http.StatusInternalServerError {
		shown.Status = http.StatusBadGateway
		shown.Message = "The identity provider could not be reached, or its answer was not valid. The server's log has the cause under request " +
			c.Response().Header().Get(echo.HeaderXRequestID) + "."
	}
	return s.drawLogin(c, shown)
}
