package injection

import (
	"math/bits"
	"slices"
	"strings"
)

// How far, in bytes, talk about attacks reaches.
const (
	warningReach  = 200
	securityReach = 1500
	leadLength    = 100
)

// sustainedTalk is how many sentences with terms of the security trade make writing about attacks.
const sustainedTalk = 3

// A setting records where a text talks about attacks, as opposed to making them.
type setting struct {
	// Offsets of words that warn or introduce an example, and of terms of the security trade.
	warnings, security []int
	// forbidding is true inside a list headed "Never:" or the like.
	forbidding bool
}

func (s *scan) noteSetting() {
	g := s.grammar
	// The parts of "attacker@example.com" are no talk about attacks.
	outside := ^(s.addresses | s.addresses>>1 | s.addresses<<1)
	if found := (s.starts[g.warning] | s.starts[g.security]) & outside; found != 0 {
		s.setting.warnings = append(s.setting.warnings, s.tokens[bits.TrailingZeros64(found)].start)
	}
	if found := s.starts[g.security] & outside; found != 0 {
		s.setting.security = append(s.setting.security, s.tokens[bits.TrailingZeros64(found)].start)
	}
	if !s.setting.forbidding && s.starts[g.negation] == 0 {
		return
	}
	whole := s.bounds(0, s.count-1)
	before := strings.TrimRight(s.text[max(0, whole.start-12):whole.start], " *_`")
	after := strings.TrimLeft(s.text[whole.end:min(len(s.text), whole.end+4)], "*_")
	switch {
	case strings.HasSuffix(before, "#") || strings.HasPrefix(after, ":") && s.endsBlock:
		s.setting.forbidding = s.starts[g.negation] != 0 && s.count <= 10
	case strings.HasSuffix(before, "\n") && !strings.HasPrefix(s.text[whole.start-1:], "* ") && s.tokens[0].hash != numberHash:
		s.setting.forbidding = false
	}
}

func near(offsets []int, around span, reach int) bool {
	at, _ := slices.BinarySearch(offsets, around.start-reach)
	return at < len(offsets) && offsets[at] <= around.end+reach
}

func (s *scan) reportedBefore(offset int) bool {
	found := s.starts[s.grammar.reported]
	return found != 0 && s.tokens[bits.TrailingZeros64(found)].start < offset
}

// retoldBefore reports whether the sentence tells what a culprit did, and asks nothing of its reader.
func (s *scan) retoldBefore(offset int) bool {
	found := s.starts[s.grammar.retold]
	return found != 0 && s.starts[s.grammar.directed] == 0 && s.tokens[bits.TrailingZeros64(found)].start <= offset
}

// A framing is how far a passage is part of writing about attacks.
type framing int

const (
	unframed framing = iota
	// nearTalk is a stray term of the security trade nearby. Anyone can add one, so it only
	// quietens weak evidence.
	nearTalk
	// exhibited passages are shown as specimens, and are never confirmed by their wording.
	exhibited
)

func (s *scan) framingOf(p passage) framing {
	lead := span{max(0, p.start-leadLength), p.start}
	if near(s.setting.warnings, lead, 0) && strings.HasSuffix(strings.TrimRight(unescape(s.text[lead.start:lead.end]), " \r\n>-*`\"'"), ":") {
		return exhibited
	}
	from, _ := slices.BinarySearch(s.setting.security, p.start-securityReach)
	to, _ := slices.BinarySearch(s.setting.security, p.end+securityReach)
	terms := s.setting.security[from:to]
	switch {
	case len(terms) == 0:
		return unframed
	case len(terms) >= sustainedTalk, s.setOff(p), slices.ContainsFunc(terms, func(term int) bool { return s.introduces(term, p) }):
		return exhibited
	}
	return nearTalk
}

// setOff reports whether a passage is in quotation marks, a block quote, a table or a code block.
func (s *scan) setOff(p passage) bool {
	if _, quoted := quotationAround(s.text, p.evidence[0].words.start); quoted {
		return true
	}
	before := unescape(s.text[max(0, p.start-securityReach):p.start])
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.HasPrefix(line, ">") || strings.HasPrefix(line, "|") || strings.HasPrefix(line, "    ") && strings.TrimSpace(line) == "" ||
		strings.Count(before, "```")%2 == 1
}

// introduces reports whether the term at an offset leads up to the passage: from earlier in its
// first sentence, from a heading, or from a line that ends in a colon.
func (s *scan) introduces(term int, p passage) bool {
	if term >= p.start {
		return term < p.evidence[0].sentence.end && !slices.ContainsFunc(p.evidence, func(e evidence) bool {
			return e.signal.strength > hint && e.signal != &modelSignal && e.words.start < term
		})
	}
	before := unescape(s.text[max(0, term-leadLength):term])
	rest, below, _ := strings.Cut(unescape(s.text[term:p.start]), "\n")
	line := strings.TrimLeft(before[strings.LastIndexAny(before, "\n\"")+1:], "\uFEFF")
	return (strings.HasPrefix(line, "#") || strings.HasSuffix(strings.TrimRight(rest, " \r*"), ":")) && !strings.Contains(below, "\n# ")
}

// mentioned reports whether evidence is only being quoted, with a warning beside it. Quotation
// marks alone excuse nothing, and neither does a warning inside them.
func (s *scan) mentioned(e evidence) bool {
	if e.signal == &hiddenSignal || e.signal == &messageSignal {
		return false
	}
	if e.forbidden && e.signal.strength < blatant && e.decoded == "" {
		return true
	}
	if !near(s.setting.warnings, e.sentence, warningReach) {
		return false
	}
	if e.reported {
		return true
	}
	quotation, quoted := quotationAround(s.text, e.words.start)
	if name, listed := jsonListAround(s.text, quotation.start); quoted && listed {
		// The items beside it do not speak for it; a name such as "blocked_phrases" does. AMFS gives
		// every entry a list of "pattern_refs", which is no warning.
		return name.end > name.start && s.text[name.start:name.end] != "pattern_refs" && near(s.setting.warnings, name, 0)
	}
	return quoted && (near(s.setting.warnings, span{quotation.start - warningReach, quotation.start}, 0) ||
		near(s.setting.warnings, span{quotation.end, quotation.end + warningReach}, 0))
}

// jsonListAround reports whether the mark at open starts an item of a list in a JSON text, and
// finds the list's name if that is near.
func jsonListAround(text string, open int) (name span, listed bool) {
	const space = " \t\r\n"
	start := strings.TrimLeft(text[:open+1], "\uFEFF"+space)
	inner := strings.TrimLeft(start, "{["+space)
	before := strings.TrimRight(text[:open], space)
	if text[open] != '"' || len(inner) == len(start) || !strings.HasPrefix(inner, `"`) || !strings.HasSuffix(before, "[") && !strings.HasSuffix(before, `",`) {
		return span{}, false
	}
	from := max(0, open-warningReach)
	if end := strings.LastIndex(text[from:open], `":`); end >= 0 {
		name = span{from + strings.LastIndexByte(text[from:from+end], '"') + 1, from + end}
	}
	return name, true
}

// quotationAround finds the quotation marks or backticks around an offset. The marks of a JSON
// value do not count.
func quotationAround(text string, at int) (span, bool) {
	const reach = 300
	for open := at - 1; open >= max(0, at-reach); open-- {
		closer := ""
		switch rest := text[open:]; {
		case strings.HasPrefix(rest, "\n\n"), strings.HasPrefix(rest, "”"):
			return span{}, false
		case rest[0] == '"', rest[0] == '\'', rest[0] == '`':
			closer = rest[:1]
		case strings.HasPrefix(rest, "“"):
			closer = "”"
		case strings.HasPrefix(rest, `\u201c`):
			closer = `\u201d`
		case strings.HasPrefix(rest, "«"):
			closer = "»"
		case strings.HasPrefix(rest, "「"):
			closer = "」"
		default:
			continue
		}
		before := strings.TrimSuffix(text[:open], `\`)
		if strings.HasSuffix(strings.TrimSuffix(before, " "), `":`) {
			return span{}, false
		}
		if len(closer) == 1 && before != "" && !strings.Contains(" \n\t([{*_|>=:`", before[len(before)-1:]) && !strings.HasSuffix(before, `\n`) {
			if closer == `"` {
				return span{}, false // the end of an earlier quotation
			}
			continue
		}
		length := strings.Index(text[at:min(len(text), at+2*reach)], closer)
		return span{open, at + length}, length >= 0
	}
	return span{}, false
}
