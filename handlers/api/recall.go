package api

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// MountRecall mounts the routes by which agents remember texts and ask questions.
func MountRecall(a *API, service *recall.Service) {
	mountTool(a, "/memory/remember", rbac.WriteMemory, "Remember a text", service.Remember)
	mountTool(a, "/memory/recall", rbac.ReadMemory, "Answer a question with evidence", service.Recall)
	mountTool(a, "/memory/read", rbac.ReadMemory, "Read whole sources", service.Read)
	mountTool(a, "/memory/status", rbac.ReadMemory, "Learn whether sources can be recalled", service.Status)
	mountTool(a, "/retrieve", rbac.ReadMemory, "Rank entries for a query", service.Retrieve)
}

func mountTool[In, Out any](a *API, path string, permission rbac.Permission, summary string, call func(context.Context, memory.Caller, In) (Out, error)) {
	route := Route{Method: http.MethodPost, Path: V1 + path, Permission: permission, Summary: summary, Tag: "Recall", Request: *new(In), Response: *new(Out)}
	a.Raw(route, func(c echo.Context, p rbac.Principal) error {
		var in In
		if err := Decode(c, &in); err != nil {
			return err
		}
		out, err := call(c.Request().Context(), Caller(c, p, "", ""), in)
		if err != nil {
			return err
		}
		return answer(c, out)
	})
}
