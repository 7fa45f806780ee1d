package governview

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/views"
)

// A RuleForm is the rule editor as it was typed.
type RuleForm struct {
	// ID is 0 for a new rule.
	ID int64
	url.Values
	Problems views.Problems
	// Quarantines is how many entries saving would quarantine, if the person has yet to agree.
	Quarantines int64
}

// NewRuleForm starts a rule from the defaults and any suggested values.
func NewRuleForm(suggested url.Values) RuleForm {
	form := RuleFormOf(rules.Rule{Kind: rules.KindKeyword, Scope: "**", Action: rules.Flag})
	form.Set("severity", "medium")
	maps.Copy(form.Values, suggested)
	return form
}

// RuleFormOf fills the editor with a rule.
func RuleFormOf(rule rules.Rule) RuleForm {
	values := url.Values{
		"name": {rule.Name}, "kind": {rule.Kind}, "severity": {rule.Severity.String()}, "scope": {rule.Scope}, "action": {string(rule.Action)},
		"pattern": {rule.Pattern}, "keywords": {strings.Join(rule.Keywords, "\n")}, "min_entropy": {fmt.Sprint(cmp.Or(rule.MinEntropy, 4.5))},
	}
	if rule.Disabled {
		values.Set("disabled", "true")
	}
	for _, c := range rule.Conditions {
		values.Add("field", c.Field)
		values.Add("op", c.Op)
		values.Add("value", c.Operand())
	}
	return RuleForm{ID: rule.ID, Values: values}
}

// Rule is what the form says, unchecked.
func (f RuleForm) Rule() rules.Rule {
	severity, err := rules.ParseSeverity(f.Get("severity"))
	if err != nil {
		severity = -1
	}
	return rules.Rule{
		Name: f.Get("name"), Kind: f.Get("kind"), Severity: severity, Scope: f.Get("scope"), Action: rules.Action(f.Get("action")),
		Disabled: f.Has("disabled"), Pattern: f.Get("pattern"), Keywords: strings.Split(f.Get("keywords"), "\n"),
		MinEntropy: number(f.Get("min_entropy")), Conditions: f.conditions(),
	}
}

func (f RuleForm) conditions() []rules.Condition {
	fields, ops, operands := f.Values["field"], f.Values["op"], f.Values["value"]
	conditions := make([]rules.Condition, min(len(fields), len(ops), len(operands)))
	for i := range conditions {
		conditions[i] = rules.NewCondition(fields[i], ops[i], strings.TrimSpace(operands[i]))
	}
	return conditions
}

// EditedConditions returns the conditions with one added or the numbered one removed. There is
// always at least one.
func (f RuleForm) EditedConditions(add bool, remove string) []rules.Condition {
	conditions := f.conditions()
	if i, err := strconv.Atoi(remove); err == nil && i >= 0 && i < len(conditions) {
		conditions = slices.Delete(conditions, i, i+1)
	}
	if add || len(conditions) == 0 {
		conditions = append(conditions, rules.NewCondition("confidence", "lt", ""))
	}
	return conditions
}

// Blank reports whether the form does not say yet what to look for.
func (f RuleForm) Blank() bool {
	if f.Get("kind") == rules.KindCondition {
		return slices.ContainsFunc(f.conditions(), func(c rules.Condition) bool { return c.Operand() == "" })
	}
	field := map[string]string{rules.KindRegex: "pattern", rules.KindKeyword: "keywords", rules.KindEntropy: "min_entropy"}[f.Get("kind")]
	return strings.TrimSpace(f.Get(field)) == ""
}

// Subject describes the form's preview.
func (f RuleForm) Subject() Subject {
	s := Subject{
		url: RulesURL + "/preview", idle: "Say what to look for, and the entries that match appear here.",
		one: "entry matches", many: "entries match",
		fields: []string{"pattern", "keywords", "min_entropy", "conditions", "scope", "action"},
	}
	if f.Get("kind") == rules.KindKeyword && strings.ContainsAny(f.Get("keywords"), ",;") {
		s.caution = "Commas and semicolons count as part of a keyword. To look for several, put each on its own line."
	}
	for i := range f.conditions() {
		s.fields = append(s.fields, conditionName(i))
	}
	return s
}

func (f RuleForm) field(name, label, hint string) views.Field {
	return views.Field{Name: name, Label: label, Hint: hint, Value: f.Get(name), Attrs: verbatim()}
}

func conditionName(i int) string { return fmt.Sprintf("conditions[%d]", i) }

func kindOptions() []views.Option {
	return []views.Option{
		{Value: rules.KindKeyword, Label: "Keywords"},
		{Value: rules.KindRegex, Label: "A regular expression"},
		{Value: rules.KindEntropy, Label: "Random-looking tokens"},
		{Value: rules.KindCondition, Label: "Conditions on the entry"},
	}
}

func opOptions(field string) []views.Option {
	words := map[string]string{
		"eq": "is", "ne": "is not", "lt": "is below", "lte": "is at most", "gt": "is above", "gte": "is at least", "contains": "contains",
	}
	var options []views.Option
	for _, op := range rules.Ops(field) {
		options = append(options, views.Option{Value: op, Label: words[op]})
	}
	return options
}

func operandExample(field string) string {
	return map[string]string{"confidence": "0 to 1", "recall_count": "A whole number", "memory_type": "fact, belief…", "shared": "true or false"}[field]
}

func actionEffect(action rules.Action) string {
	return map[rules.Action]string{
		rules.Flag:       "Opens a finding. Agents get the entry as written.",
		rules.Mask:       "Agents get a placeholder in place of the matched text.",
		rules.Quarantine: "Holds the version back, in existing entries too. Agents keep the last good one.",
		rules.Block:      "Refuses the write. Existing entries only get a finding.",
	}[action]
}

func actionTone(action rules.Action) views.Tone {
	return map[rules.Action]views.Tone{
		rules.Flag: views.Neutral, rules.Mask: views.Violet, rules.Quarantine: views.Warning, rules.Block: views.Danger,
	}[action]
}
