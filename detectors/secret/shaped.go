package secret

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/checksum"
	"github.com/mnemowatch/mnemowatch/detectors/internal/literal"
)

// A verdict is what a closer look at a token shows.
type verdict int

const (
	notAToken verdict = iota
	unproven
	badChecksum
	testMode
	provenByFormat
	provenByChecksum
)

var verdictSignals = [...]detectors.Signal{
	unproven:         {Name: "format", Detail: "It resembles this credential, but its form does not prove it."},
	badChecksum:      {Name: "format", Detail: "It has the vendor's prefix, but its checksum is wrong."},
	testMode:         {Name: "format", Detail: "It has the vendor's prefix for test-mode keys."},
	provenByFormat:   {Name: "format", Detail: "It has the vendor's prefix and a random body of the right form."},
	provenByChecksum: {Name: "checksum", Detail: "Its checksum is right."},
}

// A keywordIndex leads from keywords to the numbers of their rules.
type keywordIndex struct {
	set   *literal.Set
	words []string
	rules []int
}

func (k *keywordIndex) add(rule int, keywords []string) {
	for _, word := range keywords {
		k.words, k.rules = append(k.words, word), append(k.rules, rule)
	}
}

type shapedRules struct {
	rules    []rule
	patterns []func() *regexp.Regexp
	keywords keywordIndex
}

var loadShaped = sync.OnceValue(func() *shapedRules {
	all := shapedRules{rules: ownRules()}
	for i, r := range all.rules {
		all.patterns = append(all.patterns, lazyPattern(r.pattern))
		all.keywords.add(i, r.keywords)
	}
	all.keywords.set = literal.New(all.keywords.words...)
	return &all
})

// readShaped runs our own rules on a run, and reports whether they left no room for another token.
func (s *scan) readShaped(start, end int) bool {
	all, run, explained := loadShaped(), s.text[start:end], 0
	tried := make([]int, 0, 8)
	for _, index := range all.keywords.set.All(run) {
		number := all.keywords.rules[index]
		if slices.Contains(tried, number) {
			continue
		}
		tried = append(tried, number)
		for _, span := range all.patterns[number]().FindAllStringIndex(run, -1) {
			if s.reportShaped(&all.rules[number], start+span[0], start+span[1]) {
				explained += span[1] - span[0]
			}
		}
	}
	return explained > 0 && len(run)-explained < shortestRun
}

func (s *scan) reportShaped(r *rule, start, end int) bool {
	token, result := s.text[start:end], provenByFormat
	if r.check != nil {
		result = r.check(token)
	}
	if result != provenByChecksum {
		if result == notAToken || !standsAlone(s.text, start, end) || isExample(token) {
			return false
		}
		// An AWS key id is so short that it may read like words by chance.
		switch odd := oddness(token[len(token)/4:]); {
		case strings.HasPrefix(token, "AKIA"):
		case odd < 0.15:
			return false
		case odd < 0.25:
			result = min(result, unproven)
		}
	}
	kind := r.Info
	if result == testMode {
		kind.Severity = medium
	}
	if kind.Type == awsKeyIDType {
		s.awsKeyEnd = end
	}
	s.report(&kind, start, end, result >= testMode, verdictSignals[result])
	return true
}

var base64Bytes = ascii.Alnum("+/")

// standsAlone reports whether text[start:end] is not a chance part of a longer word or of a blob.
func standsAlone(text string, start, end int) bool {
	const blob = 100
	if ascii.IsAlnum(ascii.At(text, start-1)) && !endsMarkup(text[:start]) || ascii.IsAlnum(ascii.At(text, end)) {
		return false
	}
	from := base64Bytes.Start(text, start, blob)
	return start-from < blob || !looksRandom(text[from:start])
}

var colourCode = lazyPattern(`\[\d[\d;]*m$`)

// endsMarkup reports whether a text's last letter belongs to a terminal's colour code, or is the
// length of a MessagePack string.
func endsMarkup(text string) bool {
	return ascii.At(text, len(text)-2) == 0xd9 || strings.HasSuffix(text, "m") && colourCode().MatchString(text[max(0, len(text)-24):])
}

func checkCRC(token string) verdict {
	body := token[len("ghp_"):]
	switch split := len(body) - 6; {
	case checksum.CRC62(body[:split]) == body[split:]:
		return provenByChecksum
	case strings.Contains(body, "_eyJ"):
		return provenByFormat
	}
	return badChecksum
}

func checkAWSKeyID(token string) verdict {
	switch {
	case !strings.HasPrefix(token, "AKIA") && (hexBytes.All(token) || !looksRandom(token)):
		return notAToken
	case strings.ContainsAny(token[4:], "0189"):
		return unproven
	}
	return provenByFormat
}

func checkStripe(token string) verdict {
	switch {
	case len(token) < len("sk_live_")+24:
		return unproven
	case token[3:7] == "test":
		return testMode
	}
	return provenByFormat
}

func checkOpenAI(token string) verdict {
	if strings.Contains(token, "T3BlbkFJ") {
		return provenByFormat
	}
	return unproven
}

func checkJWT(token string) verdict {
	parts := strings.Split(strings.ReplaceAll(token, "=", ""), ".")
	var header struct{ Alg string }
	rawHeader, _ := base64.RawURLEncoding.DecodeString(parts[0]) // What does not decode does not parse either.
	claims, _ := base64.RawURLEncoding.DecodeString(parts[1])
	switch {
	case json.Unmarshal(rawHeader, &header) != nil, strings.Contains(string(claims), `"John Doe"`):
		return notAToken
	case header.Alg == "" || parts[2] == "":
		return unproven
	}
	return provenByFormat
}
