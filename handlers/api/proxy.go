package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const proxyTag = "Provider proxy"

// MountRelay mounts the providers' own routes.
func MountRelay(a *API, relay *proxy.Relay, providers *proxy.Providers, calls *proxy.Service) {
	for _, endpoint := range proxy.Endpoints() {
		route := Route{
			Method: endpoint.Method, Path: endpoint.Path, Permission: rbac.UseProxy, Summary: endpoint.Summary, Tag: proxyTag,
			Description: "The request and the reply are the provider's own.", ProviderKey: true, ErrorBody: proxy.ErrorBody,
		}
		a.Raw(route, func(c echo.Context, p rbac.Principal) error {
			upstream, err := providers.Upstream(c.Request().Context(), p, endpoint.Kinds(c.Request()))
			if err != nil {
				return err
			}
			return relay.Serve(failingFlush{c.Response()}, c.Request(), endpoint, upstream, calls.For(p))
		})
	}
}

// failingFlush reports a client that has gone, which Echo's Flush keeps to itself.
type failingFlush struct{ *echo.Response }

func (f failingFlush) FlushError() error { return http.NewResponseController(f.Writer).Flush() }

// MountLocalProxy mounts what a proxy on a user's machine asks of the server.
func MountLocalProxy(a *API, calls *proxy.Service) {
	route := func(path, summary string) Route {
		return Route{Method: http.MethodPost, Path: path, Permission: rbac.UseProxy, Summary: summary, Tag: proxyTag}
	}
	Register(a, route(proxy.OpenRoute, "Get the evidence for a local proxy's call"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body proxy.CallOpening }) (*Reply[*proxy.CallPlan], error) {
			plan, err := calls.For(p).Open(ctx, in.Body)
			return &Reply[*proxy.CallPlan]{plan}, err
		})
	Register(a, route(proxy.BindRoute, "Tie a call's evidence to its reply"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body proxy.CallBinding }) (*struct{}, error) {
			return nil, calls.For(p).Bind(ctx, in.Body)
		})
	Register(a, route(proxy.CloseRoute, "Capture a local proxy's call"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body proxy.CallClosing }) (*struct{}, error) {
			return nil, calls.For(p).Close(ctx, in.Body)
		})
}

type requestReceipt struct {
	ReceiptID            string                   `json:"receipt_id"`
	AgentID              string                   `json:"agent_id"`
	Protocol             string                   `json:"protocol"`
	Model                string                   `json:"model"`
	MemoryMode           string                   `json:"memory_mode"`
	MemoryState          string                   `json:"memory_state"`
	Status               int                      `json:"status" doc:"The provider's HTTP status, or 0 if it gave none."`
	Outcome              string                   `json:"outcome"`
	Recalled             []models.RecalledVersion `json:"recalled" doc:"The evidence that was new in this turn."`
	Replayed             int                      `json:"replayed" doc:"Evidence of earlier turns that was sent again."`
	Withheld             int                      `json:"withheld" doc:"Evidence of earlier turns that was not."`
	ThinkingDropped      bool                     `json:"thinking_dropped"`
	Captured             []models.CapturedText    `json:"captured"`
	OriginalInputTokens  int64                    `json:"original_input_tokens" doc:"Forwarded less recalled."`
	ForwardedInputTokens int64                    `json:"forwarded_input_tokens" doc:"The provider's count, unless input_estimated."`
	RecalledTokens       int64                    `json:"recalled_tokens" doc:"Estimated, at four bytes a token."`
	OutputTokens         int64                    `json:"output_tokens"`
	InputEstimated       bool                     `json:"input_estimated"`
	StartedAt            time.Time                `json:"started_at"`
	EndedAt              time.Time                `json:"ended_at"`
}

func requestReceiptOf(r *models.ProxyReceipt) requestReceipt {
	return requestReceipt{
		ReceiptID: r.ReceiptID, AgentID: r.AgentID, Protocol: r.Protocol, Model: r.Model, MemoryMode: r.MemoryMode, MemoryState: r.MemoryState,
		Status: r.Status, Outcome: r.Outcome, Replayed: r.Replayed, Withheld: r.Withheld, ThinkingDropped: r.ThinkingDropped,
		Recalled: append([]models.RecalledVersion{}, r.Recalled.V...), Captured: append([]models.CapturedText{}, r.Captured.V...),
		OriginalInputTokens: max(0, r.InputTokens-r.RecalledTokens), ForwardedInputTokens: r.InputTokens, RecalledTokens: r.RecalledTokens,
		OutputTokens: r.OutputTokens, InputEstimated: r.InputEstimated, StartedAt: r.StartedAt.Time(), EndedAt: r.EndedAt.Time(),
	}
}

type requestReceipts struct {
	Requests   []requestReceipt `json:"requests"`
	NextCursor *string          `json:"next_cursor"`
}

type requestReceiptQuery struct {
	AgentID string `query:"agent_id"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor  int64  `query:"cursor" doc:"The next_cursor of the page before."`
}

type requestReceiptPath struct {
	ID string `path:"id"`
}

// MountRequestReceipts mounts the receipts of model calls.
func MountRequestReceipts(a *API, calls *proxy.Service) {
	route := func(path, summary string) Route {
		return Route{
			Method: http.MethodGet, Path: "/v1/spm/requests" + path, Permission: handlers.Known, Summary: summary, Tag: proxyTag,
			Description: "Needs the scope receipt:read or security.", ProviderKey: true,
		}
	}
	Register(a, route("", "List the receipts of model calls, newest first"),
		func(ctx context.Context, p rbac.Principal, in *requestReceiptQuery) (*Reply[requestReceipts], error) {
			rows, next, err := calls.Receipts(ctx, p, in.AgentID, in.Cursor, in.Limit)
			found := requestReceipts{Requests: make([]requestReceipt, len(rows))}
			for i, row := range rows {
				found.Requests[i] = requestReceiptOf(row)
			}
			if next != 0 {
				found.NextCursor = new(strconv.FormatInt(next, 10))
			}
			return &Reply[requestReceipts]{found}, err
		})
	Register(a, route("/{id}", "Get the receipt of a model call"),
		func(ctx context.Context, p rbac.Principal, in *requestReceiptPath) (*Reply[requestReceipt], error) {
			row, err := calls.Receipt(ctx, p, in.ID)
			if err != nil {
				return nil, err
			}
			return &Reply[requestReceipt]{requestReceiptOf(row)}, nil
		})
}
