package siem_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/models"
)

func TestEveryKindGetsAFindingThatWaitedADay(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var targets []target
		for _, kind := range siem.Kinds() {
			targets = append(targets, r.add(kind.ID))
		}
		f := r.raise(1)
		r.exec("UPDATE deliveries SET occurred_at = ?", models.Now().Add(-25*time.Hour))
		r.Work()
		for _, to := range targets {
			event := r.drained(to, 1)[0]
			for _, want := range []string{f.EntityPath, f.Key, f.Excerpt, fmt.Sprint("https://mnemowatch.example/security/findings/", f.ID)} {
				if !strings.Contains(event.Raw, want) {
					t.Errorf("%s lacks %q: %s", to.Kind, want, event.Raw)
				}
			}
			if to.Kind != "slack" && event.Get("metadata.uid").Str != r.log(targets[0])[0].EventID {
				t.Errorf("%s has another event id", to.Kind)
			}
			r.await(to, siem.Healthy)
		}
	})
}

func TestWhichChangesAreForwarded(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		strict := r.add("webhook")
		loose := r.add("webhook", func(s *siem.IntegrationSettings) { s.MinSeverity, s.IncludeHeuristic = new("LOW"), new(true) })
		paused := r.add("webhook", func(s *siem.IntegrationSettings) { s.Enabled = new(false) })
		f := r.raise(1, func(f *models.Finding) { f.Severity, f.Verification = detectors.Medium, detectors.Heuristic })
		r.edit(f, func() { f.Severity = detectors.High })
		r.edit(f, func() { f.Verification = detectors.Structural })
		r.edit(f, func() { f.Occurrences++ })
		r.edit(f, func() { f.Severity = detectors.Critical })
		r.edit(f, func() { f.Status = models.Triaged })
		r.edit(f, func() { f.Status = models.Resolved })
		r.edit(f, func() { f.Status = models.Open })
		r.edit(f, func() { f.Status = models.FalsePositive })
		r.edit(f, func() { f.Status = models.Suppressed })
		r.raise(1, func(f *models.Finding) { f.Status = models.Resolved })
		r.raise(1, func(f *models.Finding) { f.TenantID = r.In("other", "default").TenantID })
		undone := errors.New("undone")
		err := r.DB.Write(t.Context(), func(tx *database.Tx) error {
			return errors.Join(r.Findings.Update(tx, []findings.Change{{Finding: r.finding()}}, "", "", ""), undone)
		})
		if !errors.Is(err, undone) {
			t.Fatal(err)
		}
		r.Work()
		const later = `["closed",3,4,5]["reopened",2,1,5]["closed",3,3,5]`
		for to, want := range map[target]string{strict: `["escalated",2,1,4]` + later, loose: `["opened",1,1,3]` + later} {
			got := ""
			for _, event := range r.drained(to, 4) {
				got += event.Get("[unmapped.activity,activity_id,status_id,severity_id]").Raw
			}
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		r.drained(paused, 0)
	})
}

func TestFallingBelowTheFilterIsForwardedOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		to := r.add("webhook")
		f := r.raise(1, func(f *models.Finding) { f.Severity, f.Verification = detectors.High, detectors.Structural })
		r.edit(f, func() { f.Severity = detectors.Medium })
		r.edit(f, func() { f.Severity = detectors.Low })
		r.Work()
		if got := r.drained(to, 2)[1].Get("[unmapped.activity,activity_id,status_id,severity_id]").Raw; got != `["downgraded",2,1,3]` {
			t.Errorf("got %s", got)
		}
	})
}

func TestAPurgedFindingIsSentWithNothingOfTheMemory(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		hook, chat := r.add("webhook"), r.add("slack")
		r.raise(1)
		r.exec("DELETE FROM findings")
		r.Work()
		if event := r.drained(hook, 1)[0]; event.Get("status").Str != "Deleted" || strings.Contains(event.Raw+r.drained(chat, 1)[0].Raw, "billing") {
			t.Errorf("got %s", event.Raw)
		}
		if log := r.log(hook); log[0].Title != "" || log[0].State != models.DeliveryDone {
			t.Errorf("got %+v", log)
		}
	})
}

func TestAnImportIsBatchedAndSlackGetsASummary(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		batched, chat := []target{r.add("datadog"), r.add("splunk"), r.add("sentinel")}, r.add("slack")
		batched[1].Acknowledge()
		r.raise(1050)
		r.raise(120, func(f *models.Finding) { f.Excerpt = strings.Repeat("long ", 1600) })
		r.raise(1, func(f *models.Finding) { f.Severity, f.Key = detectors.Critical, "worst" })
		r.Work()
		for _, to := range batched {
			if r.drained(to, 1171); len(to.Requests()) > 20 {
				t.Errorf("%s got %d requests", to.Kind, len(to.Requests()))
			}
		}
		summary := r.drained(chat, 1)[0]
		if summary.Get("text").Str != "1,171 findings in agent memory: 1 critical, 1,170 high" || !strings.Contains(summary.Raw, "worst") {
			t.Errorf("got %s", summary.Raw)
		}
	})
}

func TestMemoryStaysTextInSlack(t *testing.T) {
	r := onSQLite(t)
	chat := r.add("slack")
	const markup = "<!channel> <https://example.com|click> "
	r.raise(1, func(f *models.Finding) {
		f.Title, f.Key, f.Excerpt = markup+strings.Repeat("&", 900), markup+strings.Repeat("&", 900), markup
	})
	r.Work()
	message := r.drained(chat, 1)[0]
	if strings.Contains(message.Raw, "<!channel") || strings.Contains(message.Get(`blocks.#(text.type=="mrkdwn")#`).Raw, "example.com") {
		t.Errorf("got %s", message.Raw)
	}
}
