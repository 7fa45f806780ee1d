package api

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// settingsChange is decoded over the present settings, so that what is left out stays.
type settingsChange struct {
	OnWrite    map[detectors.Category]responseChange `json:"on_write,omitempty"`
	Thresholds *poisoning.Thresholds                 `json:"thresholds,omitempty"`
	Liveness   *bool                                 `json:"liveness,omitempty"`
}

type responseChange struct {
	Action    *rules.Action `json:"action,omitempty"`
	Potential *bool         `json:"potential,omitempty"`
}

// MountSettings mounts the routes for the write policy, the thresholds and liveness.
func MountSettings(a *API, policies *govern.Service) {
	route := Route{Method: http.MethodGet, Path: Security + "/settings", Permission: rbac.Investigate, Summary: "Get the settings", Tag: "Settings"}
	Register(a, route, func(ctx context.Context, p rbac.Principal, _ *struct{}) (*Reply[policy.Settings], error) {
		settings, err := policies.Settings(ctx, p)
		return &Reply[policy.Settings]{settings}, err
	})
	route.Method, route.Permission, route.Summary = http.MethodPatch, rbac.Administer, "Change some settings"
	route.Request, route.Response = settingsChange{}, policy.Settings{}
	a.Raw(route, func(c echo.Context, p rbac.Principal) error {
		body, err := handlers.ReadBody(c)
		if err != nil {
			return err
		}
		settings, err := policies.ChangeSettings(c.Request().Context(), p, func(settings *policy.Settings) error {
			change := settingsChange{Thresholds: &settings.Thresholds, Liveness: &settings.Liveness}
			err := Unmarshal(body, &change)
			for category, given := range change.OnWrite {
				response := settings.OnWrite[category]
				setIfGiven(&response.Action, given.Action)
				setIfGiven(&response.Potential, given.Potential)
				settings.OnWrite[category] = response
			}
			return err
		})
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, settings)
	})
}
