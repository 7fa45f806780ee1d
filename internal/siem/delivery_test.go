package siem_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/models"
)

func TestAnOutageIsWaitedOutAndDelaysNoOtherDestination(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		down, hung, well := r.add("webhook"), r.add("splunk"), r.add("datadog")
		down.Intercept(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		release := make(chan struct{})
		hung.Intercept(func(w http.ResponseWriter, request *http.Request) { <-release; hung.Accept(w, request) })
		r.Work()
		r.raise(1)
		r.drained(well, 1)
		close(release)
		if health := r.await(down, siem.Failing); !strings.Contains(health.Problem, "HTTP 503") || health.Queued != 1 {
			t.Errorf("got %+v", health)
		}
		id := r.log(down)[0].EventID
		down.Intercept(nil)
		r.raise(1)
		if events := r.drained(down, 2); !strings.Contains(events[0].Raw+events[1].Raw, id) {
			t.Error("the event's id changed")
		}
		if requests := down.Requests(); requests[1].Sub(requests[0]) < 2*time.Second {
			t.Error("Retry-After was ignored")
		}
		r.await(down, siem.Healthy)
	})
}

func TestEventsWaitForSettingsToBeMended(t *testing.T) {
	r := onSQLite(t)
	key := r.add("datadog", func(s *siem.IntegrationSettings) { s.Secret = new("mistyped") })
	index := r.add("splunk", func(s *siem.IntegrationSettings) { s.Index = new("other") })
	revoked := r.add("slack", func(s *siem.IntegrationSettings) { s.URL = new(*s.URL + "old") })
	r.Work()
	r.raise(1)
	for to, cause := range map[target]string{key: "credential", index: "index", revoked: "revoked"} {
		condition, mended := siem.Failing, to.Settings()
		if mended.Index = new(""); to == revoked {
			condition = siem.Stopped
		}
		if health := r.await(to, condition); !strings.Contains(health.Problem, cause) {
			t.Errorf("got %+v", health)
		}
		_, err := r.Update(t.Context(), r.Admin, to.id, mended)
		must(t, err)
		r.drained(to, 1)
	}
}

func TestRejectedDeliveriesCanBeRetried(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		to := r.add("webhook")
		to.Intercept(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			http.Error(w, string(body), http.StatusBadRequest)
		})
		r.Work()
		r.raise(3)
		r.drained(to, 0)
		log := r.log(to)
		if r.health(to).Failed != 3 || strings.Contains(log[0].Problem, "billing") || !strings.Contains(log[0].Problem, "HTTP 400") {
			t.Fatalf("got %+v", log)
		}
		to.Intercept(nil)
		r.retry(to, log[1].ID)
		r.drained(to, 1)
		r.retry(to)
		r.drained(to, 3)
	})
}

func TestGoneStopsSendingAndLosesNothing(t *testing.T) {
	r := onSQLite(t)
	to := r.add("webhook")
	to.Answer(http.StatusGone)
	r.Work()
	r.raise(1)
	r.await(to, siem.Stopped)
	r.raise(1)
	to.Intercept(nil)
	r.retry(to)
	if r.drained(to, 2); len(to.Requests()) != 3 {
		t.Errorf("got %d requests", len(to.Requests()))
	}
}

func TestOneEventThatAReceiverChokesOnBlocksNoOther(t *testing.T) {
	r := onSQLite(t)
	to := r.add("webhook")
	to.Intercept(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if request.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("odd one")) {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			to.Accept(w, request)
		}
	})
	r.raise(1, func(f *models.Finding) { f.Key = "odd one" })
	r.raise(30)
	r.Work()
	e2e.Eventually(t, "the others arrive", func() bool { return len(to.Events()) == 30 && r.health(to).Queued == 1 })
}

func TestABatchThatIsTooLargeIsSplit(t *testing.T) {
	r := onSQLite(t)
	to := r.add("datadog")
	to.Intercept(func(w http.ResponseWriter, request *http.Request) {
		if request.ContentLength > 10_000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			to.Accept(w, request)
		}
	})
	r.raise(1, func(f *models.Finding) { f.Excerpt = strings.Repeat("x", 10_000) })
	r.raise(40)
	r.Work()
	if r.drained(to, 40); r.health(to).Failed != 1 {
		t.Errorf("got %+v", r.health(to))
	}
}

func TestSplunkEventsAreSentAgainUnlessAcknowledged(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		to := r.add("splunk")
		to.Acknowledge()
		to.Intercept(func(w http.ResponseWriter, request *http.Request) {
			to.Accept(w, request)
			to.Acknowledge() // as a restart of Splunk would
		})
		r.Work()
		r.raise(1)
		e2e.Eventually(t, "the event awaits indexing", func() bool { return len(to.Requests()) > 1 && r.log(to)[0].State == models.DeliveryUnconfirmed })
		to.Intercept(nil)
		r.exec("UPDATE integrations SET ack_deadline = 1")
		if events := r.drained(to, 2); events[0].Raw != events[1].Raw {
			t.Errorf("the second differs: %v", events)
		}
		r.await(to, siem.Healthy)
	})
}

// Each burst lands about when the job that sent the last one goes idle.
func TestConcurrentWritesAreEachSentOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		to := r.add("sentinel")
		r.Work()
		for burst := range 3 {
			var writers sync.WaitGroup
			for n := range 20 {
				writers.Go(func() {
					time.Sleep(time.Duration(700+10*n) * time.Millisecond)
					if err := r.save(findings.Change{Finding: r.finding()}); err != nil {
						t.Error(err)
					}
				})
			}
			writers.Wait()
			r.drained(to, 20*(burst+1))
		}
	})
}

func TestTheLogIsTidied(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		kept := r.add("webhook", func(s *siem.IntegrationSettings) { s.RetentionDays = new(int64(60)) })
		dead, expired, unserved := r.add("webhook"), r.add("webhook"), r.add("webhook")
		dead.Answer(http.StatusBadGateway)
		r.raise(2)
		longAgo := models.Now().Add(-31 * 24 * time.Hour)
		r.exec("UPDATE deliveries SET occurred_at = ?", longAgo)
		r.exec("UPDATE deliveries SET state = 'delivered', attempted_at = ? WHERE integration_id IN ?", longAgo, []int64{kept.id, expired.id})
		r.exec("UPDATE integrations SET failing_since = ?, next_attempt_at = ? WHERE id = ?", longAgo, models.Now().Add(time.Hour), dead.id)
		r.Work()
		e2e.Eventually(t, "tidying", func() bool { return len(r.log(expired)) == 0 && r.health(dead).Failed == 2 })
		if r.drained(unserved, 2); len(r.log(kept)) != 2 {
			t.Error("a log was cut before its time")
		}
	})
}

func TestTheBacklogIsAMetric(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add("webhook")
		r.raise(3)
		registry := prometheus.NewRegistry()
		must(t, registry.Register(r.Metrics()))
		families, err := registry.Gather()
		must(t, err)
		got := ""
		for _, metric := range families[0].GetMetric() {
			got += fmt.Sprintln(metric.GetLabel()[0].GetValue(), metric.GetLabel()[1].GetValue(), metric.GetGauge().GetValue())
		}
		if got != "1 failed 0\n1 queued 3\n1 unconfirmed 0\n" {
			t.Errorf("got %s", got)
		}
	})
}
