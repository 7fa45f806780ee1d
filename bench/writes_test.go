package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

const (
	writers = 16
	spell   = 4 * time.Second
)

// rate runs work on many goroutines for a spell, and returns the calls made per second. start gives
// each goroutine its work.
func rate(goroutines int, start func(id int) (work func())) float64 {
	var calls atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for id := range goroutines {
		running.Go(func() {
			for work := start(id); time.Since(began) < spell; calls.Add(1) {
				work()
			}
		})
	}
	running.Wait()
	return float64(calls.Load()) / time.Since(began).Seconds()
}

var written atomic.Int64

// httpWrites is the rate of new entries from 16 clients. Each is a bare connection, as the clients
// share the server's cores.
func httpWrites(b *testing.B, agent *e2e.Client) float64 {
	return rate(writers, func(id int) func() {
		conn, w := must(net.Dial("tcp", strings.TrimPrefix(agent.URL, "http://"))), newWriter(uint64(written.Add(1)))
		b.Cleanup(func() { _ = conn.Close() })
		answers := bufio.NewReader(conn)
		return func() {
			entry := int(written.Add(1))
			body := fmt.Sprintf(`{"entity_path":"new/%s","key":%q,"value":%q,"agent_id":"writer-%d"}`, pathOf(entry), keyOf(entry), w.note(), id)
			must(fmt.Fprintf(conn, "POST /api/v1/entries HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", agent.Key, len(body), body))
			answer, err := http.ReadResponse(answers, nil)
			check(err)
			defer answer.Body.Close()
			if must(io.Copy(io.Discard, answer.Body)); answer.StatusCode != http.StatusOK {
				b.Errorf("a write got %s", answer.Status)
			}
		}
	})
}

// bareTable returns a function that commits rows of 480 bytes to a table with no other index.
func bareTable(b *testing.B, config database.Config) (commit func(rows int)) {
	db, row := dbtest.Open(b, config), strings.Repeat("x", 480)
	must(db.Writer.Exec("CREATE TABLE bare (id BIGINT PRIMARY KEY, body TEXT)"))
	var ids atomic.Int64
	single := must(db.Writer.Prepare("INSERT INTO bare VALUES ($1, $2)"))
	return func(rows int) {
		if rows == 1 {
			must(single.Exec(ids.Add(1), row))
			return
		}
		var values []any
		for range rows {
			values = append(values, ids.Add(1), row)
		}
		check(db.Write(b.Context(), func(tx *database.Tx) error { return tx.InsertValues("INSERT INTO bare", "(?, ?)", "", values) }))
	}
}

// BenchmarkWrites sets 16 HTTP writers beside bare single-row commits, from one client and from 16.
func BenchmarkWrites(b *testing.B) {
	eachDatabase(b, func(b *testing.B, config database.Config) {
		commit := bareTable(b, config)
		single := func(int) func() { return func() { commit(1) } }
		b.ReportMetric(rate(1, single), "bare-commits/s")
		b.ReportMetric(rate(writers, single), "bare-commits-by-16/s")
		server := e2e.Start(b, config, "--max-key-rate", "1000000")
		b.ReportMetric(httpWrites(b, server.Key("bench", "memory:write")), "writes/s")
		b.ReportMetric(0, "ns/op")
	})
}

// BenchmarkImport sets the import command beside bare batches of rows.
func BenchmarkImport(b *testing.B) {
	folder, w := b.TempDir(), newWriter(2)
	for first := 0; first < size(); first += entriesPerPath {
		var notes strings.Builder
		for entry := first; entry < first+entriesPerPath; entry++ {
			fmt.Fprintf(&notes, "{\"id\":%q,\"text\":%q}\n", keyOf(entry), w.note())
		}
		check(os.WriteFile(filepath.Join(folder, keyOf(first)+".jsonl"), []byte(notes.String()), 0o600))
	}
	eachDatabase(b, func(b *testing.B, config database.Config) {
		const batch = 1000
		commit := bareTable(b, config)
		b.ReportMetric(batch*rate(1, func(int) func() { return func() { commit(batch) } }), "bare-rows/s")
		first, peak := command(b, config, "import", folder)
		again, _ := command(b, config, "import", folder)
		b.ReportMetric(float64(size())/first.Seconds(), "entries/s")
		b.ReportMetric(peak, "peak-MB")
		b.ReportMetric(first.Seconds()/again.Seconds(), "times-faster-again")
		b.ReportMetric(0, "ns/op")
	})
}
