package handlers

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/triageview"
)

type memoryPages struct{ triage *triage.Service }

// MountMemory mounts the memory browser, and quarantine and revert from an entry or a finding.
func MountMemory(r *Router, service *triage.Service) {
	h, entry, finding := memoryPages{service}, triageview.MemoryPath+"/:id", triageview.FindingsPath+"/:id"
	r.Page(http.MethodGet, triageview.MemoryPath, rbac.Investigate, h.list)
	r.Page(http.MethodGet, entry, rbac.Investigate, h.show)
	for _, kind := range []memory.RemedyKind{memory.Quarantine, memory.Revert} {
		for path, ask := range map[string]remedyAsker{entry: remedyOfEntry(kind), finding: remedyOfFinding(kind)} {
			r.Page(http.MethodGet, path+"/"+string(kind), rbac.Investigate, h.preview(ask))
			r.Page(http.MethodPost, path+"/"+string(kind), rbac.Investigate, h.remediate(ask))
		}
	}
	r.Page(http.MethodPost, entry+"/undo", rbac.Investigate, h.remediate(remedyOfEntry(memory.Undo)))
}

func (h memoryPages) list(c echo.Context, p rbac.Principal) error {
	var browse triage.Browse
	if new(echo.DefaultBinder).BindQueryParams(c, &browse) != nil {
		return fault.Invalid("after", "after must be an entry's id, and quarantined true or false.")
	}
	if browse.Search = triage.Redact(browse.Search); browse.Search != c.QueryParam("q") {
		return page.Redirect(c, triageview.BrowseURL(browse))
	}
	shelf, err := h.triage.Entries(c.Request().Context(), p, browse)
	if err != nil {
		return err
	}
	return page.Render(c, triageview.MemoryPage(browse, shelf))
}

func (h memoryPages) show(c echo.Context, p rbac.Principal) error {
	entry, err := h.triage.Entry(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return err
	}
	version, _ := strconv.ParseInt(c.QueryParam("version"), 10, 64)
	return page.Render(c, triageview.EntryPage(entry, version))
}

// A remedyAsker makes the remedy for the id in a route.
type remedyAsker func(id int64) memory.Remedy

func remedyOfEntry(kind memory.RemedyKind) remedyAsker {
	return func(id int64) memory.Remedy { return memory.Remedy{Kind: kind, EntryID: id} }
}

func remedyOfFinding(kind memory.RemedyKind) remedyAsker {
	return func(id int64) memory.Remedy { return memory.Remedy{Kind: kind, FindingID: id} }
}

func (h memoryPages) preview(ask remedyAsker) Handler {
	return func(c echo.Context, p rbac.Principal) error {
		ctx := c.Request().Context()
		tried, err := h.triage.Preview(ctx, p, ask(page.ID(c, "id")))
		if err != nil {
			return err
		}
		entry, err := h.triage.Entry(ctx, p, tried.EntryID)
		if err != nil {
			return err
		}
		return page.Render(c, triageview.RemedyDialog(triageview.Preview{
			Remediation: tried, Dossier: entry.Dossier, Findings: entry.Findings,
			URL: views.URL(c.Request().URL.Path, "expected_version", strconv.FormatInt(tried.Written.Number-1, 10), "next", c.QueryParam("next")),
		}))
	}
}

func (h memoryPages) remediate(ask remedyAsker) Handler {
	return func(c echo.Context, p rbac.Principal) error {
		ctx, remedy, back := c.Request().Context(), ask(page.ID(c, "id")), page.Back(c, triageview.MemoryPath)
		if remedy.Expected, _ = strconv.ParseInt(c.QueryParam("expected_version"), 10, 64); remedy.Expected < 1 {
			return fault.Invalid("expected_version", "expected_version must be the entry's latest version. Open the preview again.")
		}
		done, err := h.triage.Remediate(ctx, p, remedy)
		if shown := fault.From(err); shown != nil && shown.Status == http.StatusConflict {
			return page.Done(c, back, views.Toast{Message: shown.Message, Failed: true})
		} else if err != nil {
			return err
		}
		toast := views.Toast{Message: "Entry quarantined.", UndoURL: triageview.UndoRemedyURL(done.Entry, back)}
		switch remedy.Kind {
		case memory.Revert:
			toast.Message = "Entry reverted to version " + views.Number(done.Restored.Number) + "."
		case memory.Undo:
			toast = views.Toast{Message: "Undone. The entry is as it was before."}
		}
		return page.Done(c, page.Local(c.QueryParam("next"), back), toast)
	}
}
