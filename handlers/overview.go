package handlers

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/scan"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views/triageview"
)

type overviewPages struct {
	triage *triage.Service
	scans  *scan.Service
}

// MountOverview mounts the dashboard's first page, and the scan that it starts and follows.
func MountOverview(r *Router, service *triage.Service) {
	h := overviewPages{service, r.Store.Scans}
	r.Page(http.MethodGet, triageview.OverviewPath, rbac.Investigate, h.show)
	r.Page(http.MethodGet, triageview.OverviewPath+"/scan", rbac.Investigate, h.progress)
	r.Page(http.MethodPost, triageview.OverviewPath+"/scan", rbac.Investigate, h.scanNow)
}

func trendDays(c echo.Context) int {
	if days, _ := strconv.Atoi(c.QueryParam("days")); slices.Contains(triageview.TrendSpans(), days) {
		return days
	}
	return 30
}

func (h overviewPages) load(c echo.Context, p rbac.Principal) (view triageview.Overview, err error) {
	if view.Coverage, err = h.triage.Coverage(c.Request().Context(), p); err == nil {
		view.Overview, err = h.triage.Overview(c.Request().Context(), p, trendDays(c))
	}
	return view, err
}

func (h overviewPages) show(c echo.Context, p rbac.Principal) error {
	if _, err := h.scans.StartIfDue(c.Request().Context(), p); err != nil {
		return err
	}
	view, err := h.load(c, p)
	if err != nil {
		return err
	}
	return page.Render(c, triageview.OverviewPage(view))
}

func (h overviewPages) progress(c echo.Context, p rbac.Principal) error {
	view, err := h.load(c, p)
	if err != nil {
		return err
	}
	if view.Coverage.Scan.State == models.ScanRunning {
		return page.Render(c, triageview.ScanState(view.Coverage.Scan, trendDays(c)))
	}
	c.Response().Header().Set("HX-Retarget", "#overview")
	return page.Render(c, triageview.OverviewBody(view))
}

func (h overviewPages) scanNow(c echo.Context, p rbac.Principal) error {
	if _, err := h.scans.Start(c.Request().Context(), p, "asked for on the overview"); err != nil {
		return err
	}
	return page.Redirect(c, triageview.OverviewPath)
}
