package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type integrationID struct {
	ID int64 `path:"id"`
}

type integrationList struct {
	Integrations []*siem.Integration `json:"integrations"`
}

type integrationChange struct {
	ID   int64 `path:"id"`
	Body siem.IntegrationSettings
}

type deliveryQuery struct {
	ID     int64  `path:"id"`
	State  string `query:"state" doc:"failed, queued, unconfirmed or delivered"`
	Cursor int64  `query:"cursor"`
}

type deliveryList struct {
	Deliveries []siem.Delivery `json:"deliveries"`
	NextCursor *string         `json:"next_cursor"`
}

type deliveryChoice struct {
	DeliveryIDs []int64 `json:"delivery_ids,omitempty" doc:"The default is every failed delivery."`
}

type deliveryRetry struct {
	ID   int64 `path:"id"`
	Body *deliveryChoice
}

// MountIntegrations mounts the routes that set up forwarding and show how it is going.
func MountIntegrations(a *API, forwarding *siem.Service) {
	route := func(method, path, summary string) Route {
		return Route{Method: method, Path: Security + "/integrations" + path, Permission: rbac.Investigate, Summary: summary, Tag: "Integrations"}
	}
	type one = Reply[*siem.Integration]
	Register(a, route(http.MethodGet, "", "List integrations with their health"),
		func(ctx context.Context, p rbac.Principal, _ *struct{}) (*Reply[integrationList], error) {
			integrations, err := forwarding.List(ctx, p)
			return &Reply[integrationList]{integrationList{integrations}}, err
		})
	create := route(http.MethodPost, "", "Add an integration")
	create.Status = http.StatusCreated
	Register(a, create, func(ctx context.Context, p rbac.Principal, in *struct{ Body siem.IntegrationSettings }) (*one, error) {
		integration, err := forwarding.Create(ctx, p, in.Body)
		return &one{integration}, err
	})
	Register(a, route(http.MethodGet, "/{id}", "Get an integration with its health"),
		func(ctx context.Context, p rbac.Principal, in *integrationID) (*one, error) {
			integration, err := forwarding.Get(ctx, p, in.ID)
			return &one{integration}, err
		})
	Register(a, route(http.MethodPatch, "/{id}", "Change an integration"),
		func(ctx context.Context, p rbac.Principal, in *integrationChange) (*one, error) {
			integration, err := forwarding.Update(ctx, p, in.ID, in.Body)
			return &one{integration}, err
		})
	Register(a, route(http.MethodDelete, "/{id}", "Delete an integration"),
		func(ctx context.Context, p rbac.Principal, in *integrationID) (*struct{}, error) {
			return nil, forwarding.Delete(ctx, p, in.ID)
		})
	Register(a, route(http.MethodPost, "/{id}/test", "Send a sample finding"),
		func(ctx context.Context, p rbac.Principal, in *integrationID) (*Reply[*siem.SampleResult], error) {
			result, err := forwarding.SendSample(ctx, p, in.ID)
			return &Reply[*siem.SampleResult]{result}, err
		})
	Register(a, route(http.MethodGet, "/{id}/deliveries", "List an integration's deliveries, newest first"),
		func(ctx context.Context, p rbac.Principal, in *deliveryQuery) (*Reply[deliveryList], error) {
			deliveries, next, err := forwarding.Log(ctx, p, in.ID, models.DeliveryState(in.State), in.Cursor)
			list := deliveryList{Deliveries: deliveries}
			if next != 0 {
				list.NextCursor = new(strconv.FormatInt(next, 10))
			}
			return &Reply[deliveryList]{list}, err
		})
	Register(a, route(http.MethodPost, "/{id}/retry", "Send failed and waiting deliveries now"),
		func(ctx context.Context, p rbac.Principal, in *deliveryRetry) (*one, error) {
			if in.Body == nil {
				in.Body = &deliveryChoice{}
			}
			integration, err := forwarding.Retry(ctx, p, in.ID, in.Body.DeliveryIDs...)
			return &one{integration}, err
		})
}
