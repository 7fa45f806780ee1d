package handlers

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// KeyHeader carries an API key, as does Authorization: Bearer.
const KeyHeader = "X-Amfs-Api-Key"

// admit lets a request through only if its route has a guard, and the guard accepts the caller.
func (r *Router) admit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		guard := r.guardOf(c)
		switch guard.Permission {
		case "":
			if allowed, ok := c.Get(echo.ContextKeyHeaderAllow).(string); ok {
				c.Response().Header().Set(echo.HeaderAllow, allowed)
				return echo.ErrMethodNotAllowed
			}
			return echo.ErrNotFound
		case Public:
		default:
			if err := r.authorise(c, guard); err != nil {
				return err
			}
		}
		if !guard.JSON && c.Request().Method == http.MethodPost {
			// Left to FormValue, a form that was cut short would pass for one with empty fields.
			if err := c.Request().ParseForm(); err != nil {
				return unreadable(err)
			}
			if err := checkText("form", c.Request().PostForm); err != nil {
				return err
			}
		}
		return next(c)
	}
}

func (r *Router) authorise(c echo.Context, guard Guard) error {
	p, err := r.identify(c, guard)
	if err != nil {
		return err
	}
	ctx := rbac.With(c.Request().Context(), p)
	c.SetRequest(c.Request().WithContext(ctx))
	if guard.Permission == Known || p.Can(guard.Permission) {
		return nil
	}
	return rbac.Deny(ctx, r.Store.DB, p, c.Request().Method+" "+c.Path(), rbac.Refusal(p, guard.Permission))
}

func (r *Router) identify(c echo.Context, guard Guard) (rbac.Principal, error) {
	if guard.JSON {
		takesSession := guard.Permission == rbac.Investigate || guard.Permission == rbac.Administer
		if key := presentedKey(c.Request().Header, guard); key != "" || !takesSession {
			return r.Access.Authenticate(c.Request().Context(), key)
		}
		if r.sessionToken(c) == "" {
			return rbac.Principal{}, access.InvalidKey()
		}
	}
	visitor, err := r.visit(c)
	if err != nil {
		return rbac.Principal{}, err
	}
	return visitor.Principal, nil
}

func presentedKey(header http.Header, guard Guard) string {
	if key := header.Get(KeyHeader); key != "" {
		return key
	}
	if key := header.Get("X-Api-Key"); guard.ProviderKey && strings.HasPrefix(key, rbac.KeyPrefix) {
		return key
	}
	if scheme, key, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(key)
	}
	return ""
}
