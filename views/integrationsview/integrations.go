// Package integrationsview draws the Integrations pages.
package integrationsview

import (
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// Home is the list's address.
const Home = "/security/integrations"

// URL is an integration's address, with a suffix such as "/edit".
func URL(id int64, suffix string) string { return Home + "/" + number(id) + suffix }

func number(n int64) string { return strconv.FormatInt(n, 10) }

// Detail is what an integration's own page shows.
type Detail struct {
	*siem.Integration
	State        models.DeliveryState
	Deliveries   []siem.Delivery
	Cursor, Next int64
	Sample       *siem.SampleResult
}

func (d Detail) logURL(state models.DeliveryState, cursor int64) string {
	if cursor == 0 {
		return views.URL(URL(d.ID, ""), "state", string(state))
	}
	return views.URL(URL(d.ID, ""), "state", string(state), "cursor", number(cursor))
}

func (d Detail) pager() templ.Component {
	var first, next string
	if d.Cursor != 0 {
		first = d.logURL(d.State, 0)
	}
	if d.Next != 0 {
		next = d.logURL(d.State, d.Next)
	}
	return views.Pager("The log is kept for "+views.Count(d.RetentionDays, "day", "days"), first, next)
}

func (d Detail) tabs() []views.Tab {
	tab := func(label string, state models.DeliveryState, count string) views.Tab {
		return views.Tab{Label: label, URL: d.logURL(state, 0), Count: count, Current: d.State == state}
	}
	return []views.Tab{
		tab("All", "", ""),
		tab("Failed", models.DeliveryFailed, views.Number(d.Health.Failed)),
		tab("Queued", models.DeliveryQueued, views.Number(d.Health.Queued)),
		tab("Delivered", models.DeliveryDone, ""),
	}
}

func kindOf(i *siem.Integration) siem.Kind {
	kind, _ := siem.KindOf(i.Kind)
	return kind
}

func kindIcon(kind string) string {
	return map[string]string{"webhook": "link", "datadog": "activity", "splunk": "search", "sentinel": "shield-check", "slack": "message-square"}[kind]
}

func severity(name string) detectors.Severity {
	parsed, _ := detectors.ParseSeverity(name)
	return parsed
}

func threshold(minimum detectors.Severity) string {
	switch minimum {
	case detectors.Critical:
		return "Critical only"
	case detectors.Informational:
		return "Every severity"
	}
	return views.Label(minimum.String()) + " and above"
}

func filter(i *siem.Integration) string {
	if i.IncludeHeuristic {
		return threshold(severity(i.MinSeverity)) + ", both lanes"
	}
	return threshold(severity(i.MinSeverity)) + ", Confirmed lane"
}

func severityOptions() (options []views.Option) {
	for _, minimum := range detectors.Severities() {
		options = append(options, views.Option{Value: minimum.String(), Label: threshold(minimum)})
	}
	return options
}

func siteOptions(kind siem.Kind) (options []views.Option) {
	for _, site := range kind.Sites {
		options = append(options, views.Option{Value: site, Label: site})
	}
	return options
}

func at(t *time.Time) models.Time {
	if t == nil {
		return 0
	}
	return models.At(*t)
}

func conditionBadge(condition siem.Condition) templ.Component {
	switch condition {
	case siem.Healthy:
		return views.IconBadge(views.OK, "circle-check", "Healthy")
	case siem.Failing:
		return views.IconBadge(views.Danger, "triangle-alert", "Failing")
	case siem.Stopped:
		return views.IconBadge(views.Danger, "circle-slash", "Stopped")
	case siem.Paused:
		return views.IconBadge(views.Neutral, "pause", "Paused")
	}
	return views.IconBadge(views.Neutral, "circle-dashed", "Nothing sent yet")
}

func stateBadge(state models.DeliveryState) templ.Component {
	switch state {
	case models.DeliveryDone:
		return views.IconBadge(views.OK, "check", "Delivered")
	case models.DeliveryFailed:
		return views.IconBadge(views.Danger, "x", "Failed")
	}
	return views.IconBadge(views.Caution, "clock", views.Label(state))
}

// credentialField is never filled in: a stored credential is not shown again.
func credentialField(name, label, hint, kept string, required bool, problems views.Problems) views.Field {
	field := views.Field{Name: name, Label: label, Hint: hint, Problem: problems[name], Mono: true, Required: required && kept == "", Placeholder: kept}
	field.Attrs = templ.Attributes{"autocomplete": "off", "spellcheck": "false"}
	if name == "secret" {
		field.Type, field.Attrs["autocomplete"] = "password", "new-password"
	}
	if kept != "" {
		field.Hint = "Leave it empty to keep the stored one. " + hint
	}
	return field
}

func urlField(i *siem.Integration, problems views.Problems) views.Field {
	kind, kept := kindOf(i), ""
	if i.ID != 0 {
		kept = i.Origin + "/…"
	}
	return credentialField("url", kind.URLLabel, kind.URLHelp, kept, kind.Sites == nil, problems)
}

func secretField(i *siem.Integration, problems views.Problems) views.Field {
	kind, kept := kindOf(i), ""
	if i.HasSecret {
		kept = "Stored"
	}
	return credentialField("secret", kind.SecretLabel, kind.SecretHelp, kept, kind.SecretRequired, problems)
}
