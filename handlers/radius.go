package handlers

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/respondview"
	"github.com/mnemowatch/mnemowatch/views/triageview"
)

type radiusPages struct {
	respond *respond.Service
	subject func(echo.Context) respond.Subject
}

// MountRadius mounts the blast radius of findings and entries, Contain, and its Undo.
func MountRadius(r *Router, service *respond.Service) {
	for path, h := range map[string]radiusPages{
		triageview.FindingsPath: {service, func(c echo.Context) respond.Subject { return respond.Subject{FindingID: page.ID(c, "id")} }},
		triageview.MemoryPath: {service, func(c echo.Context) respond.Subject {
			version, _ := strconv.ParseInt(c.QueryParam("version"), 10, 64)
			return respond.Subject{EntryID: page.ID(c, "id"), Version: version}
		}},
	} {
		r.Page(http.MethodGet, path+"/:id/blast-radius", rbac.Investigate, h.show)
		r.Page(http.MethodGet, path+"/:id/contain", rbac.Investigate, h.preview)
		r.Page(http.MethodPost, path+"/:id/contain", rbac.Investigate, h.contain)
	}
	r.Page(http.MethodPost, "/security/responses/:id/undo", rbac.Investigate, radiusPages{respond: service}.undo)
}

func (h radiusPages) trace(c echo.Context, p rbac.Principal) (respondview.Traced, error) {
	subject := h.subject(c)
	r, err := h.respond.Radius(c.Request().Context(), p, subject)
	return respondview.Traced{Radius: r, Subject: subject, Excerpt: h.respond.Excerpt}, err
}

func (h radiusPages) show(c echo.Context, p rbac.Principal) error {
	traced, err := h.trace(c, p)
	if err != nil {
		return err
	}
	offset, _ := strconv.Atoi(c.QueryParam("offset"))
	return page.Render(c, respondview.RadiusPage(traced, c.QueryParam("view"), offset))
}

func (h radiusPages) preview(c echo.Context, p rbac.Principal) error {
	traced, err := h.trace(c, p)
	if err != nil {
		return err
	}
	return page.Render(c, respondview.ContainDialog(traced))
}

func (h radiusPages) contain(c echo.Context, p rbac.Principal) error {
	subject, choice := h.subject(c), respond.Choice{Only: map[int64]int64{}}
	for _, ticked := range c.Request().PostForm["entry"] {
		var id, version int64
		if _, err := fmt.Sscanf(ticked, respondview.TickFormat, &id, &version); err != nil || version < 1 {
			return fault.Invalid("entry", "The form is damaged. Open Contain again.")
		}
		choice.Only[id] = version
	}
	back := respondview.SubjectURL(subject, "blast-radius")
	done, err := h.respond.Contain(c.Request().Context(), p, subject, choice)
	if err != nil {
		return refusedWithToast(c, back, err)
	}
	return page.Done(c, back, views.Toast{
		Message: views.Count(len(done.Remediations), "entry", "entries") + " quarantined.", UndoURL: respondview.UndoURL(done.Response.ID),
	})
}

func (h radiusPages) undo(c echo.Context, p rbac.Principal) error {
	back := page.Back(c, triageview.MemoryPath)
	restored, skipped, err := h.respond.Undo(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return refusedWithToast(c, back, err)
	}
	message := views.Count(restored, "entry", "entries") + " put back."
	if skipped > 0 {
		message += " " + views.Count(skipped, "entry", "entries") + " had changed since, and stayed."
	}
	return page.Done(c, back, views.Toast{Message: message})
}

// refusedWithToast shows a refusal on the page that the person came from.
func refusedWithToast(c echo.Context, back string, err error) error {
	if page.Problems(err) == nil {
		return err
	}
	return page.Done(c, back, views.Toast{Message: fault.From(err).Message, Failed: true})
}
