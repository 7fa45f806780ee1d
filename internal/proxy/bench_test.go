//go:build unix

package proxy_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// beside runs a benchmark with no proxy, through httputil.ReverseProxy, and through the relay. The
// stand-in and the client share the process, so a proxy's own cost is its figure less the first.
func beside(b *testing.B, run func(b *testing.B, r *rig, url string)) {
	r := onSQLite(b)
	peer := httputil.NewSingleHostReverseProxy(must(url.Parse(r.provider.URL)))
	peer.ErrorLog = log.New(io.Discard, "", 0)
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Otherwise a quick reply closes the request's body under the peer, which then drops the stream.
		_ = http.NewResponseController(w).EnableFullDuplex()
		peer.ServeHTTP(w, request)
	}))
	defer plain.Close()
	for _, way := range [][2]string{{"direct", r.provider.URL}, {"ReverseProxy", plain.URL}, {"relay", r.url}} {
		b.Run(way[0], func(b *testing.B) { run(b, r, way[1]+messagesPath) })
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// deltas is prose that differs with each call, so that no capture is a duplicate.
func deltas(count int) []string {
	words := strings.Fields("the driver left a pallet of oranges by gate four and signed for it before noon. Then we checked each crate against its order.")
	text := make([]string, count)
	for i := range text {
		text[i] = " " + words[rand.N(len(words))]
	}
	return text
}

// BenchmarkStream is 20 streams at once, each of 400 deltas at 100 a second, with recall and capture on.
func BenchmarkStream(b *testing.B) {
	const streams = 20
	beside(b, func(b *testing.B, r *rig, url string) {
		round := func(pace time.Duration) {
			var reading sync.WaitGroup
			for range streams {
				r.provider.Play(proxytest.Script{Text: deltas(400), Pace: pace})
				body := open(b, url, request(messagesPath, true, user(fmt.Sprint("Write report ", rand.Int32())))).Body //nolint:bodyclose // below
				reading.Go(func() {
					defer body.Close()
					must(io.Copy(io.Discard, body))
				})
			}
			reading.Wait()
			r.settle()
		}
		round(0)
		start := cpuTime()
		for b.Loop() {
			round(10 * time.Millisecond)
		}
		b.ReportMetric((cpuTime()-start).Seconds()*1000/float64(b.N*streams), "cpu-ms/stream")
	})
}

// BenchmarkEventDelay is the time from the provider's sending an event to the client's having it.
func BenchmarkEventDelay(b *testing.B) {
	beside(b, func(b *testing.B, r *rig, url string) {
		var delays []time.Duration
		for b.Loop() {
			sent, buffer := make(chan time.Time, 500), make([]byte, 64<<10)
			r.provider.Play(proxytest.Script{Text: deltas(400), Pace: 5 * time.Millisecond, Before: func(*http.Request, string) { sent <- time.Now() }})
			response := open(b, url, request(messagesPath, true, user("Write a report")))
			for n, err := 0, error(nil); err == nil; {
				n, err = response.Body.Read(buffer)
				for range strings.Count(string(buffer[:n]), "\n\n") {
					delays = append(delays, time.Since(<-sent))
				}
			}
			response.Body.Close()
		}
		reportQuantiles(b, delays)
	})
}

func reportQuantiles(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkFirstByte is the time to a reply's first byte at 100,000 entries, with recall and without.
func BenchmarkFirstByte(b *testing.B) {
	const entries, batch = 100_000, 1000
	r := onSQLite(b)
	access := must(r.Memory.Admit(b.Context(), memory.Caller{Principal: r.Admin}, rbac.WriteMemory))
	for start := 0; start < entries; start += batch {
		writes := make([]memory.Write, batch)
		for i := range writes {
			text := fmt.Sprintf("Depot d%dx opens at %d.%s", start+i, i%12, strings.Join(deltas(20), ""))
			writes[i] = memory.Write{EntityPath: fmt.Sprint("depots/", i), Key: fmt.Sprint(start), Value: seal.Quote(text)}
		}
		must(access.WriteAll(b.Context(), writes, nil))
	}
	for range r.nodes {
		r.post(chatPath, request(chatPath, false, user(question)))
	}
	for _, mode := range []string{"off", "read"} {
		b.Run(mode, func(b *testing.B) {
			var waits []time.Duration
			for b.Loop() {
				start := time.Now()
				response := open(b, r.url+chatPath, request(chatPath, true, user(fmt.Sprintf("When does depot d%dx open?", rand.N(entries)))), proxy.ModeHeader, mode)
				waits = append(waits, time.Since(start))
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
				if r.settle(); mode == "read" && response.Header.Get(proxy.StateHeader) != proxy.StateRecalled {
					b.Fatal("nothing was recalled")
				}
			}
			reportQuantiles(b, waits)
		})
	}
}

// BenchmarkThousandStreams is the memory in use once 1,000 open streams have each carried so many
// events: a paragraph of text, and then thinking, which nothing keeps.
func BenchmarkThousandStreams(b *testing.B) {
	const streams, delta = 1000, "data: {\"type\":\"content_block_delta\",\"delta\":{\"type\":\"%s_delta\",\"%[1]s\":\"%s\"}}\n\n"
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	for _, events := range []int{100, 1000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			stream := fmt.Sprintf(delta, "text", strings.Join(deltas(200), "")) + strings.Repeat(fmt.Sprintf(delta, "thinking", "and then"), events)
			beside(b, func(b *testing.B, r *rig, url string) {
				r.provider.Play(proxytest.Script{Handler: func(w http.ResponseWriter, request *http.Request) {
					w.Header().Set("Content-Type", "text/event-stream")
					_, _ = io.WriteString(w, stream)
					_ = http.NewResponseController(w).Flush()
					<-request.Context().Done()
				}})
				for b.Loop() {
					before, bodies := inUse(), make([]io.ReadCloser, streams)
					var reading sync.WaitGroup
					for i := range bodies {
						bodies[i] = open(b, url, request(messagesPath, true, user("Write a report"))).Body //nolint:bodyclose // below
						reading.Go(func() { must(io.CopyN(io.Discard, bodies[i], int64(len(stream)))) })
					}
					reading.Wait()
					b.ReportMetric((inUse()-before)/streams/1024, "KiB/stream")
					for _, body := range bodies {
						body.Close()
					}
					r.settle()
				}
			})
		})
	}
}
