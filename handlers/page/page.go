// Package page turns a handler's result into a response for the browser or for htmx.
package page

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/views"
)

const viewerKey, toastCookie = "page.viewer", "toast"

// SetViewer says whom the request's page is for.
func SetViewer(c echo.Context, viewer views.Viewer) { c.Set(viewerKey, viewer) }

// IsPartial reports whether htmx made the request.
func IsPartial(c echo.Context) bool { return c.Request().Header.Get("HX-Request") == "true" }

// Render sends a page or a part of one.
func Render(c echo.Context, component templ.Component) error {
	return RenderStatus(c, http.StatusOK, component)
}

// RenderStatus is Render with another status: 422 for a form redrawn with its problems.
func RenderStatus(c echo.Context, status int, component templ.Component) error {
	frame := views.Frame{Theme: "system", Path: c.Request().URL.Path}
	frame.Viewer, _ = c.Get(viewerKey).(views.Viewer)
	if theme, err := c.Cookie("theme"); err == nil && (theme.Value == "light" || theme.Value == "dark") {
		frame.Theme = theme.Value
	}
	if !IsPartial(c) {
		frame.Toast = takeToast(c)
	}
	body := templ.GetBuffer()
	defer templ.ReleaseBuffer(body)
	if err := component.Render(views.WithFrame(c.Request().Context(), frame), body); err != nil {
		return err
	}
	c.Response().Header().Set("Cache-Control", "no-store")
	c.Response().Header().Add("Vary", "HX-Request")
	return c.HTMLBlob(status, body.Bytes())
}

// Redirect sends the browser to another page, whether or not htmx asked.
func Redirect(c echo.Context, to string) error {
	if IsPartial(c) {
		c.Response().Header().Set("HX-Redirect", to)
		return c.NoContent(http.StatusNoContent)
	}
	return c.Redirect(http.StatusSeeOther, to)
}

// Done redirects to a page, which shows the toast. The toast travels in a cookie: no secrets.
func Done(c echo.Context, to string, toast views.Toast) error {
	encoded, err := json.Marshal(toast)
	if err != nil {
		return err
	}
	setToast(c, base64.RawURLEncoding.EncodeToString(encoded), 60)
	return Redirect(c, to)
}

func setToast(c echo.Context, value string, seconds int) {
	c.SetCookie(&http.Cookie{Name: toastCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

func takeToast(c echo.Context) *views.Toast {
	cookie, err := c.Cookie(toastCookie)
	if err != nil {
		return nil
	}
	setToast(c, "", -1)
	var toast views.Toast
	encoded, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	if err != nil || json.Unmarshal(encoded, &toast) != nil {
		return nil
	}
	toast.UndoURL = Local(toast.UndoURL, "")
	return &toast
}

// Local returns the path and query of an address within the dashboard, or else the fallback.
func Local(address, fallback string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Path+"/", "/security/") || strings.Contains(parsed.Path, "..") {
		return fallback
	}
	return (&url.URL{Path: parsed.Path, RawQuery: parsed.RawQuery}).String()
}

// Back is the dashboard page that the request came from, or else the fallback.
func Back(c echo.Context, fallback string) string { return Local(c.Request().Referer(), fallback) }

// Error shows a message as a page, or for htmx as a toast.
func Error(c echo.Context, status int, message string) error {
	if !IsPartial(c) {
		return RenderStatus(c, status, views.ErrorPage(status, message))
	}
	if status == http.StatusUnprocessableEntity {
		// htmx swaps a 422 into the page, taking it for a redrawn form.
		status = http.StatusBadRequest
	}
	return c.String(status, message)
}

// Problems returns what a form should show for an error, or nil if the error is not the form's.
func Problems(err error) views.Problems {
	shown := fault.From(err)
	if shown == nil || shown.Field == "" && shown.Status != http.StatusUnprocessableEntity && shown.Status != http.StatusConflict {
		return nil
	}
	return views.Problems{shown.Field: shown.Message}
}

// ID reads a numeric path parameter. Anything else gives 0, which names no row.
func ID(c echo.Context, name string) int64 {
	id, _ := strconv.ParseInt(c.Param(name), 10, 64)
	return id
}
