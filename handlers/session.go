package handlers

import (
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
)

const (
	sessionCookie = "mnemowatch_session"
	tokenField    = "token"
	visitorKey    = "visitor"
)

func (r *Router) newCookieStore(life time.Duration) *sessions.CookieStore {
	store := sessions.NewCookieStore(r.Store.Keys.Key("cookie signing"), r.Store.Keys.Key("cookie encryption"))
	store.Options = &sessions.Options{Path: "/", HttpOnly: true, Secure: r.secure(), SameSite: http.SameSiteLaxMode}
	store.MaxAge(int(life.Seconds()))
	return store
}

// cookie returns what a cookie holds: nothing, if it is missing, expired or not ours.
func cookie(c echo.Context, store *sessions.CookieStore, name string) *sessions.Session {
	if store.Options.Secure {
		// Browsers let no other host of the domain set a cookie of this name.
		name = "__Host-" + name
	}
	held, _ := store.New(c.Request(), name)
	return held
}

func dropCookie(c echo.Context, held *sessions.Session) error {
	clear(held.Values)
	held.Options.MaxAge = -1
	return held.Save(c.Request(), c.Response())
}

func (r *Router) sessionToken(c echo.Context) string {
	token, _ := cookie(c, r.cookies, sessionCookie).Values[tokenField].(string)
	return token
}

// keepSession hands the browser a new session, and ends the one it had.
func (r *Router) keepSession(c echo.Context, token string) error {
	if before, err := r.visit(c); err == nil {
		if err := r.Access.SignOut(c.Request().Context(), before); err != nil {
			return err
		}
	}
	held := cookie(c, r.cookies, sessionCookie)
	held.Values[tokenField] = token
	return held.Save(c.Request(), c.Response())
}

// visit finds who is signed in, and tells the page's layout.
func (r *Router) visit(c echo.Context) (*access.Visitor, error) {
	token := r.sessionToken(c)
	if token == "" {
		return nil, access.SignedOut()
	}
	visitor, err := r.Access.Visit(c.Request().Context(), token)
	if err != nil {
		return nil, err
	}
	c.Set(visitorKey, visitor)
	viewer := views.Viewer{Email: visitor.Name, Role: string(visitor.Role), Tenant: visitor.Tenant, Admin: visitor.Can(rbac.Administer)}
	for _, tenant := range visitor.Tenants {
		viewer.Tenants = append(viewer.Tenants, views.Option{Value: strconv.FormatInt(tenant.ID, 10), Label: tenant.Name})
	}
	page.SetViewer(c, viewer)
	return visitor, nil
}

// visitorOf returns the person whom a page was admitted for.
func visitorOf(c echo.Context) *access.Visitor { return c.Get(visitorKey).(*access.Visitor) }
