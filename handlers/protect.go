package handlers

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

const (
	contentSecurityPolicy = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
	// maxPublicBytes bounds what a stranger can make the server read.
	maxPublicBytes = 64 << 10
)

// protect sets the headers that confine a browser, and refuses forged and oversized requests.
func (r *Router) protect(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, header, guard := c.Request(), c.Response().Header(), r.guardOf(c)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if r.secure() {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}
		if !guard.JSON {
			header.Set("Content-Security-Policy", contentSecurityPolicy)
			header.Set("X-Frame-Options", "DENY")
			header.Set("Referrer-Policy", "same-origin")
			header.Set("Cross-Origin-Opener-Policy", "same-origin")
			header.Set("Cross-Origin-Resource-Policy", "same-origin")
		}
		if r.origins.Check(request) != nil {
			return fault.Forbidden("This request came from another site and was refused. If it came from this one, set --public-url to the address in the browser.").WithCode("CROSS_ORIGIN")
		}
		if err := checkAddress(request.URL); err != nil {
			return err
		}
		limit := r.Store.Limits.RequestBytes
		if guard.Permission == Public {
			limit = min(limit, maxPublicBytes)
		}
		if request.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		if request.ContentLength < 0 {
			request.Body = http.MaxBytesReader(c.Response(), request.Body, limit)
		}
		return next(c)
	}
}

func (r *Router) secure() bool { return r.PublicURL.Scheme == "https" }

// checkAddress refuses a query that would otherwise lose a parameter, and so a filter, unnoticed.
func checkAddress(address *url.URL) error {
	if notText(address.Path) {
		return errNotText("path")
	}
	if address.RawQuery == "" {
		return nil
	}
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return fault.New(http.StatusBadRequest, "The query is badly encoded. Write %% as %%25 and ; as %%3B.")
	}
	return checkText("query", query)
}

// checkText keeps out what Postgres would refuse, before any feature passes it on.
func checkText(part string, fields url.Values) error {
	for _, values := range fields {
		if slices.ContainsFunc(values, notText) {
			return errNotText(part)
		}
	}
	return nil
}

func notText(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }

func errNotText(part string) error {
	return fault.Invalid(part, "The %s holds NUL or is not UTF-8. Send it as plain UTF-8 text.", part)
}
