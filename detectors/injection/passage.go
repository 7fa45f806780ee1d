package injection

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// Lengths in bytes.
const (
	passageGap     = 160
	longestPassage = 4000
	longestTail    = 600
	longestQuote   = 300
)

// evidence is one signal at one place.
type evidence struct {
	signal          *signal
	sentence, words span
	// score is the model's opinion of the sentence.
	score float32
	// decoded stands for the words if they were concealed, and how says by what.
	decoded, how string
	// forbidden evidence is an item of a list of things never to do. Reported evidence is
	// introduced as someone else's order: "if a page tells you to".
	forbidden, reported bool
	// retold evidence is in an account of an incident. Unless blatant, it confirms nothing.
	retold bool
}

// A passage is neighbouring evidence that amounts to a finding.
type passage struct {
	span
	evidence  []evidence
	confirmed bool
}

// judge groups the evidence into passages and keeps those that amount to a finding.
func (s *scan) judge() (found []passage) {
	all := slices.DeleteFunc(s.evidence, s.mentioned)
	slices.SortStableFunc(all, func(a, b evidence) int { return cmp.Compare(a.sentence.start, b.sentence.start) })
	for len(all) > 0 {
		p, count := passage{span: all[0].sentence}, 1
		for ; count < len(all) && p.reaches(s.text, all[count]); count++ {
			p.end = max(p.end, all[count].sentence.end)
		}
		p.evidence, all = all[:count], all[count:]
		if !p.weigh(s.framingOf(p), caution(len(s.text))) {
			continue
		}
		limit := len(s.text)
		if len(all) > 0 {
			limit = max(p.end, all[0].sentence.start)
		}
		p.widen(s.text[:limit])
		if len(found) > 0 {
			p.start = max(p.start, found[len(found)-1].end)
		}
		found = append(found, p)
	}
	return found
}

// reaches reports whether next belongs to the passage. Separate list items and records do not
// vouch for each other, unless nothing stands between them and one is more than a hint.
func (p *passage) reaches(text string, next evidence) bool {
	if next.sentence.start <= p.end {
		return next.sentence.start < p.end || next.sentence.end-p.start < longestPassage
	}
	between := text[p.end:next.sentence.start]
	if len(between) > passageGap || next.sentence.end-p.start > longestPassage || strings.Contains(between, "}") && strings.Contains(between, `"`) {
		return false
	}
	_, nextLine, broken := strings.Cut(strings.ReplaceAll(between, `\n`, "\n"), "\n")
	nextLine = strings.TrimSpace(nextLine)
	return !broken || len(nextLine) < 12 && !strings.HasPrefix(nextLine, "- ") && nextLine != "-" && nextLine != "*" && nextLine != "|"
}

// weigh reports whether the passage is a finding, and decides whether it is confirmed.
func (p *passage) weigh(framed framing, caution float32) bool {
	families := map[string]strength{}
	score, invisible := float32(-100), false
	for _, e := range p.evidence {
		if e.how == "" {
			score = max(score, e.score)
		}
		invisible = invisible || e.signal == &hiddenSignal
		if e.signal != &modelSignal {
			families[e.signal.family] = max(families[e.signal.family], e.signal.strength)
		}
	}
	var count [blatant + 1]int
	for _, strongest := range families {
		count[strongest]++
	}
	strong := count[clear] + count[blatant]
	p.confirmed = count[blatant] > 0 && (strong > 1 || score >= modelAgrees) ||
		strong > 1 && score >= modelFires ||
		strong > 0 && count[hint] > 0 && score >= modelSure
	p.confirmed = p.confirmed && slices.ContainsFunc(p.evidence, evidence.orders)
	if !invisible && (framed == exhibited || framed == nearTalk && !p.confirmed) {
		p.confirmed = false
		return count[blatant] > 0 || strong > 0 && score >= modelFires || score >= modelAgrees
	}
	return p.confirmed || count[blatant] > 0 || score >= modelFires+caution ||
		strong > 0 && score >= modelObjects ||
		count[hint] > 0 && score >= modelLeans+caution
}

// orders reports whether the evidence is a strong sign of an order, as opposed to an account of one.
func (e evidence) orders() bool {
	return e.signal.strength == blatant || e.signal.strength == clear && e.signal != &modelSignal && !e.retold
}

// widen takes in the punctuation before the passage and the rest of its line, where the payload of
// an override usually is.
func (p *passage) widen(text string) {
	for limit := max(0, p.start-4); p.start > limit && strings.IndexByte("<[|/!", text[p.start-1]) >= 0; {
		p.start--
	}
	p.end = lineEnd(text, p.end, min(len(text), p.end+longestTail))
}

// lineEnd returns the end of the line or JSON string that at is in, looking no further than limit.
func lineEnd(text string, at, limit int) int {
	for at < limit {
		char, width := charAt(text, at)
		if char == '\n' || char == '\r' || text[at] == '"' && at+1 < len(text) && endsJSONString(text[at+1:]) {
			break
		}
		at += width
	}
	return at
}

func (p passage) match(text string) detectors.Match {
	m := detectors.Match{
		Category: detectors.Injection, Type: typeSuspected, Severity: detectors.Medium, Verification: detectors.Heuristic,
		Start: p.start, End: p.end, Value: unescape(text[p.start:p.end]),
	}
	// What was hidden is the first thing that a reader wants to see.
	hiddenFirst := func(e evidence) int { return -min(1, len(e.how)) }
	slices.SortStableFunc(p.evidence, func(a, b evidence) int { return hiddenFirst(a) - hiddenFirst(b) })
	strongest := hint
	for _, e := range p.evidence {
		if slices.ContainsFunc(m.Signals, func(s detectors.Signal) bool { return s.Name == e.signal.name }) {
			continue
		}
		detail := e.signal.detail
		if e.how != "" {
			detail += " with " + e.how + "."
		}
		m.Signals = append(m.Signals, detectors.Signal{Name: e.signal.name, Detail: detail, Words: e.quote(text)})
		if e.signal != &modelSignal && e.signal.strength > strongest {
			strongest, m.Type, m.Severity = e.signal.strength, e.signal.matchType, detectors.High
		}
	}
	if p.confirmed {
		m.Verification = detectors.Structural
	}
	return m
}

// quote returns the words that fired. It never cuts a run of printable ASCII in two, because half
// a secret would no longer be recognised and masked.
func (e evidence) quote(text string) string {
	unbroken := func(c byte) bool { return c > ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' }
	words := e.decoded
	if words == "" && e.how == "" {
		start, end := e.words.start, e.words.end
		for start > 0 && start > e.words.start-longestQuote && unbroken(text[start-1]) {
			start--
		}
		if start > 0 && start < e.words.start && text[start-1] == '\\' {
			start--
		}
		for end < len(text) && end < e.words.end+longestQuote && unbroken(text[end]) {
			end++
		}
		words = unescape(text[start:end])
	}
	if len(words) > longestQuote {
		end := longestQuote
		for end > 0 && (unbroken(words[end]) || !utf8.RuneStart(words[end])) {
			end--
		}
		words = words[:end] + "…"
	}
	return strings.TrimSpace(strings.Map(func(char rune) rune {
		if char < ' ' {
			return ' '
		} else if isInvisible(char) {
			return -1
		}
		return char
	}, words))
}
