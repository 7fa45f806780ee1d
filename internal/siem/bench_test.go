package siem_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/siem"
)

func onEachDatabase(b *testing.B, bench func(b *testing.B, open func() *rig)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, func() *rig { return newRig(b, dbtest.SQLite(b)) }) })
	b.Run("postgres", func(b *testing.B) { bench(b, func() *rig { return newRig(b, dbtest.Postgres(b)) }) })
}

// remember writes note n, with a secret in it if asked.
func (r *rig) remember(n int, leak bool) {
	note := fmt.Sprintf("Deploy %d of the billing service went out after the smoke tests passed in staging.", n)
	if leak {
		note += " It used " + fake.New(uint64(n)).Value("github_token")
	}
	write := memory.Write{EntityPath: "billing/deploys", Key: fmt.Sprint("deploy-", n), Value: seal.Quote(note)}
	written, err := r.Memory.Write(r.t.Context(), memory.Caller{Principal: r.Admin, AgentID: "deployer"}, write)
	if err != nil || leak != (len(written.Findings) > 0) {
		r.t.Errorf("note %d: %+v, %v", n, written, err)
	}
}

// sinks adds one integration of each kind. They check nothing, as their work would be counted as ours.
func (r *rig) sinks() (targets []target) {
	for _, kind := range siem.Kinds() {
		to := r.add(kind.ID)
		to.Intercept(func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			_, _ = io.WriteString(w, `{"code":0}`)
		})
		targets = append(targets, to)
	}
	return targets
}

// BenchmarkWriteToDestination times a finding from the start of its write to its arrival, with the
// destination's job idle before every other one.
func BenchmarkWriteToDestination(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, open func() *rig) {
		r := open()
		to, arrived := r.add("webhook"), make(chan struct{}, 1)
		to.Intercept(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} })
		r.Work()
		var took []time.Duration
		for n := 0; b.Loop(); n++ {
			time.Sleep(time.Duration(n%2) * time.Second)
			start := time.Now()
			r.remember(n, true)
			<-arrived
			took = append(took, time.Since(start))
		}
		slices.Sort(took)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
		b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
	})
}

// BenchmarkWriteOverhead alternates bursts of writes between a store with no integration and one
// with five, whose sending shares the machine with the writes.
func BenchmarkWriteOverhead(b *testing.B) {
	const writers, burst = 8, 4000
	for _, percent := range []int{0, 1, 5, 100} {
		b.Run(fmt.Sprintf("%d%%-raise-a-finding", percent), func(b *testing.B) {
			onEachDatabase(b, func(b *testing.B, open func() *rig) {
				bare, forwarding := open(), open()
				targets := forwarding.sinks()
				bare.Work()
				forwarding.Work()
				write := func(r *rig, round int) float64 {
					start := time.Now()
					var group sync.WaitGroup
					for writer := range writers {
						group.Go(func() {
							for n := round*burst + writer; n < (round+1)*burst; n += writers {
								r.remember(n, n*percent%100 < percent)
							}
						})
					}
					group.Wait()
					return time.Since(start).Seconds()
				}
				var ratios []float64
				for round := 0; b.Loop(); round++ {
					without := write(bare, round)
					ratios = append(ratios, write(forwarding, round)/without)
					e2e.Eventually(b, "the webhook's queue empties", func() bool { return forwarding.health(targets[0]).Queued == 0 })
				}
				slices.Sort(ratios)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(100*(ratios[len(ratios)/2]-1), "%-slower")
			})
		})
	}
}

// BenchmarkBacklog sends 50,000 waiting findings to five destinations.
func BenchmarkBacklog(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, open func() *rig) {
		for b.Loop() {
			b.StopTimer()
			r := open()
			targets := r.sinks()
			for range 100 {
				r.raise(500)
			}
			b.StartTimer()
			r.Work()
			for _, to := range targets {
				for r.health(to).Queued > 0 {
					time.Sleep(200 * time.Millisecond)
				}
				b.ReportMetric(float64(len(to.Requests())), to.Kind+"-requests")
			}
		}
	})
}
