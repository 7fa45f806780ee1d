package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type probeBody struct {
	Name  string    `json:"name"`
	Count int8      `json:"count,omitempty"`
	When  time.Time `json:"when,omitzero"`
}

// probeAPI mounts a few routes that exist only to exercise the plumbing.
func probeAPI(t testing.TB, keyRate int, log io.Writer) (call func(method, path string, body io.Reader) *httptest.ResponseRecorder) {
	store := coretest.Open(t, dbtest.SQLite(t))
	store.Limits.RequestBytes, store.Limits.KeyRate = 200, keyRate
	service := access.New(store.Core)
	key, keyErr := service.CreateKey(t.Context(), store.Admin, access.KeyRequest{Name: "probe", Scopes: rbac.Scopes()})
	router, err := handlers.NewRouter(handlers.Config{
		Store: store.Core, Access: service, Log: slog.New(slog.NewTextHandler(log, nil)), Metrics: prometheus.NewRegistry(), PublicURL: &url.URL{Scheme: "http", Host: "example.com"},
	})
	if err := errors.Join(keyErr, err); err != nil {
		t.Fatal(err)
	}
	a := New(router)
	Register(a, Route{Method: http.MethodPost, Path: "/typed", Permission: rbac.WriteMemory},
		func(_ context.Context, p rbac.Principal, in *struct{ Body probeBody }) (*Reply[probeBody], error) {
			switch in.Body.Name {
			case "fail":
				return nil, errors.New("inner cause")
			case "panic":
				panic("inner cause")
			}
			return &Reply[probeBody]{probeBody{Name: p.Name}}, nil
		})
	a.Raw(Route{Method: http.MethodPost, Path: "/raw/{rest...}", Permission: rbac.WriteMemory}, func(c echo.Context, _ rbac.Principal) error {
		if err := Decode(c, &probeBody{}); err != nil {
			return err
		}
		return c.JSON(http.StatusOK, Segments(c))
	})
	return func(method, path string, body io.Reader) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(method, path, body), httptest.NewRecorder()
		request.Header.Set("Authorization", "bearer "+key.Token)
		router.ServeHTTP(answer, request)
		return answer
	}
}

func TestAnswersNameTheCauseAndNeverRepeatInput(t *testing.T) {
	var log strings.Builder
	call := probeAPI(t, 1000, &log)
	const private = "4111222233334444"
	for _, request := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/typed", "\ufeff" + `{"name":"a","count":null,"unknown":[1]}`, 200, `{"name":"probe"}`},
		{"/typed", `{}`, 422, "name"},
		{"/typed", `{"name":` + private + `}`, 422, "name: expected string"},
		{"/typed", `{"name":"a","count":` + private + `}`, 422, "count: expected number"},
		{"/typed", `{"name":"a","when":"` + private + `"}`, 422, "when"},
		{"/typed", `{"name":"` + private, 400, "not valid JSON"},
		{"/typed", strings.Repeat(private, 20), 413, "--max-request-bytes"},
		{"/typed", `{"name":"fail"}`, 500, "under request"},
		{"/typed", `{"name":"panic"}`, 500, "under request"},
		{"/raw/a", `{"name":` + private + `}`, 422, "name must be a string"},
		{"/raw/a", `{"when":"` + private + `"}`, 422, "Write times like"},
		{"/raw/a", strings.Repeat(private, 20), 413, "LIMIT_EXCEEDED"},
		{"/raw/a%2Fb/c%20d/100%25", "", 200, `["a/b","c d","100%"]`},
		{"/raw/a/%252F/é", "", 200, `["a","%2F","é"]`},
		{"/raw/a%00", "", 422, "path holds NUL"},
		{"/raw/a?q=%ff", "", 422, "query holds NUL or is not UTF-8"},
		{"/raw/a?q=100%", "", 400, "badly encoded"},
		{"/openapi.json", "", 405, "detail"},
		{"/" + private, "", 404, "detail"},
	} {
		// The second reader hides its length, as a chunked body does.
		for _, body := range []io.Reader{strings.NewReader(request.body), io.MultiReader(strings.NewReader(request.body))} {
			answer := call(http.MethodPost, request.path, body)
			if got := answer.Body.String(); answer.Code != request.status || !strings.Contains(got, request.want) || strings.Contains(got, private) || strings.Contains(got, "inner cause") {
				t.Errorf("%s %s: %d %s", request.path, request.body, answer.Code, got)
			}
		}
	}
	if strings.Count(log.String(), "inner cause") != 4 || strings.Contains(log.String(), private) {
		t.Error(log.String())
	}
}

func TestAKeyOverItsRateIsToldWhenToRetry(t *testing.T) {
	call := probeAPI(t, 1, io.Discard)
	for range 100 {
		if answer := call(http.MethodPost, "/raw/a", nil); answer.Code != http.StatusOK {
			if answer.Code != http.StatusTooManyRequests || answer.Header().Get("Retry-After") != "1" || !strings.Contains(answer.Body.String(), "--max-key-rate") {
				t.Errorf("%d %s", answer.Code, answer.Body)
			}
			return
		}
	}
	t.Error("never limited")
}

// BenchmarkAdmission is what every agent's request pays before its handler: key, guard, log and metrics.
func BenchmarkAdmission(b *testing.B) {
	call := probeAPI(b, 1<<30, io.Discard)
	b.ReportAllocs()
	for b.Loop() {
		if answer := call(http.MethodPost, "/raw/a", nil); answer.Code != http.StatusOK {
			b.Fatal(answer.Body)
		}
	}
}
