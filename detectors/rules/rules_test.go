package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func keyword(words ...string) Rule { return Rule{Name: "k", Kind: KindKeyword, Keywords: words} }
func pattern(re string) Rule       { return Rule{Name: "p", Kind: KindRegex, Pattern: re} }

func condition(field, op, value string) Rule {
	return Rule{Name: "c", Kind: KindCondition, Conditions: []Condition{{field, op, json.RawMessage(value)}}}
}

func matched(t rapid.TB, entry Entry, rules ...Rule) (texts []string) {
	t.Helper()
	set, err := Compile(rules)
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range set.Match(entry) {
		texts = append(texts, entry.Text[hit.Start:hit.End])
	}
	return texts
}

func TestTextRules(t *testing.T) {
	const mask = "[REDACTED:aws_secret_access_key:0f1e2d3c4b]"
	random := Rule{Name: "e", Kind: KindEntropy, MinEntropy: 3.5}
	for _, c := range []struct {
		rule Rule
		text string
		want []string
	}{
		{keyword("Falcon", "project falcon"), "PROJECT\nFALCON and falcon", []string{"PROJECT\nFALCON", "falcon"}},
		{keyword("ÜBER", "секрет"), "über СЕКРЕТ", []string{"über", "СЕКРЕТ"}},
		{keyword("falcon"), `{"a":"x\n\u0046alc\u006fn!"}`, []string{`\u0046alc\u006fn`}},
		{keyword("🦅"), `["\ud83e\udd85"]`, []string{`\ud83e\udd85`}},
		{keyword("note"), `{"a":"x\note"}`, nil},
		{keyword(`c:\new`), `see C:\new`, []string{`C:\new`}},
		{keyword("secret"), mask, nil},
		{keyword("[REDACTED"), "a " + mask, []string{mask}},
		{keyword("falcon"), "[REDACTED:falcon] [REDACTED:jwt:falcon] [REDACTED:falcon:0f1e2d3c4b]", []string{"falcon", "falcon", "falcon"}},
		{keyword("shopify"), "[REDACTED:shopify_access_token]", nil},
		{keyword("falcon"), "[REDACTED: project falcon]", []string{"falcon"}},
		{pattern(`^T-\d+$`), `"T-42"`, []string{"T-42"}},
		{pattern(`a/b`), "{\"x\":1}\n" + `{"x":"a\/b"}`, []string{`a\/b`}},
		{pattern(`key=.{4}`), "key=" + mask, []string{"key=" + mask}},
		{pattern(`(?i)kilo|mega`), "\u212aILO", []string{"\u212aILO"}},
		{random, "id abcdefghij0123456789XYZ, " + mask + " aaaaaaaaaaaaaaaaaaaaaaaa", []string{"abcdefghij0123456789XYZ"}},
	} {
		if got := matched(t, Entry{Text: c.text}, c.rule); !slices.Equal(got, c.want) {
			t.Errorf("%s in %s: got %q, want %q", c.rule.Summary(), c.text, got, c.want)
		}
	}
}

func TestScope(t *testing.T) {
	for scope, want := range map[string]bool{"": true, "crm/*": false, "crm/**": true, "crm/*/notes": true, "hr/**": false} {
		rule := keyword("x")
		rule.Scope = scope
		if got := matched(t, Entry{EntityPath: "crm/acme/notes", Text: "x"}, rule) != nil; got != want {
			t.Errorf("%q: got %v", scope, got)
		}
	}
}

func TestConditions(t *testing.T) {
	entry := Entry{EntityPath: "crm/acme", Key: "limit", AgentID: "Intern-7", MemoryType: "belief", Text: `"5\u00300"`, Confidence: new(0.3), RecallCount: 4}
	for text, want := range map[string]bool{
		`confidence lt 0.5`: true, `confidence lte "0.3"`: true, `confidence gt 0.3`: false, `recall_count gte 4`: true,
		`memory_type eq "Belief"`: true, `agent_id contains "intern"`: true, `agent_id ne "Intern-7"`: false, `key eq "limit"`: true,
		`entity_path contains "hr"`: false, `shared eq false`: true, `shared ne "false"`: false, `value gt 499`: true, `value eq 500`: true,
	} {
		parts := strings.Fields(text)
		if got := matched(t, entry, condition(parts[0], parts[1], parts[2])) != nil; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
	if matched(t, Entry{}, condition("confidence", "lt", "0.5"), condition("agent_id", "ne", `"a"`)) != nil {
		t.Error("an unknown field met a condition")
	}
}

func TestErrorsNameTheField(t *testing.T) {
	for field, rules := range map[string][]Rule{
		"name":                {{Kind: KindKeyword}},
		"kind":                {{Name: "n", Kind: "glob"}},
		"scope":               {{Name: "n", Scope: "a/["}},
		"action":              {{Name: "n", Action: "drop"}, {Name: "n", Kind: KindCondition, Action: Mask}},
		"pattern":             {pattern(""), pattern("("), pattern("a*"), pattern("(?<=a)b"), pattern("(abcdefgh){900}")},
		"keywords":            {keyword(" ")},
		"min_entropy":         {{Name: "n", Kind: KindEntropy, MinEntropy: 9}},
		"conditions[0].field": {condition("age", "eq", "1")},
		"conditions[0].op":    {condition("shared", "lt", "1"), condition("confidence", "contains", "1")},
		"conditions[0].value": {condition("confidence", "lt", `"low"`), condition("confidence", "lt", `"NaN"`), condition("key", "eq", ""), condition("key", "eq", "null")},
	} {
		for _, rule := range rules {
			_, err := Check(rule)
			if mistake, ok := errors.AsType[*FieldError](err); !ok || mistake.Field != field {
				t.Errorf("%+v: got %v, want an error on %s", rule, err, field)
			}
		}
	}
}

func TestLiteralPassHidesNoMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"ab", "(?i:k)", "(a|bK)", "b+", "(ab)?", `\n`, "[ab]", "(a|)", "A"}), 1, 4).Draw(t, "parts")
		re, text := strings.Join(parts, "")+".", rapid.StringOf(rapid.RuneFrom([]rune("abAkK\u212a\n"))).Draw(t, "text")
		if got, want := matched(t, Entry{Text: text}, pattern(re)), regexp.MustCompile(re).FindAllString(text, -1); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

const sampleFile = `rules:
  - name: Codenames
    kind: keyword
    severity: high
    scope: public/**
    action: block
    keywords:
      - falcon
  - name: Shared guesses
    kind: condition
    severity: medium
    scope: '**'
    action: flag
    disabled: true
    conditions:
      - field: confidence
        op: lt
        value: 0.5
      - field: key
        op: eq
        value: "007"
`

func TestFileRoundTrip(t *testing.T) {
	rules, err := Parse([]byte(sampleFile))
	if err != nil {
		t.Fatal(err)
	}
	if written, err := Write(rules); err != nil || string(written) != sampleFile {
		t.Errorf("wrote %s, %v", written, err)
	}
	for _, variant := range []string{"\ufeff" + strings.ReplaceAll(sampleFile, "\n", "\r\n"), "# Ours\n---\n" + sampleFile[7:] + "---\n"} {
		if again, err := Parse([]byte(variant)); err != nil || !reflect.DeepEqual(again, rules) {
			t.Errorf("%q: %v, %v", variant, again, err)
		}
	}
	for text, want := range map[string]string{
		"": "empty", "rules: 3": "line 1", "rules: [": "not valid YAML",
		strings.Replace(sampleFile, "keywords", "words", 1): "rule 1, line 2: words: no such field",
		strings.Replace(sampleFile, "high", "grave", 1):     "severity",
		strings.Replace(sampleFile, "0.5", "low", 1):        "rule 2, line 9: conditions[0].value",
		sampleFile + sampleFile[7:]:                         "same name",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParseAndMatch(f *testing.F) {
	f.Add(sampleFile, `{"a":"\u0046alcon\ud83e"}`)
	f.Add(`[{name: a, kind: regex, pattern: '.'}]`, ` "\n[REDACTED:a]"`)
	f.Fuzz(func(t *testing.T, file, text string) {
		if rules, err := Parse([]byte(file)); err == nil {
			matched(t, Entry{EntityPath: "public/a", Text: text}, rules...)
		}
	})
}

func BenchmarkKeywordRules(b *testing.B) {
	entry := Entry{EntityPath: "crm/acme", Text: strings.Repeat("The customer asked for a Refund of the March invoice. ", 9)}
	for _, count := range []int{1, 200} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var rules []Rule
			for i := range count {
				rules = append(rules, keyword(fmt.Sprintf("%cproject%d", 'a'+i%26, i)))
			}
			set, _ := Compile(rules)
			b.SetBytes(int64(len(entry.Text)))
			for b.Loop() {
				set.Match(entry)
			}
		})
	}
}
