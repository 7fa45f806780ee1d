package handlers

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views/recallview"
)

type recallPages struct{ recall *recall.Service }

// MountRecall mounts the page on which an analyst asks as an agent.
func MountRecall(r *Router, service *recall.Service) {
	h := recallPages{service}
	r.Page(http.MethodGet, recallview.Path, rbac.Investigate, func(c echo.Context, p rbac.Principal) error {
		return h.draw(c, p, http.StatusOK, recallview.State{Trial: recall.Trial{Namespace: models.DefaultName}})
	})
	r.Page(http.MethodPost, recallview.Path, rbac.Investigate, h.ask)
}

func (h recallPages) ask(c echo.Context, p rbac.Principal) error {
	field := func(name string) string { return triage.Redact(strings.TrimSpace(c.FormValue(name))) }
	trial := recall.Trial{Question: field("question"), Namespace: c.FormValue("namespace"), Agent: field("agent_id"), Partition: field("user_partition")}
	explanation, err := h.recall.Explain(c.Request().Context(), p, trial)
	if problems := page.Problems(err); problems != nil {
		return h.draw(c, p, http.StatusUnprocessableEntity, recallview.State{Trial: trial, Problems: problems})
	}
	if err != nil {
		return err
	}
	return h.draw(c, p, http.StatusOK, recallview.State{Trial: trial, Explanation: explanation})
}

func (h recallPages) draw(c echo.Context, p rbac.Principal, status int, state recallview.State) error {
	namespaces, err := h.recall.Namespaces(c.Request().Context(), p)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		state.Namespaces = append(state.Namespaces, namespace.Name)
	}
	return page.RenderStatus(c, status, recallview.Page(state))
}
