package governview

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/views"
)

// A SettingsForm is the Settings page as it was typed.
type SettingsForm struct {
	url.Values
	Problems views.Problems
	// Quarantines is how many entries saving would quarantine, if the person has yet to agree.
	Quarantines int64
}

func confidences(t *poisoning.Thresholds) map[string]*float64 {
	return map[string]*float64{
		"trusted_confidence": &t.TrustedConfidence, "inflation_from": &t.InflationFrom, "inflation_to": &t.InflationTo,
		"downgrade_from": &t.DowngradeFrom, "downgrade_by": &t.DowngradeBy, "low_confidence": &t.LowConfidence,
	}
}

func agentCounts(t *poisoning.Thresholds) map[string]*int {
	return map[string]*int{"conflict_agents": &t.ConflictAgents, "spread_readers": &t.SpreadReaders, "wide_spread_readers": &t.WideSpreadReaders}
}

// SettingsFormOf fills the page with settings.
func SettingsFormOf(settings policy.Settings) SettingsForm {
	values := url.Values{"liveness": {strconv.FormatBool(settings.Liveness)}}
	for category, response := range settings.OnWrite {
		values.Set("on_write."+string(category), string(response.Action))
		values.Set("potential."+string(category), strconv.FormatBool(response.Potential))
	}
	for name, value := range confidences(&settings.Thresholds) {
		values.Set("thresholds."+name, fmt.Sprint(*value))
	}
	for name, value := range agentCounts(&settings.Thresholds) {
		values.Set("thresholds."+name, fmt.Sprint(*value))
	}
	return SettingsForm{Values: values}
}

// Apply copies the form into settings. What is no number becomes one that the checks refuse.
func (f SettingsForm) Apply(settings *policy.Settings) error {
	settings.Liveness = f.on("liveness")
	for _, category := range govern.GatedCategories() {
		settings.OnWrite[category] = policy.Response{Action: rules.Action(f.Get("on_write." + string(category))), Potential: f.on("potential." + string(category))}
	}
	for name, value := range confidences(&settings.Thresholds) {
		*value = number(f.Get("thresholds." + name))
	}
	for name, value := range agentCounts(&settings.Thresholds) {
		*value, _ = strconv.Atoi(strings.TrimSpace(f.Get("thresholds." + name)))
	}
	return nil
}

func (f SettingsForm) on(name string) bool { return f.Get(name) == "true" }

func (f SettingsForm) threshold(name, label string) views.Field {
	name = "thresholds." + name
	return views.Field{
		Name: name, Label: label, Value: f.Get(name), Problem: besideField(f.Problems, name), Required: true,
		Hint:  "Default " + SettingsFormOf(policy.DefaultSettings()).Get(name),
		Attrs: templ.Attributes{"inputmode": "decimal", "autocomplete": "off"},
	}
}
