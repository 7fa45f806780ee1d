package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type deletionResult purge.Result

type deletionRequest struct {
	purge.Target
	IdempotencyKey string `json:"idempotency_key,omitempty"`
}

type deletionReply struct {
	Status int
	Body   deletionResult
}

type deletionList struct {
	Deletions  []deletionResult `json:"deletions"`
	NextCursor *string          `json:"next_cursor"`
}

const deletionMayWait = "Answers 202, with the status pending and no receipt yet, if the work takes over 25 seconds. Agents no longer get the target even then."

func deletionStatus(result *purge.Result) int {
	if result.Status == purge.Pending {
		return http.StatusAccepted
	}
	return http.StatusOK
}

func replyToDeletion(result *purge.Result, err error) (*deletionReply, error) {
	if err != nil {
		return nil, err
	}
	return &deletionReply{deletionStatus(result), deletionResult(*result)}, nil
}

// MountDeletions mounts the routes that delete memory and return receipts.
func MountDeletions(a *API, purges *purge.Service) {
	mountAgentDeletion(a, "delete", "Delete a source or an entry", func(c echo.Context, p rbac.Principal, request purge.DeleteRequest) (*purge.Result, error) {
		return purges.Delete(c.Request().Context(), Caller(c, p, "", ""), request)
	})
	mountAgentDeletion(a, "clear", "Clear the namespace, or one user partition", func(c echo.Context, p rbac.Principal, request purge.ClearRequest) (*purge.Result, error) {
		return purges.Clear(c.Request().Context(), Caller(c, p, "", ""), request)
	})
	a.Raw(Route{Method: http.MethodGet, Path: V1 + "/receipts/{id}", Permission: rbac.ReadReceipts, Summary: "Get a deletion's signed receipt", Tag: "Deletion",
		Description: "Answers 202 with the status pending until the work is done."},
		func(c echo.Context, p rbac.Principal) error {
			found, err := purges.Receipt(c.Request().Context(), p, c.Param("id"))
			if err != nil {
				return err
			}
			result := purge.ResultOf(found)
			if result.Receipt == nil {
				return c.JSON(http.StatusAccepted, result)
			}
			return c.JSONBlob(http.StatusOK, result.Receipt)
		})

	route := func(method, path, summary string) Route {
		return Route{Method: method, Path: Security + "/deletions" + path, Permission: rbac.Investigate, Summary: summary, Tag: "Deletion"}
	}
	start := route(http.MethodPost, "", "Delete a source, an entry, a partition, a namespace or a credential")
	start.Description = "An API key also needs the memory:delete scope. " + deletionMayWait
	Register(a, start, func(ctx context.Context, p rbac.Principal, in *struct{ Body deletionRequest }) (*deletionReply, error) {
		return replyToDeletion(purges.Purge(ctx, p, in.Body.Target, in.Body.IdempotencyKey))
	})
	Register(a, route(http.MethodPost, "/preview", "Count what a deletion would take"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body deletionRequest }) (*Reply[*purge.DeletionPreview], error) {
			preview, err := purges.Preview(ctx, p, in.Body.Target)
			return &Reply[*purge.DeletionPreview]{preview}, err
		})
	Register(a, route(http.MethodGet, "/{id}", "Get a deletion with its receipt"), func(ctx context.Context, p rbac.Principal, in *struct {
		ID string `path:"id"`
	}) (*deletionReply, error) {
		found, err := purges.Get(ctx, p, in.ID)
		if err != nil {
			return nil, err
		}
		return replyToDeletion(purge.ResultOf(found), nil)
	})
	Register(a, route(http.MethodGet, "", "List deletions, newest first"), func(ctx context.Context, p rbac.Principal, in *struct {
		Cursor int64 `query:"cursor"`
	}) (*Reply[deletionList], error) {
		found, next, err := purges.List(ctx, p, in.Cursor)
		list := deletionList{Deletions: make([]deletionResult, len(found))}
		for i, one := range found {
			list.Deletions[i] = deletionResult(*purge.ResultOf(one))
		}
		if next != 0 {
			list.NextCursor = new(strconv.FormatInt(next, 10))
		}
		return &Reply[deletionList]{list}, err
	})
}

func mountAgentDeletion[Request any](a *API, name, summary string, do func(echo.Context, rbac.Principal, Request) (*purge.Result, error)) {
	route := Route{Method: http.MethodPost, Path: V1 + "/memory/" + name, Permission: rbac.DeleteMemory, Summary: summary, Description: deletionMayWait, Tag: "Deletion",
		Request: *new(Request), Response: deletionResult{}}
	a.Raw(route, func(c echo.Context, p rbac.Principal) error {
		var request Request
		if err := Decode(c, &request); err != nil {
			return err
		}
		result, err := do(c, p, request)
		if err != nil {
			return err
		}
		return c.JSON(deletionStatus(result), result)
	})
}
