package handlers

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/sourcesview"
)

type sourcePages struct{ imports *importer.Service }

// MountSources mounts the Sources pages.
func MountSources(r *Router, imports *importer.Service) {
	h := sourcePages{imports}
	r.Page(http.MethodGet, sourcesview.Home, rbac.Investigate, func(c echo.Context, p rbac.Principal) error { return h.list(c, p, http.StatusOK, "") })
	r.Page(http.MethodPost, sourcesview.Home, rbac.Investigate, h.upload)
	r.Page(http.MethodGet, sourcesview.Home+"/:id", rbac.Investigate, h.show)
}

func (h sourcePages) list(c echo.Context, p rbac.Principal, status int, problem string) error {
	sources, err := h.imports.Sources(c.Request().Context(), p)
	if err != nil {
		return err
	}
	return page.RenderStatus(c, status, sourcesview.List(sources, problem))
}

func (h sourcePages) show(c echo.Context, p rbac.Principal) error {
	offset, _ := strconv.Atoi(c.QueryParam("offset"))
	detail, err := h.imports.Source(c.Request().Context(), p, page.ID(c, "id"), offset)
	if err != nil {
		return err
	}
	return page.Render(c, sourcesview.Show(detail, max(offset, 0)))
}

// upload stores every document that it can: one that is refused does not hold up the others.
func (h sourcePages) upload(c echo.Context, p rbac.Principal) error {
	documents, refusal := ReadDocuments(c)
	var stored, findings, originID int64
	for _, document := range documents {
		scanned, err := h.imports.Upload(c.Request().Context(), p, document)
		if fault.From(err) != nil {
			refusal = err
			continue
		} else if err != nil {
			return err
		}
		stored, findings, originID = stored+1, findings+scanned.OpenFindings, scanned.OriginID
	}
	if shown := fault.From(refusal); stored == 0 && shown != nil {
		return h.list(c, p, shown.Status, shown.Message)
	} else if stored == 0 {
		return refusal
	}
	toast := views.Toast{Message: "Scanned " + views.Count(stored, "document", "documents") + ": " + views.Count(findings, "open finding", "open findings") + "."}
	if toast.Failed = refusal != nil; toast.Failed {
		toast.Message += " " + views.Count(int64(len(documents))-stored, "was", "were") + " not scanned."
	}
	return page.Done(c, sourcesview.URL(originID), toast)
}

// ReadDocuments reads the files of a multipart form, in memory, so that no secret reaches the disk
// unsealed. The form's source_id goes with each.
func ReadDocuments(c echo.Context) (documents []importer.Document, err error) {
	noFile := fault.Invalid("file", "Choose a file, and send it as multipart/form-data.")
	form, err := c.Request().MultipartReader()
	if err != nil {
		return nil, noFile
	}
	var sourceID string
	for {
		var content []byte
		part, err := form.NextPart()
		if err == nil {
			content, err = io.ReadAll(part)
		}
		switch {
		case errors.Is(err, io.EOF) && len(documents) == 0:
			return nil, noFile
		case errors.Is(err, io.EOF):
			for i := range documents {
				documents[i].SourceID = sourceID
			}
			return documents, nil
		case err != nil:
			return nil, unreadable(err)
		case part.FileName() != "":
			documents = append(documents, importer.Document{Name: part.FileName(), Content: content})
		case part.FormName() == "source_id":
			sourceID = string(content)
		}
	}
}
