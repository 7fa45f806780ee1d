package api

import (
	"context"
	"net/http"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// allowanceFields are an allowlist entry's fields in a request. Those left out keep their value.
type allowanceFields struct {
	Glob       *string              `json:"glob,omitempty"`
	Reason     *string              `json:"reason,omitempty"`
	Categories []detectors.Category `json:"categories,omitempty" doc:"Empty means all."`
	Unmask     *bool                `json:"unmask,omitempty" doc:"Also give agents the text that would be masked."`
	ExpiresAt  *string              `json:"expires_at,omitempty" doc:"An RFC 3339 time or a day. An empty string means never."`
}

func (f allowanceFields) apply(entry *models.AllowlistEntry) (err error) {
	setIfGiven(&entry.Glob, f.Glob)
	setIfGiven(&entry.Reason, f.Reason)
	setIfGiven(&entry.Unmask, f.Unmask)
	if f.Categories != nil {
		entry.Categories.V = f.Categories
	}
	if f.ExpiresAt != nil {
		entry.ExpiresAt, err = govern.ParseExpiry(*f.ExpiresAt)
	}
	return err
}

type allowance struct {
	ID         int64                `json:"id"`
	Glob       string               `json:"glob"`
	Reason     string               `json:"reason"`
	Categories []detectors.Category `json:"categories"`
	Unmask     bool                 `json:"unmask"`
	ExpiresAt  *time.Time           `json:"expires_at"`
	CreatedBy  string               `json:"created_by"`
	CreatedAt  time.Time            `json:"created_at"`
}

func allowanceOf(e *models.AllowlistEntry) allowance {
	categories := append([]detectors.Category{}, e.Categories.V...)
	return allowance{e.ID, e.Glob, e.Reason, categories, e.Unmask, e.ExpiresAt.OrNil(), e.CreatedBy, e.CreatedAt.Time()}
}

func allowanceReply(entry *models.AllowlistEntry, err error) (*Reply[allowance], error) {
	if err != nil {
		return nil, err
	}
	return &Reply[allowance]{allowanceOf(entry)}, nil
}

type allowanceID struct {
	ID int64 `path:"id"`
}

type allowanceChange struct {
	ID   int64 `path:"id"`
	Body allowanceFields
}

type allowanceList struct {
	Allowlist []allowance `json:"allowlist"`
}

// MountAllowlist mounts the routes that manage and preview the allowlist.
func MountAllowlist(a *API, policies *govern.Service) {
	route := func(method, path, summary string) Route {
		return Route{Method: method, Path: Security + "/allowlist" + path, Permission: rbac.Investigate, Summary: summary, Tag: "Allowlist"}
	}
	Register(a, route(http.MethodGet, "", "List the allowlist"),
		func(ctx context.Context, p rbac.Principal, _ *struct{}) (*Reply[allowanceList], error) {
			entries, err := policies.Allowlist(ctx, p)
			list := make([]allowance, len(entries))
			for i, entry := range entries {
				list[i] = allowanceOf(entry)
			}
			return &Reply[allowanceList]{allowanceList{list}}, err
		})
	create := route(http.MethodPost, "", "Allow the findings under some entity paths")
	create.Status = http.StatusCreated
	Register(a, create, func(ctx context.Context, p rbac.Principal, in *struct{ Body allowanceFields }) (*Reply[allowance], error) {
		return allowanceReply(policies.SaveAllowance(ctx, p, nil, in.Body.apply))
	})
	Register(a, route(http.MethodPost, "/preview", "Count the open findings that an entry would drop"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body allowanceFields }) (*Reply[policyPreview], error) {
			var entry models.AllowlistEntry
			if err := in.Body.apply(&entry); err != nil {
				return nil, err
			}
			return previewReply(policies.PreviewAllowance(ctx, p, entry, govern.Pace{}))
		})
	Register(a, route(http.MethodGet, "/{id}", "Get an allowlist entry"),
		func(ctx context.Context, p rbac.Principal, in *allowanceID) (*Reply[allowance], error) {
			return allowanceReply(policies.Allowance(ctx, p, in.ID))
		})
	Register(a, route(http.MethodPatch, "/{id}", "Change an allowlist entry"),
		func(ctx context.Context, p rbac.Principal, in *allowanceChange) (*Reply[allowance], error) {
			return allowanceReply(policies.SaveAllowance(ctx, p, &in.ID, in.Body.apply))
		})
	Register(a, route(http.MethodDelete, "/{id}", "Remove an allowlist entry"),
		func(ctx context.Context, p rbac.Principal, in *allowanceID) (*struct{}, error) {
			return nil, policies.DeleteAllowance(ctx, p, in.ID)
		})
}
