package recall_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/recall"
)

// On a Postgres that has pgvector, this tests that too.
func TestEmbeddingsEndpoint(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		private := []string{fake.New(2).Matching(`AKIA[A-Z2-7]{16}`), "nightjar", "ines.costa@harbourclay.pt"}
		var down atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Input []string }
			if json.NewDecoder(r.Body).Decode(&request) != nil || down.Load() || r.URL.Path != "/v1/embeddings" {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			type item struct {
				Index     int       `json:"index"`
				Embedding []float32 `json:"embedding"`
			}
			var data []item
			for i, text := range request.Input {
				for _, word := range private {
					if strings.Contains(text, word) {
						t.Errorf("the endpoint was sent %q", text)
					}
				}
				switch {
				case strings.Contains(text, "unwelcome"):
					w.WriteHeader(http.StatusBadRequest)
					return
				case strings.Contains(text, "sofa"), strings.Contains(text, "couch"):
					data = append(data, item{i, []float32{3, 1, 0}})
				default:
					data = append(data, item{i, []float32{0, 1, 3}})
				}
			}
			_ = json.NewEncoder(w).Encode(map[string][]item{"data": data})
		}))
		t.Cleanup(server.Close)
		guard, err := outbound.NewGuard([]string{"127.0.0.1"})
		f.must(err)
		f.must(f.UseEmbeddings(t.Context(), recall.EmbeddingSettings{EmbeddingsURL: server.URL, EmbeddingsModel: "toy"}, guard, slog.New(slog.DiscardHandler)))
		f.Register()
		f.mask("nightjar")

		down.Store(true)
		f.remember("sofa", "The sofa arrives on Friday.")
		f.remember("refused", "An unwelcome text.")
		f.remember("private", "Kept close are "+strings.Join(private, " and "))
		if answer := f.ask("When does the sofa arrive?"); !answer.Diagnostics.LexicalOnly || answer.EvidenceCount != 1 {
			t.Errorf("with the endpoint down: %+v", answer)
		}
		down.Store(false)
		f.store.Work()
		e2e.Eventually(t, "every entry is embedded", func() bool { return f.count("recall_vectors") == 3 })
		f.expect("couch", "sofa")
		f.expect("What is the capital of Peru?")
		f.ask("Who uses " + strings.Join(private, " or ") + "?")
		_, err = recall.Reindex(t.Context(), f.store.Core)
		f.must(err)
		f.expect("couch", "sofa")
		t.Run("pgvector", func(t *testing.T) {
			if !f.store.DB.Postgres || f.count("pg_available_extensions WHERE name = 'vector'") == 0 {
				t.Skip("this database has no pgvector")
			}
			if count := f.count("recall_vectors WHERE embedding IS NOT NULL"); count != 2 {
				t.Errorf("%d vectors are in pgvector", count)
			}
		})
	})
}
