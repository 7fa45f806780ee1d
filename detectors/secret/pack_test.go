package secret

import (
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

// A new version of the pack may change how its rules are written; this notices if we stop reading them.
func TestPackRulesFindWhatTheirPatternsDescribe(t *testing.T) {
	g, rules := fake.New(1), loadPack().rules
	var silent []string
	for _, r := range rules {
		found := r.companion
		for try := 0; try < 20 && !found; try++ {
			found = len(detect(r.keywords[0]+" "+g.Matching(r.compile().String()), 0)) > 0
		}
		if !found {
			silent = append(silent, r.Type)
		}
	}
	t.Logf("%d rules; silent: %v", len(rules), silent)
	if len(rules) < 400 || len(silent) > len(rules)/50 {
		t.Errorf("%d of %d rules found nothing", len(silent), len(rules))
	}
}

func TestPackTokenMayEndASentence(t *testing.T) {
	token := fake.New(2).Matching(`shpat_[0-9a-f]{32}`)
	matches := detect("Use ("+token+").", 0)
	if len(matches) != 1 || matches[0].Type != "shopify_access_token" || matches[0].Value != token {
		t.Errorf("got %+v", matches)
	}
}

func TestPackFilter(t *testing.T) {
	filter := parseFilter("entropy(finding[\"secret\"]) <= 2.5 || matchesAny(finding[\"secret\"], [\n`^demo`,\n]) || " +
		`!filter.matchesAny(finding["secret"], ["\\d"])`)
	for value, want := range map[string]bool{"qwertyui7": false, "aaaaaaaa7": true, "demoqwrty7": true, "qwertyuio": true} {
		if filter.rejects(value) != want {
			t.Errorf("rejects(%q) is not %t", value, want)
		}
	}
}
