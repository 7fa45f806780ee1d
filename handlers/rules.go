package handlers

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/governview"
)

type rulePages struct{ policies *govern.Service }

// MountRules mounts the Rules pages.
func MountRules(r *Router, policies *govern.Service) {
	h := rulePages{policies}
	mount := func(method, path string, handler Handler) {
		r.Page(method, governview.RulesURL+path, rbac.Investigate, handler)
	}
	mount(http.MethodGet, "", func(c echo.Context, p rbac.Principal) error { return h.list(c, p, http.StatusOK, governview.Upload{}) })
	mount(http.MethodGet, "/new", h.blank)
	mount(http.MethodPost, "", h.save)
	mount(http.MethodPost, "/preview", h.preview)
	mount(http.MethodPost, "/conditions", h.conditions)
	mount(http.MethodGet, "/export", ExportRules(policies))
	mount(http.MethodPost, "/import", h.upload)
	mount(http.MethodGet, "/:id", h.edit)
	mount(http.MethodPost, "/:id", h.save)
	mount(http.MethodPost, "/:id/delete", h.delete)
}

// ExportRules sends the rules as a YAML file.
func ExportRules(policies *govern.Service) Handler {
	return func(c echo.Context, p rbac.Principal) error {
		file, err := policies.ExportRules(c.Request().Context(), p)
		if err != nil {
			return err
		}
		c.Response().Header().Set("Content-Disposition", `attachment; filename="rules.yaml"`)
		return c.Blob(http.StatusOK, "application/yaml", file)
	}
}

func (h rulePages) list(c echo.Context, p rbac.Principal, status int, upload governview.Upload) error {
	stored, err := h.policies.Rules(c.Request().Context(), p)
	if err != nil {
		return err
	}
	return page.RenderStatus(c, status, governview.Rules(stored, upload))
}

// blank takes first values from the query, so that other pages can suggest a rule.
func (h rulePages) blank(c echo.Context, _ rbac.Principal) error {
	return page.Render(c, governview.RuleEditor(governview.NewRuleForm(c.QueryParams())))
}

func (h rulePages) edit(c echo.Context, p rbac.Principal) error {
	rule, err := h.policies.Rule(c.Request().Context(), p, page.ID(c, "id"))
	if err != nil {
		return err
	}
	return page.Render(c, governview.RuleEditor(governview.RuleFormOf(rule.Rule)))
}

func (h rulePages) preview(c echo.Context, p rbac.Principal) error {
	form := governview.RuleForm{Values: formValues(c)}
	if form.Blank() {
		return page.Render(c, governview.NoPreview(form.Subject(), nil))
	}
	return livePreview(c, form.Subject(), func(pace govern.Pace) (*govern.Preview, error) {
		return h.policies.PreviewRule(c.Request().Context(), p, form.Rule(), pace)
	})
}

func (h rulePages) conditions(c echo.Context, _ rbac.Principal) error {
	form := governview.RuleForm{Values: formValues(c)}
	c.Response().Header().Set("HX-Trigger-After-Swap", governview.FormChanged)
	return page.Render(c, governview.Conditions(form.EditedConditions(c.QueryParam("add") != "", c.QueryParam("remove")), nil))
}

func (h rulePages) save(c echo.Context, p rbac.Principal) (err error) {
	ctx, form := c.Request().Context(), governview.RuleForm{ID: page.ID(c, "id"), Values: formValues(c)}
	rule := form.Rule()
	form.Quarantines, err = quarantineToConfirm(c, func() (int64, error) { return h.policies.WouldQuarantine(ctx, p, rule) })
	switch {
	case err != nil:
	case form.Quarantines > 0:
		return page.Render(c, governview.RuleEditor(form))
	case c.Param("id") == "":
		_, err = h.policies.CreateRule(ctx, p, rule)
	default:
		_, err = h.policies.UpdateRule(ctx, p, form.ID, func(stored *rules.Rule) error {
			*stored = rule
			return nil
		})
	}
	if form.Problems = page.Problems(err); form.Problems != nil {
		return page.RenderStatus(c, http.StatusUnprocessableEntity, governview.RuleEditor(form))
	}
	if err != nil {
		return err
	}
	return page.Done(c, governview.RulesURL, views.Toast{Message: "Rule saved. It applies to new writes now, and existing entries are being rescanned."})
}

func (h rulePages) delete(c echo.Context, p rbac.Principal) error {
	if err := h.policies.DeleteRule(c.Request().Context(), p, page.ID(c, "id")); err != nil {
		return err
	}
	return page.Done(c, governview.RulesURL, views.Toast{Message: "Rule deleted. Its findings resolve with the rescan."})
}

func (h rulePages) upload(c echo.Context, p rbac.Principal) error {
	pending, done, err := h.importFile(c, p)
	if problems := page.Problems(err); problems != nil {
		return h.list(c, p, http.StatusUnprocessableEntity, governview.Upload{Problem: err.Error()})
	}
	if err != nil {
		return err
	}
	if pending.Quarantines > 0 {
		return h.list(c, p, http.StatusOK, pending)
	}
	return page.Done(c, governview.RulesURL, views.Toast{Message: fmt.Sprintf("Rules imported: %d added, %d replaced.", done.Added, done.Replaced)})
}

// importFile imports the uploaded rules, or returns them as pending if the person must agree first.
func (h rulePages) importFile(c echo.Context, p rbac.Principal) (pending governview.Upload, done govern.Imported, err error) {
	file, err := uploadedRules(c)
	if err != nil {
		return pending, done, err
	}
	parsed, err := govern.ParseRules(file)
	if err != nil {
		return pending, done, err
	}
	ctx := c.Request().Context()
	pending.Quarantines, err = quarantineToConfirm(c, func() (int64, error) { return h.policies.WouldQuarantine(ctx, p, parsed...) })
	if err != nil || pending.Quarantines > 0 {
		written, writeErr := rules.Write(parsed)
		pending.Form = url.Values{"yaml": {string(written)}}
		return pending, done, cmp.Or(err, writeErr)
	}
	done, err = h.policies.ImportRules(ctx, p, parsed)
	return pending, done, err
}

func uploadedRules(c echo.Context) ([]byte, error) {
	if confirmed := c.FormValue("yaml"); confirmed != "" {
		return []byte(confirmed), nil
	}
	file, _, err := c.Request().FormFile("file")
	if err != nil {
		return nil, fault.Invalid("file", "Choose a YAML file of rules, of at most 1 MiB.")
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, rules.LargestFile+1))
}
