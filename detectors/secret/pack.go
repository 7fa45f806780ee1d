package secret

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/betterleaks/betterleaks/config"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/literal"
)

const packSignal = "rule_pack"

// A packRule is one of betterleaks' rules, which cover the long tail of vendors.
type packRule struct {
	detectors.Info
	keywords []string
	group    int
	trusted  bool
	// companion marks a rule that the pack reports only beside another, such as a key's id.
	companion bool
	compile   func() *packPattern
}

type packPattern struct {
	*regexp.Regexp
	filter packFilter
}

type pack struct {
	rules    []packRule
	keywords keywordIndex
}

// coveredByOwnRules are prefixes of the pack's rule ids whose job is done better elsewhere here.
var coveredByOwnRules = []string{"generic-", "private-key", "jwt", "curl-", "aws-access-token", "aws-secret-access-key",
	"azure-storage-", "mongodb-connection-string", "github-pat", "github-oauth", "github-app-token", "stripe-access-token"}

// loadPack is first called when a text holds something random that our own rules do not explain.
var loadPack = sync.OnceValue(func() *pack {
	source, err := config.Default()
	if err != nil {
		panic("secret: the embedded rule pack does not load: " + err.Error())
	}
	var p pack
	for _, r := range source.GetOrderedRules() {
		covered := slices.ContainsFunc(coveredByOwnRules, func(prefix string) bool { return strings.HasPrefix(r.RuleID, prefix) })
		if covered || r.Regex == nil || r.Path != nil || r.SkipReport && !strings.Contains(r.RuleID, "key") && !strings.Contains(r.RuleID, "token") {
			continue
		}
		p.keywords.add(len(p.rules), r.Keywords)
		p.rules = append(p.rules, adoptRule(r))
	}
	p.keywords.set = literal.New(p.keywords.words...)
	return &p
})

// The pack ends a token only at a quote, space or semicolon; memory also ends one at "." or ")".
const (
	packTokenEnd = `(?:\\?['"\x60]|[\s;]|\\[nr]|$)`
	anyTokenEnd  = `(?:[^\w-]|$)`
)

func adoptRule(r config.Rule) packRule {
	id, _, _ := strings.Cut(r.RuleID, ".")
	severity := high
	if r.SkipReport || strings.HasSuffix(id, "-id") {
		severity = medium
	}
	title := strings.NewReplacer("-", " ", "api", "API", "oauth", "OAuth").Replace(id)
	pattern, filter := r.Regex.String(), r.Filter
	return packRule{
		Info: secretInfo(strings.ReplaceAll(id, "-", "_"), severity, strings.ToUpper(title[:1])+title[1:], r.Description,
			"Revoke it in the settings of the service that issued it, issue a new one, and check the service's log for its use."),
		keywords: r.Keywords, group: r.SecretGroup, trusted: r.Confidence == "high", companion: r.SkipReport,
		compile: sync.OnceValue(func() *packPattern {
			return &packPattern{regexp.MustCompile(strings.ReplaceAll(pattern, packTokenEnd, anyTokenEnd)), parseFilter(filter)}
		}),
	}
}

// PackTypes describes the kinds of secret that the rule pack adds. It loads the pack.
func PackTypes() []detectors.Info {
	var types []detectors.Info
	for _, r := range loadPack().rules {
		types = append(types, r.Info)
	}
	return types
}

var wordBytes = ascii.Alnum("_-+/.=~:!$%@;|#*?&")

// readPack runs, around one run, the pack's rules whose keywords are near it.
func (s *scan) readPack(start, end int) {
	const (
		reach      = 80   // how far from its token a vendor's name may stand
		longestRun = 4096 // anything longer is a blob, where short keywords turn up by chance
		mostRules  = 12   // more vendors than this around one token is keyword stuffing
	)
	if end-start > longestRun {
		return
	}
	p := loadPack()
	from, to := max(0, start-reach), min(len(s.text), end+reach/2)
	tried := make([]int, 0, mostRules)
	for at, index := range p.keywords.set.All(s.text[from:to]) {
		at += from
		word, number := p.keywords.words[index], p.keywords.rules[index]
		if len(word) <= 4 && ascii.IsLetter(word[0]) && ascii.IsAlnum(ascii.At(s.text, at-1)) || slices.Contains(tried, number) {
			continue
		}
		if at < start && len(tried) >= mostRules {
			continue
		}
		tried = append(tried, number)
		s.runPackRule(&p.rules[number], wordBytes.Start(s.text, min(at, start), reach), start, end)
	}
}

// runPackRule reports the rule's matches that begin at from or later and touch the run.
func (s *scan) runPackRule(r *packRule, from, start, end int) {
	const longestTail = 300
	pattern := r.compile()
	to := min(len(s.text), wordBytes.End(s.text[:min(len(s.text), end+longestTail)], end)+1)
	for _, groups := range pattern.FindAllStringSubmatchIndex(s.text[from:to], -1) {
		first, last := secretGroup(groups, r.group)
		first, last = first+from, last+from
		for last > first && s.text[last-1] == '.' {
			last--
		}
		value := s.text[first:last]
		if first >= end || last <= start || isExample(value) || !hasRandomStretch(value) || oddness(value) < 0.3 || pattern.filter.rejects(value) {
			continue
		}
		prefix := r.prefixOf(value)
		// A short prefix of letters turns up by chance inside random ids.
		short := len(prefix) <= 4 && !strings.ContainsAny(prefix, "_-.")
		if prefix == "" && r.companion || prefix != "" && short && (!standsAlone(s.text, first, last) || strings.ContainsRune("/+-_", rune(ascii.At(s.text, first-1)))) {
			continue
		}
		proven := r.trusted && !r.companion && !short && len(value)-len(prefix) >= 20 && oddness(value[len(prefix):]) >= 0.5
		s.report(&r.Info, first, last, proven, detectors.Signal{Name: packSignal, Detail: "It matches the betterleaks rule for this credential."})
	}
}

// prefixOf is the keyword with which value begins, if any: the mark of a token that names its vendor.
func (r *packRule) prefixOf(value string) string {
	for _, word := range r.keywords {
		if len(value) > len(word) && strings.EqualFold(value[:len(word)], word) {
			return word
		}
	}
	return ""
}

// secretGroup picks the credential out of a match: the named group, or else the longest.
func secretGroup(groups []int, named int) (start, end int) {
	if named > 0 && groups[2*named] >= 0 {
		return groups[2*named], groups[2*named+1]
	}
	for span := range slices.Chunk(groups[2:], 2) {
		if span[1]-span[0] > end-start {
			start, end = span[0], span[1]
		}
	}
	if end-start < 8 {
		return groups[0], groups[1]
	}
	return start, end
}

// A packFilter is the part of a rule's filter expression that looks only at the secret. The pack's
// test for wordiness is left out, because oddness does that job without a tokenizer.
type packFilter struct {
	leastEntropy      float64
	refused, required []*regexp.Regexp
}

var (
	entropyClause = lazyPattern(`entropy\(finding\["secret"\]\) <=? ([\d.]+)`)
	matchesClause = lazyPattern(`(!?)(?:filter\.)?matchesAny\(finding\["secret"\], \[((?:\s*(?:` + quotedPattern + `),?)+)`)
	quotedItem    = lazyPattern(quotedPattern)
)

const quotedPattern = "`[^`]*`" + `|"(?:[^"\\]|\\.)*"`

func parseFilter(expression string) (filter packFilter) {
	if clause := entropyClause().FindStringSubmatch(expression); clause != nil {
		filter.leastEntropy, _ = strconv.ParseFloat(clause[1], 64) // Zero filters nothing.
	}
	for _, clause := range matchesClause().FindAllStringSubmatch(expression, -1) {
		var patterns []string
		for _, item := range quotedItem().FindAllString(clause[2], -1) {
			if pattern, err := strconv.Unquote(item); err == nil {
				patterns = append(patterns, "(?:"+pattern+")")
			}
		}
		switch either, err := regexp.Compile(strings.Join(patterns, "|")); {
		case err != nil || len(patterns) == 0:
		case clause[1] == "!":
			filter.required = append(filter.required, either)
		default:
			filter.refused = append(filter.refused, either)
		}
	}
	return filter
}

func (f packFilter) rejects(value string) bool {
	// The pack's thresholds sit so close to the mean for hex that they drop some real tokens.
	const slack = 0.3
	return ascii.Entropy(value) < f.leastEntropy-slack ||
		slices.ContainsFunc(f.refused, func(p *regexp.Regexp) bool { return p.MatchString(value) }) ||
		slices.ContainsFunc(f.required, func(p *regexp.Regexp) bool { return !p.MatchString(value) })
}
