// Package governview draws the Rules, Allowlist and Settings pages, and reads their forms.
package governview

import (
	"math"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/a-h/templ"

	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/views"
)

// The pages.
const (
	RulesURL     = "/security/rules"
	AllowlistURL = "/security/allowlist"
	SettingsURL  = "/security/settings"
)

// FormChanged is the event that redoes the preview when the server has redrawn part of the form.
const FormChanged = "form-changed"

// A Subject is what a live preview is about.
type Subject struct {
	url string
	// idle stands in for the preview until there is something to preview.
	idle string
	// one and many follow the count.
	one, many string
	// fields are those whose problems the preview finds.
	fields []string
	// caution points out a likely slip in what was typed.
	caution string
}

func (s Subject) next(at govern.Progress) string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return views.URL(s.url, "below", number(at.Below), "checked", number(at.Checked), "matches", number(at.Matches))
}

// An Upload is a rules file that was refused or awaits confirmation.
type Upload struct {
	Problem     string
	Quarantines int64
	Form        url.Values
}

func memberURL(collection string, id int64) string {
	if id == 0 {
		return collection
	}
	return collection + "/" + strconv.FormatInt(id, 10)
}

func sampleURL(sample govern.Sample) string {
	if sample.FindingID != 0 {
		return memberURL("/security/findings", sample.FindingID)
	}
	return memberURL("/security/memory", sample.EntryID)
}

// besideField is a field's problem without the field's name, which the form already shows.
func besideField(problems views.Problems, field string) string {
	message := []rune(strings.TrimPrefix(problems[field], field+": "))
	if len(message) > 0 && !strings.Contains(strings.Fields(string(message))[0], "_") {
		message[0] = unicode.ToUpper(message[0])
	}
	return string(message)
}

func problemID(field string) string {
	return "problem-" + strings.NewReplacer("[", "-", "]", "").Replace(field)
}

// conditionProblem is the problem with any part of a condition, such as "conditions[0]".
func conditionProblem(problems views.Problems, condition string) string {
	return besideField(problems, condition+".field") + besideField(problems, condition+".op") + besideField(problems, condition+".value")
}

func problemAt(problems views.Problems, field string) string {
	return besideField(problems, field) + conditionProblem(problems, field)
}

// number gives NaN for what is no number, which every check then refuses with its own message.
func number(text string) float64 {
	value, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func verbatim() templ.Attributes {
	return templ.Attributes{"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
}
