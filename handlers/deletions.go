package handlers

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/deletionsview"
)

type deletionPages struct{ purges *purge.Service }

// MountDeletions mounts the pages that delete memory and show receipts.
func MountDeletions(r *Router, purges *purge.Service) {
	h, home := deletionPages{purges}, deletionsview.Home
	r.Page(http.MethodGet, home, rbac.Investigate, h.list)
	r.Page(http.MethodGet, home+"/new", rbac.Investigate, h.start)
	// A partition names a person, so it is posted and stays out of URLs.
	r.Page(http.MethodPost, home+"/new", rbac.Investigate, h.choose)
	r.Page(http.MethodPost, home, rbac.Investigate, h.confirm)
	r.Page(http.MethodGet, home+"/:id", rbac.Investigate, h.show)
	r.Page(http.MethodGet, home+"/:id/receipt", rbac.Investigate, h.download)
}

func (h deletionPages) list(c echo.Context, p rbac.Principal) error {
	before, _ := strconv.ParseInt(c.QueryParam("before"), 10, 64)
	purges, next, err := h.purges.List(c.Request().Context(), p, before)
	if err != nil {
		return err
	}
	return page.Render(c, deletionsview.List(purges, before, next))
}

func (h deletionPages) start(c echo.Context, p rbac.Principal) error {
	switch entry, credential := c.QueryParam("entry"), c.QueryParam("credential"); {
	case entry != "":
		id, _ := strconv.ParseInt(entry, 10, 64)
		if id < 1 {
			return fault.NotFound("entry")
		}
		return h.preview(c, p, purge.Target{Kind: models.PurgeEntry, EntryID: id}, "")
	case credential != "":
		return h.preview(c, p, purge.Target{Kind: models.PurgeCredential, Credential: credential}, "")
	}
	return h.chooser(c, p, http.StatusOK, purge.Target{Kind: models.PurgeSource, Namespace: models.DefaultName}, nil)
}

func (h deletionPages) chooser(c echo.Context, p rbac.Principal, status int, target purge.Target, problems views.Problems) error {
	namespaces, err := h.purges.Namespaces(c.Request().Context(), p)
	if err != nil {
		return err
	}
	return page.RenderStatus(c, status, deletionsview.Choose(target, namespaces, problems))
}

func postedDeletionTarget(c echo.Context) (target purge.Target, err error) {
	if new(echo.DefaultBinder).BindBody(c, &target) != nil {
		return target, fault.Invalid("entry_id", "entry_id must be a number.")
	}
	return target, nil
}

func (h deletionPages) choose(c echo.Context, p rbac.Principal) error {
	target, err := postedDeletionTarget(c)
	if err == nil {
		err = h.preview(c, p, target, "")
	}
	problems := page.Problems(err)
	if shown := fault.From(err); shown != nil && shown.Status == http.StatusNotFound {
		problems = views.Problems{"": shown.Message + " Check the spelling, the namespace and the user partition."}
	}
	if problems == nil {
		return err
	}
	return h.chooser(c, p, http.StatusUnprocessableEntity, target, problems)
}

func (h deletionPages) preview(c echo.Context, p rbac.Principal, target purge.Target, problem string) error {
	preview, err := h.purges.Preview(c.Request().Context(), p, target)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if problem != "" {
		status = http.StatusUnprocessableEntity
	}
	return page.RenderStatus(c, status, deletionsview.Confirm(target, preview, uuid.NewString(), problem))
}

func (h deletionPages) confirm(c echo.Context, p rbac.Principal) error {
	target, err := postedDeletionTarget(c)
	if err != nil {
		return err
	}
	if words := deletionsview.Confirmation(target); !strings.EqualFold(strings.TrimSpace(c.FormValue("confirmation")), words) {
		return h.preview(c, p, target, "Nothing was deleted. Type “"+words+"” to go on.")
	}
	result, err := h.purges.Purge(c.Request().Context(), p, target, c.FormValue("idempotency_key"))
	if err != nil {
		return err
	}
	return page.Redirect(c, deletionsview.Home+"/"+result.ReceiptID)
}

func (h deletionPages) show(c echo.Context, p rbac.Principal) error {
	found, err := h.purges.Get(c.Request().Context(), p, c.Param("id"))
	if err != nil {
		return err
	}
	return page.Render(c, deletionsview.Show(found))
}

func (h deletionPages) download(c echo.Context, p rbac.Principal) error {
	found, err := h.purges.Get(c.Request().Context(), p, c.Param("id"))
	if err != nil {
		return err
	}
	if found.Stage != models.Purged {
		return fault.Conflict("This deletion is still under way. Its receipt is issued when it is done.")
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="`+deletionsview.FileName(found)+`"`)
	return c.JSONBlob(http.StatusOK, []byte(found.Receipt))
}
