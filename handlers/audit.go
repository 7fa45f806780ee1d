package handlers

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views/auditview"
)

const auditPageSize = 50

type auditPages struct{ log *auditlog.Service }

// MountAudit mounts the audit log's page.
func MountAudit(r *Router, log *auditlog.Service) {
	pages := auditPages{log}
	r.Page(http.MethodGet, auditview.Path, rbac.Investigate, pages.list)
	r.Page(http.MethodPost, auditview.Path+"/check", rbac.Investigate, pages.check)
	r.Page(http.MethodGet, auditview.Path+"/export", rbac.Investigate, ExportAudit(log))
}

// ExportAudit sends the caller's audit log as a download.
func ExportAudit(log *auditlog.Service) Handler {
	return func(c echo.Context, p rbac.Principal) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentType, "application/x-ndjson")
		header.Set(echo.HeaderContentDisposition, `attachment; filename="mnemowatch-audit-`+time.Now().UTC().Format(time.DateOnly)+`.jsonl"`)
		return log.Export(c.Request().Context(), p, c.Response())
	}
}

func (a auditPages) list(c echo.Context, p rbac.Principal) (err error) {
	state := auditview.Log{Query: c.QueryParams()}
	filter := auditlog.Filter{
		Actor: c.QueryParam("actor"), Action: c.QueryParam("action"), Search: c.QueryParam("q"),
		People: c.QueryParam("show") == "people", Denied: c.QueryParam("show") == "denied",
	}
	filter.Before, _ = strconv.ParseInt(c.QueryParam("before"), 10, 64)
	if filter.Since, err = auditDay(c.QueryParam("from"), 0); err != nil {
		return err
	}
	if filter.Until, err = auditDay(c.QueryParam("to"), 1); err != nil {
		return err
	}
	if state.Events, state.Next, err = a.log.List(c.Request().Context(), p, filter, auditPageSize); err != nil {
		return err
	}
	if state.Latest, err = a.log.Latest(c.Request().Context(), p); err != nil {
		return err
	}
	return page.Render(c, auditview.Page(state))
}

func auditDay(typed string, daysLater int) (time.Time, error) {
	if typed == "" {
		return time.Time{}, nil
	}
	day, err := time.Parse(time.DateOnly, typed)
	if err != nil {
		return day, fault.Invalid("", "Write dates with the year first, such as 2030-01-31.")
	}
	return day.AddDate(0, 0, daysLater), nil
}

func (a auditPages) check(c echo.Context, p rbac.Principal) error {
	report, err := a.log.Check(c.Request().Context(), p)
	if broken, ok := errors.AsType[*auditlog.Break](err); ok {
		return page.Render(c, auditview.Broken(broken))
	} else if err != nil {
		return err
	}
	return page.Render(c, auditview.Intact(report))
}
