package e2e_test

import (
	"net/http"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func TestServerAnswersProbesAndStopsCleanly(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		for _, path := range []string{"/health", "/livez", "/readyz", "/api/v1/health"} {
			server.Anonymous().Get(path).Want(http.StatusOK, `"status":"ok"`)
		}
		server.Anonymous().Get("/openapi.json").Want(http.StatusOK, `"/readyz"`)
		server.User("admin@example.com", "admin")
		server.Key("agent", "memory:read").Get("/api/v1/nothing").Want(http.StatusNotFound, `"detail"`)
		if status := server.Stop(); status != 0 {
			t.Errorf("exit status %d", status)
		}
	}, "--allow-destinations", "127.0.0.1, 10.0.0.0/8")
}
