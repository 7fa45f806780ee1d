package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

const security = "/api/v1/pro/security"

// requests are timed one at a time. In each, {path}, {key} and {entry} stand for some entry,
// {finding} for some finding, {rare} and {common} for words, and {note} for a new text.
var requests = []struct{ name, path, body string }{
	{"write", "/api/v1/entries", `{"entity_path":"timed/{path}","key":"{key}","value":"{note}"}`},
	{"read", "/api/v1/entries/{path}/{key}", ""},
	{"history", "/api/v1/history/{path}/{key}", ""},
	{"list-path", "/api/v1/entries?entity_path={path}", ""},
	{"list-all", "/api/v1/entries?limit=100", ""},
	{"search-rare", "/api/v1/search", `{"query":"{rare}","limit":10}`},
	{"search-common", "/api/v1/search", `{"query":"{common}","limit":10}`},
	{"briefing-path", "/api/v1/briefing?entity_path={path}", ""},
	{"briefing-all", "/api/v1/briefing", ""},
	{"stats", "/api/v1/stats", ""},
	{"outcome", "/api/v1/outcomes", `{"outcome_ref":"run","outcome_type":"success","causal_entry_keys":["{path}/{key}"]}`},
	{"recall", "/api/v1/memory/recall", `{"question":"what about {rare} and the {common}?"}`},
	{"mcp-recall", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"recall","arguments":{"question":"what about {rare} and the {common}?"}}}`},
	{"api-findings", security + "/findings?lane=confirmed&status=open", ""},
	{"api-blast-radius", security + "/findings/{finding}/blast-radius", ""},
	{"page-lane", "/security/findings?lane=confirmed", ""},
	{"page-lane-search", "/security/findings?lane=confirmed&q={key}", ""},
	{"page-finding", "/security/findings/{finding}", ""},
	{"page-blast-radius", "/security/findings/{finding}/blast-radius", ""},
	{"page-memory", "/security/memory", ""},
	{"page-memory-search", "/security/memory?q={rare}", ""},
	{"page-entry", "/security/memory/{entry}", ""},
	{"page-secrets", "/security/secrets", ""},
	{"page-agents", "/security/agents", ""},
	{"page-agent", "/security/agents?agent=agent-1", ""},
	{"page-sources", "/security/sources", ""},
	{"page-rules", "/security/rules", ""},
	{"page-audit", "/security/audit", ""},
	// Last, as it starts a scan.
	{"page-overview", "/security", ""},
}

func spelt(template string, w writer, entries int) string {
	entry := w.IntN(entries)
	return strings.NewReplacer("{path}", pathOf(entry), "{key}", keyOf(entry), "{entry}", fmt.Sprint(entry+1), "{finding}", fmt.Sprint(w.IntN(entries/12)+1),
		"{rare}", word(vocabulary/2+w.IntN(vocabulary/2)), "{common}", word(100+w.IntN(50)), "{note}", w.note()).Replace(template)
}

// median times work 31 times, or at least 3 times and for about two seconds.
func median(b *testing.B, work func()) {
	var times []time.Duration
	for began := time.Now(); len(times) < 3 || len(times) < 31 && time.Since(began) < 2*time.Second; {
		start := time.Now()
		work()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds())/1000, "ms")
	b.ReportMetric(float64(times[len(times)-1].Microseconds())/1000, "worst-ms")
	b.ReportMetric(0, "ns/op")
}

// scanned starts a scan, and calls meanwhile until it is done.
func scanned(analyst *e2e.Client, meanwhile func()) {
	for scan := analyst.Post(security+"/scan", nil); scan.JSON("state").Str == models.ScanRunning; scan = analyst.Get(security + "/scans/" + scan.JSON("scan_id").Raw) {
		meanwhile()
	}
}

// BenchmarkScale times each feature on a filled store. MNEMOWATCH_BENCH_DATA, and for Postgres
// MNEMOWATCH_BENCH_DATABASE_URL, name a store to fill once and keep.
func BenchmarkScale(b *testing.B) {
	if kept := os.Getenv("MNEMOWATCH_BENCH_DATA"); kept != "" {
		atScale(b, database.Config{Dir: kept, URL: os.Getenv("MNEMOWATCH_BENCH_DATABASE_URL")})
		return
	}
	eachDatabase(b, atScale)
}

func atScale(b *testing.B, config database.Config) {
	entries, run := size(), rand.Uint64()
	fill(b, config, entries)
	server := e2e.Start(b, config, "--max-key-rate", "1000000")
	agent := server.Key(fmt.Sprint("bench-", run), "memory:read,memory:write,security").With("Accept", "application/json, text/event-stream")
	person, w := server.User(fmt.Sprintf("bench-%d@example.com", run), "admin"), newWriter(run)
	for _, request := range requests {
		b.Run(request.name, func(b *testing.B) {
			client := agent
			if strings.HasPrefix(request.name, "page-") {
				client = person
			}
			median(b, func() {
				var answer *e2e.Response
				if path := spelt(request.path, w, entries); request.body == "" {
					answer = client.Get(path)
				} else {
					answer = client.Post(path, spelt(request.body, w, entries))
				}
				if answer.Status != http.StatusOK {
					b.Fatalf("status %d: %.300s", answer.Status, answer.Body)
				}
			})
		})
	}
	pause := func() { time.Sleep(50 * time.Millisecond) }
	b.Run("rescan", func(b *testing.B) {
		if last := person.Get(security + "/scans/1"); last.Status == http.StatusOK {
			scanned(agent, pause)
		}
		began := time.Now()
		scanned(agent, pause)
		b.ReportMetric(time.Since(began).Seconds(), "s")
		b.ReportMetric(peakMemory(server.Pid()), "server-peak-MB")
		b.ReportMetric(streamAndDetect(b, config).Seconds(), "s-to-stream-and-detect")
		b.ReportMetric(0, "ns/op")
	})
	b.Run("export", func(b *testing.B) {
		median(b, func() { person.Get("/security/findings/export").Want(http.StatusOK) })
	})
	b.Run("backup", func(b *testing.B) {
		took, peak := command(b, config, "backup", filepath.Join(b.TempDir(), "backup"))
		b.ReportMetric(took.Seconds(), "s")
		b.ReportMetric(peak, "peak-MB")
		b.ReportMetric(0, "ns/op")
	})
	b.Run("writes-during-rescan", func(b *testing.B) {
		b.ReportMetric(httpWrites(b, agent), "writes/s-before")
		// The overview starts a scan, as memory has changed, and does not wait for it.
		person.Get("/security").Want(http.StatusOK)
		b.ReportMetric(httpWrites(b, agent), "writes/s-during")
		median(b, func() { person.Get("/security/findings?lane=confirmed").Want(http.StatusOK) })
	})
}

// streamAndDetect is the least that a rescan could do, on one core as a rescan is on two.
func streamAndDetect(b *testing.B, config database.Config) time.Duration {
	store, _ := open(b, config)
	detectors, began := engine.New(), time.Now()
	check(memory.EachItem(store.DB.Read(b.Context()).Table("versions").Joins("JOIN entries ON entries.id = versions.entry_id"), func(item memory.Item) error {
		detectors.Scan(seal.Text(item.Version.Value))
		return nil
	}))
	return time.Since(began)
}
