package handlers

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/mnemowatch/mnemowatch/rbac"
)

// A trace ties a request's answer to its line in the log.
type trace struct {
	id string
	// failure is the error that the caller was not shown.
	failure error
}

type traceKey struct{}

// observe gives each request an id, a line in the log and a place in the metrics. It records the
// route's pattern, never the path or query: those hold callers' text and one-time links.
func (r *Router) observe() echo.MiddlewareFunc {
	durations := promauto.With(r.Metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "mnemowatch_http_request_duration_seconds", Help: "Time taken to answer requests.",
		Buckets: []float64{.001, .005, .025, .1, .5, 2.5, 10},
	}, []string{"route", "status"})
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			start, traced := time.Now(), &trace{id: rand.Text()}
			c.SetRequest(c.Request().WithContext(context.WithValue(c.Request().Context(), traceKey{}, traced)))
			c.Response().Header().Set(echo.HeaderXRequestID, traced.id)
			err := recovering(next, c)
			begun := c.Response().Committed
			if err != nil {
				r.showError(err, c)
			}

			ctx, status, took := c.Request().Context(), c.Response().Status, time.Since(start)
			pattern, permission := "unmatched", r.guardOf(c).Permission
			if permission != "" {
				pattern = c.Request().Method + " " + c.Path()
			}
			durations.WithLabelValues(pattern, strconv.Itoa(status)).Observe(took.Seconds())
			level, p := slog.LevelInfo, rbac.From(ctx)
			attributes := append(make([]slog.Attr, 0, 9), slog.String("request_id", traced.id), slog.String("route", pattern),
				slog.Int("status", status), slog.Float64("ms", float64(took.Microseconds())/1000), slog.String("client", c.RealIP()))
			if p.KeyID != 0 {
				attributes = append(attributes, slog.Int64("tenant", p.TenantID), slog.Int64("key", p.KeyID))
			} else if p.UserID != 0 {
				attributes = append(attributes, slog.Int64("tenant", p.TenantID), slog.Int64("user", p.UserID))
			}
			if traced.failure != nil {
				level, attributes = slog.LevelError, append(attributes, slog.Any("error", traced.failure))
			} else if status < http.StatusBadRequest && strings.HasPrefix(pattern, "GET /static/") {
				level = slog.LevelDebug
			}
			r.Log.LogAttrs(ctx, level, "request", attributes...)
			if err != nil && begun {
				// Ending the answer properly would pass off half a download as a whole one.
				panic(http.ErrAbortHandler)
			}
			return nil
		}
	}
}

func recovering(next echo.HandlerFunc, c echo.Context) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			err = context.Canceled
		} else if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return next(c)
}
