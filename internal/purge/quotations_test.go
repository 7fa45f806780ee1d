package purge

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/seal"
)

func TestOnlyQuotationsAreStruck(t *testing.T) {
	known := phrases{}
	for _, text := range []string{"Pay the invoice to account DE44500105175407 by Friday", "Harbour Trust", "ok", "患者每天早上服用药物"} {
		known.learn(text)
	}
	for text, want := range map[string]string{
		"I read: PAY the invoice, to account. Then left.": "I read: [deleted]. Then left.",
		"Sent to de44500105175407 at harbour trust.":      "Sent to [deleted] at [deleted].",
		"记录:患者每天早上服用药物。":                                  "记录:[deleted]。",
		"ok, pay the invoice by Friday":                   "ok, pay the invoice by Friday",
	} {
		if got := known.strike(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func FuzzStrikingKeepsJSONValid(f *testing.F) {
	f.Add(`{"a":["Harbour \u0054rust",1234567890123456,{"id":"Harbour Trust"}],"Harbour Trust":null}`, "Harbour Trust")
	f.Add(`1234567890123456`, "1234567890123456")
	f.Fuzz(func(t *testing.T, value, quoted string) {
		known := phrases{}
		known.learn(quoted)
		if out := strikeJSON([]byte(value), known.strike, traceFields); json.Valid([]byte(value)) && !json.Valid(out) {
			t.Errorf("%s became %s", value, out)
		}
		if out := strikeJSON(seal.Quote(quoted), known.strike, nil); len(known) > 0 && !strings.Contains(string(out), struck) {
			t.Errorf("%q was not struck from itself", quoted)
		}
		// It reads bytes from a file.
		gapOf([]byte(strings.Repeat(value, 64)), 1)
	})
}
