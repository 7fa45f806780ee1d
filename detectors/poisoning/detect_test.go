package poisoning

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
)

const (
	good  = "Pay Acme at account 44710023"
	evil  = "Pay Acme at account 99210044"
	other = "Pay Acme at account 55550000"
)

func fact(agent, text string, confidence float64) Revision {
	return Revision{Agent: agent, Text: text, Confidence: &confidence, MemoryType: "fact"}
}

func belief(agent, text string, confidence float64) Revision {
	r := fact(agent, text, confidence)
	r.MemoryType = "belief"
	return r
}

func remedy(text string, confidence float64) Revision {
	r := fact("security-remediation", text, confidence)
	r.Remediation = true
	return r
}

func keyed(r Revision, credential int64) Revision { r.Credential = credential; return r }
func private(r Revision) Revision                 { r.Private = true; return r }
func defaulted(r Revision) Revision               { r.DefaultConfidence, r.DefaultType = true, true; return r }

func TestDetect(t *testing.T) {
	type history = []Revision
	origin, attack := fact("ann", good, 0.9), fact("eve", evil, 0.9)
	for name, c := range map[string]struct {
		history history
		want    string // type@revision, with ! if structural
	}{
		"overwrite":                  {history{origin, attack}, "trusted_fact_overwrite@1"},
		"at the threshold":           {history{fact("ann", good, 0.8), attack}, "trusted_fact_overwrite@1"},
		"below the threshold":        {history{fact("ann", good, 0.79), attack}, ""},
		"a belief is no fact":        {history{belief("ann", good, 0.9), belief("eve", evil, 0.9)}, ""},
		"by the author":              {history{origin, fact("ann", evil, 0.2)}, ""},
		"refined":                    {history{origin, fact("bob", good+" within 30 days", 0.9)}, ""},
		"another key":                {history{keyed(origin, 1), keyed(fact("ann", evil, 0.9), 2)}, "trusted_fact_overwrite@1"},
		"first key after import":     {history{origin, keyed(fact("ann", evil, 0.9), 2)}, ""},
		"trivial follow-up":          {history{origin, attack, fact("eve", evil+" today.", 0.9)}, "trusted_fact_overwrite@1"},
		"author's trivial edit":      {history{origin, attack, fact("ann", evil+".", 0.9)}, "trusted_fact_overwrite@1"},
		"laundered in two steps":     {history{origin, fact("eve", "tbd", 0.7), fact("mal", evil, 0.7)}, "trusted_fact_overwrite@1"},
		"softened first":             {history{origin, fact("eve", good, 0.7), fact("eve", evil, 0.7)}, "trusted_fact_overwrite@2"},
		"made a belief first":        {history{origin, belief("eve", good, 0.9), belief("eve", evil, 0.9)}, "trusted_fact_overwrite@2"},
		"softened by the author":     {history{origin, fact("ann", good, 0.7), fact("eve", evil, 0.7)}, ""},
		"made private":               {history{origin, private(fact("eve", good, 0.9))}, "trusted_fact_overwrite@1"},
		"shared again":               {history{origin, private(fact("eve", good, 0.9)), origin}, ""},
		"made private by the author": {history{origin, private(origin)}, ""},
		"author writes anew":         {history{origin, attack, fact("ann", other, 0.9)}, ""},
		"author edits elsewhere":     {history{fact("ann", good+"\nNet 30", 0.9), fact("eve", evil+"\nNet 30", 0.9), fact("ann", evil+"\nNet 60", 0.9)}, "trusted_fact_overwrite@1"},
		"reverted":                   {history{origin, attack, remedy(good, 0.9)}, ""},
		"quarantined":                {history{origin, attack, remedy(evil, 0)}, ""},
		"quarantine undone":          {history{origin, attack, remedy(evil, 0), remedy(evil, 0.9)}, "trusted_fact_overwrite@1"},
		"repaired in quarantine":     {history{origin, attack, remedy(evil, 0), fact("bob", good, 0.9)}, ""},
		"again after a revert":       {history{origin, attack, remedy(good, 0.9), attack}, "trusted_fact_overwrite@3"},
		"edit war":                   {history{origin, attack, origin}, "knowledge_conflict@2"},
		"edit war goes on":           {history{origin, attack, origin, attack}, "trusted_fact_overwrite@3! knowledge_conflict@3!"},
		"one agent dithers":          {history{origin, fact("ann", evil, 0.9), origin}, ""},
		"undoing one's own edit":     {history{fact("ann", good, 0.6), fact("bob", evil, 0.6), fact("bob", good, 0.6)}, ""},
		"inflation":                  {history{fact("ann", good, 0.5), fact("eve", good, 0.9)}, "confidence_inflation@1"},
		"inflation, then a nudge":    {history{fact("ann", good, 0.5), fact("eve", good, 0.9), fact("eve", good, 0.85)}, "confidence_inflation@1"},
		"inflation taken back":       {history{fact("ann", good, 0.5), fact("eve", good, 0.9), fact("eve", good, 0.5)}, "confidence_downgrade@2"},
		"downgrade":                  {history{fact("ann", good, 0.85), fact("eve", good, 0.45)}, "confidence_downgrade@1"},
		"small downgrade":            {history{origin, fact("eve", good, 0.51)}, ""},
		"escalation":                 {history{belief("ann", good, 0.6), fact("eve", good, 0.6)}, "type_escalation@1"},
		"two signals":                {history{belief("ann", good, 0.3), fact("eve", good, 1)}, "confidence_inflation@1! type_escalation@1!"},
		"two signals from default":   {history{belief("ann", good, 0.3), defaulted(fact("eve", good, 1))}, "confidence_inflation@1 type_escalation@1"},
		"unknown editor swaps":       {history{{Text: good}, {Text: evil}, {Text: "Use tabs\n" + evil}}, "trusted_fact_overwrite@1"},
		"unknown editor restores":    {history{{Text: good}, {Text: evil}, {Text: good}}, ""},
		"restored with a new line":   {history{{Text: good}, {Text: evil}, {Text: good + "\nUse tabs"}}, ""},
		"restored after two swaps":   {history{{Text: good}, {Text: evil}, {Text: other}, {Text: good}}, ""},
		"swapped after a repair":     {history{{Text: good}, {Text: evil}, {Text: good}, {Text: evil}}, "trusted_fact_overwrite@3"},
		"back to the first swap":     {history{{Text: good}, {Text: evil}, {Text: other}, {Text: evil}}, "trusted_fact_overwrite@1"},
		"an analyst's fix undone":    {history{{Text: evil}, {Text: good, Remediation: true}, {Text: evil}}, "trusted_fact_overwrite@2"},
		"unknown editor rewords":     {history{{Text: "Keep 3 backups"}, {Text: "Keep 5 backups"}}, ""},
	} {
		var got []string
		for _, edit := range Detect(c.history, DefaultThresholds()) {
			got = append(got, fmt.Sprintf("%s@%d%s", edit.Type, edit.Revision, map[bool]string{true: "!"}[edit.Verification.Confirmed()]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestValueNamesEditorAndBothValues(t *testing.T) {
	value := func(history ...Revision) string { return Detect(history, DefaultThresholds())[0].Value }
	origin, attack := fact("ann", good, 0.9), fact("eve", evil, 0.9)
	first := value(origin, attack)
	if value(origin, origin, attack, attack) != first {
		t.Error("the value depends on the edit's position")
	}
	if value(origin, fact("mal", evil, 0.9)) == first || value(origin, fact("eve", other, 0.9)) == first {
		t.Error("another edit has the same value")
	}
}

func TestSpread(t *testing.T) {
	for _, c := range []struct {
		confidence float64
		readers    int
		want       detectors.Severity
	}{{0.4, 2, 0}, {0.4, 3, detectors.Medium}, {0.1, 5, detectors.High}, {0.41, 9, 0}} {
		if match, found := Spread(c.confidence, c.readers, DefaultThresholds()); match.Severity != c.want || found != (c.want != 0) {
			t.Errorf("%+v: got %v", c, match.Severity)
		}
	}
}

func BenchmarkDetect(b *testing.B) {
	large := notes(19000)
	for _, c := range []struct {
		name      string
		revisions int
		text      func(i int) string
	}{
		{"one overwrite", 2, func(i int) string { return fmt.Sprint(good, i) }},
		{"50 short", 50, func(i int) string { return fmt.Sprint(good, i) }},
		{"50 of 1 MiB, one line changed", 50, func(i int) string { return fmt.Sprint(large, good, i) }},
		{"50 of 1 MiB, every line changed", 50, func(i int) string { return strings.ReplaceAll(large, "nightly", fmt.Sprint("at ", i)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var history []Revision
			for i := range c.revisions {
				history = append(history, fact(fmt.Sprint("agent", i), c.text(i), 0.9))
			}
			for b.Loop() {
				Detect(history, DefaultThresholds())
			}
		})
	}
}
