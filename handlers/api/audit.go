package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/internal/signed"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type auditQuery struct {
	Actor  string    `query:"actor" doc:"An email address, key:NAME, or operator."`
	Action string    `query:"action" doc:"An action, or the part before its dot."`
	Search string    `query:"q" doc:"Text in any field."`
	Denied bool      `query:"denied" doc:"Only what was refused."`
	Since  time.Time `query:"since"`
	Until  time.Time `query:"until"`
	Limit  int       `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor int64     `query:"cursor" doc:"The next_cursor of the page before."`
}

type auditEvent auditlog.Event

type auditEvents struct {
	Events     []auditEvent `json:"events"`
	NextCursor *string      `json:"next_cursor"`
}

// MountAudit mounts the audit log, and the key that checks what the server signs.
func MountAudit(a *API, log *auditlog.Service) {
	Register(a, Route{Method: http.MethodGet, Path: Security + "/audit", Permission: rbac.Investigate, Summary: "List audit events, newest first", Tag: "Audit"},
		func(ctx context.Context, p rbac.Principal, in *auditQuery) (*Reply[auditEvents], error) {
			filter := auditlog.Filter{Actor: in.Actor, Action: in.Action, Search: in.Search, Denied: in.Denied, Since: in.Since, Until: in.Until, Before: in.Cursor}
			rows, next, err := log.List(ctx, p, filter, in.Limit)
			found := auditEvents{Events: make([]auditEvent, len(rows))}
			for i, row := range rows {
				found.Events[i] = auditEvent(auditlog.EventOf(row))
			}
			if next != 0 {
				found.NextCursor = new(strconv.FormatInt(next, 10))
			}
			return &Reply[auditEvents]{found}, err
		})
	a.Raw(Route{Method: http.MethodGet, Path: Security + "/audit/export", Permission: rbac.Investigate, Summary: "Export the signed audit log as JSON lines", Tag: "Audit"},
		handlers.ExportAudit(log))
	a.Raw(Route{Method: http.MethodGet, Path: V1 + "/signing-key", Permission: handlers.Public, Summary: "Get the PEM public key for receipts and audit exports", Tag: "Audit"},
		func(c echo.Context, _ rbac.Principal) error {
			key, err := signed.EncodeKey(log.PublicKey())
			if err != nil {
				return err
			}
			return c.Blob(http.StatusOK, "application/x-pem-file", key)
		})
}
