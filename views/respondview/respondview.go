// Package respondview draws the blast radius and the Agents page.
package respondview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
	"github.com/mnemowatch/mnemowatch/views/triageview"
)

// AgentsPath is the Agents page.
const AgentsPath = "/security/agents"

// TickFormat spells a ticked entry: its id, and its latest version when it was shown.
const TickFormat = "%d:%d"

const rowsAPage = 100

// An Excerpter gives the redacted start of a version's value.
type Excerpter func(*models.Version) string

// Traced is a blast radius, and how it was asked for.
type Traced struct {
	*respond.Radius
	Subject respond.Subject
	Excerpt Excerpter
}

// AgentURL is one agent's page.
func AgentURL(name string) string { return views.URL(AgentsPath, "agent", name) }

// UndoURL takes back a containment or an agent's revert.
func UndoURL(responseID int64) string { return fmt.Sprintf("/security/responses/%d/undo", responseID) }

// SubjectURL is a page below a finding or an entry.
func SubjectURL(subject respond.Subject, below string, query ...string) string {
	if subject.EntryID == 0 {
		return views.URL(triageview.FindingPath(subject.FindingID)+"/"+below, query...)
	}
	return views.URL(triageview.EntryPath(subject.EntryID)+"/"+below, append(query, "version", unlessZero(subject.Version))...)
}

func unlessZero[T int | int64](n T) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func versionURL(item memory.Item) string {
	return views.URL(triageview.EntryPath(item.Entry.ID), "version", unlessZero(item.Version.Number))
}

func tally(t respond.Tally) string {
	if t.More {
		return views.Number(t.Count) + "+"
	}
	return views.Number(t.Count)
}

func pageOf[T any](all []T, offset int) []T {
	offset = min(max(offset, 0), len(all))
	return all[offset:min(offset+rowsAPage, len(all))]
}

func countOf[T any](all []T, counts func(T) bool) (n int) {
	for _, one := range all {
		if counts(one) {
			n++
		}
	}
	return n
}

func toneIf(condition bool, tone views.Tone) views.Tone {
	if condition {
		return tone
	}
	return views.Neutral
}

func (t Traced) advised() int { return countOf(t.Targets, (*respond.Target).Advised) }

func (t Traced) stats(readers []*respond.Reader) []views.Stat {
	copies := countOf(t.Targets, func(target *respond.Target) bool {
		return target.Tainted && target.Hop > 0 && target.Entry.ID != t.Entry.ID
	})
	exposed := countOf(readers, func(r *respond.Reader) bool { return r.Tainted })
	failed := countOf(t.Outcomes, func(o *respond.Outcome) bool { return o.Failed() && o.Kind == models.OutcomeActivity })
	served := countOf(t.Targets, func(target *respond.Target) bool { return target.Tainted && target.Standing == respond.Served })
	reach := "none was found"
	if copies > 0 {
		reach = "over " + views.Count(t.Hops(), "hop", "hops")
	}
	stillServed := views.Stat{Label: "Still served", Icon: "shield-alert", Value: views.Number(served), Hint: "entries that hold the text", Tone: views.Danger}
	if served == 0 {
		stillServed.Icon, stillServed.Tone = "shield-check", views.OK
	}
	return []views.Stat{
		{Label: "Agents exposed", Icon: "bot", Value: views.Number(exposed), Hint: "were given the text"},
		{Label: "Copies", Icon: "copy", Value: views.Number(copies), Hint: reach},
		{Label: "Outcomes and traces", Icon: "activity", Value: views.Number(len(t.Outcomes)), Hint: views.Count(failed, "failure", "failures"), Tone: toneIf(failed > 0, views.Danger)},
		stillServed,
	}
}

func (t Traced) standing(w *respond.Write) respond.Standing {
	switch {
	case w.Version.ID == w.Entry.CurrentVersionID:
		return respond.Served
	case w.Version.State == models.Held:
		return respond.Held
	case w.Version.State == models.Quarantined || w.Entry.Quarantined:
		return respond.Quarantined
	}
	return respond.Replaced
}

// An event is a line of the timeline. One of its pointers is set.
type event struct {
	at      models.Time
	write   *respond.Write
	outcome *respond.Outcome
	// readings are of one version, with nothing else between them.
	readings []*respond.Reading
}

func (t Traced) timeline() (events []event) {
	var all []event
	for _, w := range slices.Concat(t.Origins, t.Writes) {
		all = append(all, event{at: w.Version.WrittenAt, write: w})
	}
	for _, r := range t.Readings {
		all = append(all, event{at: r.FirstAt, readings: []*respond.Reading{r}})
	}
	for _, o := range t.Outcomes {
		all = append(all, event{at: o.CreatedAt, outcome: o})
	}
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, e := range all {
		if last := len(events) - 1; last >= 0 && e.readings != nil && events[last].readings != nil && events[last].readings[0].Of == e.readings[0].Of {
			events[last].readings = append(events[last].readings, e.readings[0])
		} else {
			events = append(events, e)
		}
	}
	return events
}

func (e event) tone() views.Tone {
	switch {
	case e.write != nil:
		return toneIf(e.write.Tainted, views.Danger)
	case e.outcome != nil:
		return views.Violet
	}
	return views.Accent
}

func outcomeName(o *respond.Outcome) string { return cmp.Or(o.OutcomeRef, o.TraceID) }

func outcomeKind(o *respond.Outcome) string {
	if o.Kind == models.TraceActivity {
		return "Trace"
	}
	return views.Label(cmp.Or(o.OutcomeType, o.Kind))
}
