// Package triageview draws the overview, the findings and the memory browser.
package triageview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// Where the pages are.
const (
	OverviewPath = "/security"
	FindingsPath = OverviewPath + "/findings"
	MemoryPath   = OverviewPath + "/memory"
)

// FindingPath is a finding's page.
func FindingPath(id int64) string { return fmt.Sprint(FindingsPath, "/", id) }

// EntryPath is an entry's page.
func EntryPath(id int64) string { return fmt.Sprint(MemoryPath, "/", id) }

// A Query is a list of findings as its address spells it.
type Query struct {
	triage.Filter
	Cursor string `query:"cursor"`
}

// Effective fills in what the pages assume: active findings above info, in the Confirmed lane.
func (q Query) Effective() triage.Filter {
	f := q.Filter
	f.Lane, f.Status, f.Severity = cmp.Or(f.Lane, string(models.ConfirmedLane)), cmp.Or(f.Status, triage.Active), cmp.Or(f.Severity, triage.AboveInfo)
	return f
}

// At is a path with the query added.
func (q Query) At(path string) string {
	return views.URL(path, "lane", q.Lane, "status", q.Status, "severity", q.Severity, "category", q.Category, "type", q.Type,
		"entity_path", q.EntityPath, "under", q.Under, "agent_id", q.AgentID, "assignee", idText(q.Assignee), "q", q.Search, "sort", q.Sort, "cursor", q.Cursor)
}

// with is the first page of the list after a change to the query.
func (q Query) with(change func(*Query)) string {
	q.Cursor = ""
	change(&q)
	return q.At(FindingsPath)
}

func (q Query) filtered() bool { return q.Filter != triage.Filter{Lane: q.Lane, Sort: q.Sort} }

func listOf(filter triage.Filter) string { return Query{Filter: filter}.At(FindingsPath) }

func idText(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}

func totalText(total triage.Total) string {
	if total.AtLeast {
		return views.Number(total.Count) + "+"
	}
	return views.Number(total.Count)
}

func choices(unset string, options ...views.Option) []views.Option {
	return append([]views.Option{{Label: unset}}, options...)
}

func statusChoices() []views.Option {
	return choices("Open and triaged", append(views.Options(models.Statuses()...), views.Option{Value: triage.All, Label: "Any status"})...)
}

func severityChoices() []views.Option {
	options := choices("Low and above")
	for _, severity := range detectors.Severities() {
		options = append(options, views.Options(severity.String())...)
	}
	return append(options, views.Option{Value: triage.All, Label: "Any severity"})
}

func typeChoices(kinds triage.Kinds, q Query) []views.Option {
	var options []views.Option
	add := func(name string) {
		if name != "" && !slices.ContainsFunc(options, func(o views.Option) bool { return o.Value == name }) {
			info, _ := memory.Describe(name)
			options = append(options, views.Option{Value: name, Label: views.Label(cmp.Or(info.Title, name))})
		}
	}
	add(q.Type)
	for _, kind := range kinds {
		if q.Category == "" || q.Category == string(kind.Category) {
			add(kind.Type)
		}
	}
	slices.SortFunc(options, func(a, b views.Option) int { return cmp.Compare(a.Label, b.Label) })
	return choices("Any type", options...)
}

func peopleChoices(unset string, people []models.Person) []views.Option {
	options := choices(unset)
	for _, person := range people {
		options = append(options, views.Option{Value: idText(person.UserID), Label: person.Email})
	}
	return options
}

func emailOf(people []models.Person, id int64) string {
	if at := slices.IndexFunc(people, func(person models.Person) bool { return person.UserID == id }); at >= 0 {
		return people[at].Email
	}
	return ""
}
