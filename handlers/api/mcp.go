package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/mcp"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type mcpCaller struct{}

// MountMCP serves the Model Context Protocol. Each tool's service asks for its own scope.
func MountMCP(a *API, services mcp.Services) {
	door := mcp.Door{Unmarshal: Unmarshal, Explain: handlers.Explain, Caller: func(ctx context.Context) (memory.Caller, error) {
		return ctx.Value(mcpCaller{}).(memory.Caller), nil
	}}
	serve := mcp.New(services, door).HTTP(a.router.Store.Limits.RequestBytes)
	own := a.router.PublicURL.Scheme + "://" + a.router.PublicURL.Host
	route := Route{Method: http.MethodPost, Path: "/mcp", Permission: handlers.Known, Summary: "Call a tool over the Model Context Protocol", Tag: "Recall"}
	a.Raw(route, func(c echo.Context, p rbac.Principal) error {
		request := c.Request()
		// Stricter than other routes, which take an origin that matches Host: a page can rebind its own name.
		if origin := request.Header.Get(echo.HeaderOrigin); origin != "" && !strings.EqualFold(origin, own) {
			return fault.Forbidden("MCP takes no request from a page at another address than --public-url.").WithCode("CROSS_ORIGIN")
		}
		body, err := handlers.ReadBody(c)
		if err = cmp.Or(err, checkMCPBody(body)); err == nil {
			serve(c.Response(), request.WithContext(context.WithValue(request.Context(), mcpCaller{}, Caller(c, p, "", ""))), body)
		}
		return err
	})
}

// checkMCPBody bounds a batch, whose calls all run at once and count as one against the key's rate.
func checkMCPBody(body []byte) error {
	const mostMessages = 100
	if err := checkValues(maxValues, body); err != nil {
		return err
	}
	if gjson.GetBytes(body, "#").Int() > mostMessages {
		return fault.TooLarge("body", "A batch holds at most %d messages. Send fewer at a time.", mostMessages)
	}
	return nil
}
