package handlers

import (
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/triageview"
)

type findingPages struct{ triage *triage.Service }

// MountFindings mounts the two lanes, a finding's page, and what can be decided there.
func MountFindings(r *Router, service *triage.Service) {
	h, path := findingPages{service}, triageview.FindingsPath
	r.Page(http.MethodGet, path, rbac.Investigate, h.list)
	r.Page(http.MethodGet, path+"/export", rbac.Investigate, h.export)
	r.Page(http.MethodGet, path+"/:id", rbac.Investigate, h.show)
	r.Page(http.MethodPost, path+"/decide", rbac.Investigate, h.decide)
	r.Page(http.MethodPost, path+"/undo", rbac.Investigate, h.undo)
}

func findingsQuery(c echo.Context) (query triageview.Query, err error) {
	if new(echo.DefaultBinder).BindQueryParams(c, &query) != nil {
		return query, fault.Invalid("assignee", "assignee must be a user's id.")
	}
	// A secret pasted into the search box must not stay in the address, the page or its links.
	query.Search = triage.Redact(query.Search)
	return query, nil
}

func (h findingPages) list(c echo.Context, p rbac.Principal) (err error) {
	ctx, view := c.Request().Context(), triageview.Lanes{ViewerID: p.UserID}
	if view.Query, err = findingsQuery(c); err != nil {
		return err
	}
	if view.Query.Search != c.QueryParam("q") {
		return page.Redirect(c, view.Query.At(triageview.FindingsPath))
	}
	filter := view.Query.Effective()
	if view.Lanes, err = h.triage.Lanes(ctx, p, filter, view.Query.Cursor); err != nil {
		return err
	}
	// A link that names no lane leads to the one that has its findings.
	if view.Query.Lane == "" && view.Total.Count == 0 && view.Totals[models.PotentialLane].Count > 0 {
		view.Query.Lane = string(models.PotentialLane)
		return page.Redirect(c, view.Query.At(triageview.FindingsPath))
	}
	view.Query.Lane = filter.Lane
	if view.Coverage, err = h.triage.Coverage(ctx, p); err != nil {
		return err
	}
	if view.People, err = h.triage.Assignees(ctx, p); err != nil {
		return err
	}
	return page.Render(c, triageview.LanesPage(view))
}

func (h findingPages) export(c echo.Context, p rbac.Principal) error {
	query, err := findingsQuery(c)
	if err != nil {
		return err
	}
	return h.triage.Export(c.Request().Context(), p, query.Effective(), func() io.Writer {
		header := c.Response().Header()
		header.Set(echo.HeaderContentType, "text/csv; charset=utf-8")
		header.Set(echo.HeaderContentDisposition, `attachment; filename="findings.csv"`)
		header.Set(echo.HeaderCacheControl, "no-store")
		return c.Response()
	})
}

func (h findingPages) show(c echo.Context, p rbac.Principal) (err error) {
	ctx, view := c.Request().Context(), triageview.Finding{ViewerID: p.UserID}
	if view.Query, err = findingsQuery(c); err != nil {
		return err
	}
	if view.Case, err = h.triage.Case(ctx, p, page.ID(c, "id")); err != nil {
		return err
	}
	if view.People, err = h.triage.Assignees(ctx, p); err != nil {
		return err
	}
	if view.Query.Lane != "" {
		if view.Queue, err = h.triage.Around(ctx, p, view.Query.Effective(), view.Query.Cursor, view.Finding); err != nil {
			return err
		}
	}
	return page.Render(c, triageview.FindingPage(view))
}

func findingSelection(c echo.Context) (selection triage.Selection, err error) {
	if echo.FormFieldBinder(c).Int64s("id", &selection.IDs).Int64("matching_up_to", &selection.NewestID).BindError() != nil {
		return selection, fault.Invalid("id", "A finding's id is a number.")
	}
	if selection.NewestID > 0 {
		query, err := findingsQuery(c)
		selection.Matching = new(query.Effective())
		return selection, err
	}
	return selection, nil
}

func (h findingPages) decide(c echo.Context, p rbac.Principal) error {
	ctx, form := c.Request().Context(), c.Request().PostForm
	selection, err := findingSelection(c)
	if err != nil {
		return err
	}
	decision := triage.Decision{Status: models.Status(form.Get("status")), Note: form.Get("note")}
	var outcome triage.Outcome
	did := "noted"
	switch {
	case form.Has("assignee"):
		assignee, _ := strconv.ParseInt(form.Get("assignee"), 10, 64)
		if did = "assigned"; assignee == 0 {
			did = "unassigned"
		}
		outcome, err = h.triage.Assign(ctx, p, selection, assignee)
	case slices.Contains([]models.Status{models.FalsePositive, models.Suppressed}, decision.Status) && decision.Note == "":
		err = fault.Invalid("note", "Give a reason for dismissing a finding.")
	default:
		if decision.Status != "" {
			did = statusVerb(decision.Status)
		}
		outcome, err = h.triage.Decide(ctx, p, selection, decision)
	}
	back := page.Back(c, triageview.FindingsPath)
	toast := outcomeToast(c, outcome, err, did, "needed no change")
	if outcome.Batch != "" && outcome.Changed > 0 {
		toast.UndoURL = views.URL(triageview.FindingsPath+"/undo", "batch", outcome.Batch, "next", back)
	}
	if err != nil {
		return page.Done(c, back, toast)
	}
	return page.Done(c, page.Local(form.Get("next"), back), toast)
}

func (h findingPages) undo(c echo.Context, p rbac.Principal) error {
	outcome, err := h.triage.Undo(c.Request().Context(), p, c.QueryParam("batch"))
	return page.Done(c, page.Local(c.QueryParam("next"), triageview.FindingsPath), outcomeToast(c, outcome, err, "put back", "had changed since"))
}

func statusVerb(status models.Status) string {
	switch status {
	case models.Open:
		return "reopened"
	case models.FalsePositive:
		return "dismissed as false positive"
	}
	return string(status)
}

// outcomeToast says what was done and, if the work stopped part way, why.
func outcomeToast(c echo.Context, outcome triage.Outcome, err error, did, skipped string) views.Toast {
	message := views.Count(outcome.Changed, "finding", "findings") + " " + did + "."
	if outcome.Skipped > 0 {
		message += " " + views.Number(outcome.Skipped) + " " + skipped + "."
	}
	if err == nil {
		return views.Toast{Message: message}
	}
	cause := Explain(c.Request().Context(), err).Message
	if outcome.Changed > 0 {
		cause = message + " The rest were not: " + cause
	}
	return views.Toast{Message: cause, Failed: true}
}
