package handlers

import (
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/accessview"
)

type keyPages struct{ *Router }

// MountKeys mounts the Access page's list of API keys.
func MountKeys(r *Router) {
	pages := keyPages{r}
	r.Page(http.MethodGet, accessview.KeysPath, rbac.Administer, func(c echo.Context, p rbac.Principal) error {
		state := accessview.NewKeys()
		state.Asked = c.QueryParams().Has("new")
		return pages.draw(c, p, state)
	})
	r.Page(http.MethodPost, accessview.KeysPath, rbac.Administer, pages.create)
	r.Page(http.MethodPost, accessview.KeysPath+"/:id/rotate", rbac.Administer, pages.rotate)
	r.Page(http.MethodPost, accessview.KeysPath+"/:id/revoke", rbac.Administer, pages.revoke)
}

func (s keyPages) draw(c echo.Context, p rbac.Principal, state accessview.Keys) (err error) {
	state.ServerURL = s.PublicURL.String()
	if state.Keys, err = s.Access.Keys(c.Request().Context(), p); err != nil {
		return err
	}
	return page.RenderStatus(c, formStatus(state.Problems), accessview.KeysPage(state))
}

func (s keyPages) create(c echo.Context, p rbac.Principal) (err error) {
	form := c.Request().PostForm
	state := accessview.Keys{Expires: form.Get("expires"), Request: access.KeyRequest{Name: form.Get("name"), Namespace: form.Get("namespace"), Agent: form.Get("agent")}}
	for _, scope := range form["scopes"] {
		state.Request.Scopes = append(state.Request.Scopes, rbac.Permission(scope))
	}
	var key access.NewKey
	if state.Request.ExpiresAt, err = access.ParseExpiry(state.Expires, time.Now()); err == nil {
		key, err = s.Access.CreateKey(c.Request().Context(), p, state.Request)
	}
	if state.Problems = page.Problems(err); state.Problems != nil {
		return s.draw(c, p, state)
	} else if err != nil {
		return err
	}
	return s.reveal(c, p, key)
}

func (s keyPages) reveal(c echo.Context, p rbac.Principal, key access.NewKey) error {
	state := accessview.NewKeys()
	state.Made = key
	return s.draw(c, p, state)
}

func (s keyPages) rotate(c echo.Context, p rbac.Principal) error {
	overlap, err := time.ParseDuration(cmp.Or(c.FormValue("overlap"), "0"))
	if err != nil {
		return fault.Invalid("overlap", "Write the overlap as a span, such as 1h.")
	}
	key, err := s.Access.RotateKey(c.Request().Context(), p, page.ID(c, "id"), overlap)
	if err != nil {
		return err
	}
	return s.reveal(c, p, key)
}

func (s keyPages) revoke(c echo.Context, p rbac.Principal) error {
	if err := s.Access.RevokeKey(c.Request().Context(), p, page.ID(c, "id")); err != nil {
		return err
	}
	return page.Done(c, accessview.KeysPath, views.Toast{Message: "Key revoked. It is refused from its next request."})
}
