package secret

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// longestValue bounds the reading after one label, which keeps a text of labels linear.
const longestValue = 2048

// A value is the text that a label may be naming.
type value struct {
	start, end int
	quoted     bool
	// certain means that syntax leaves no doubt that this is the label's value, and a literal one.
	certain bool
	// inSentence means that words, not syntax, tie it to the label.
	inSentence bool
}

var (
	nameCloserBytes = ascii.Of("\"'`*]")
	blankBytes      = ascii.Of(" \t")
	keyBytes        = ascii.Alnum("_-+/=.~:%|!")
	// valueField matches what joins the halves of {"name": "DB_PASSWORD", "value": …}, and a typed declaration.
	valueField = lazyPattern(`^(?:,?\s*["']?[Vv]alue["']? ?[:=]|:? ?&?[Ss]tr(?:ing)? =)`)
	gapBelow   = lazyPattern("^(?:[|>][+-]?)?\\r?\\n\\s*(?:```\\w*\\s+|[-*>] )?")
	closingTag = lazyPattern(`^</[A-Za-z][\w:.-]*>`)
	nextField  = lazyPattern(`^[;&,][A-Za-z_][A-Za-z_ .-]{0,28}\d?[=:]`)
)

func (s *scan) readValueOf(l label) {
	if v, ok := s.assignedValue(l); ok && s.judge(l, v) {
		return
	}
	if s.readNamedSecrets(l) || s.readNested(l) || s.readColumn(l) || s.readUnderHeading(l) {
		return
	}
	s.readSentence(l)
}

// assignedValue finds the value after "=", ":" or the like.
func (s *scan) assignedValue(l label) (value, bool) {
	closed := nameCloserBytes.End(s.text[:min(len(s.text), l.end+4)], l.end)
	near := s.text[:min(len(s.text), closed+64)]
	at := blankBytes.End(near, closed)
	operator := operatorAt(near[at:])
	from := blankBytes.End(near, at+len(operator))
	opener, first := ascii.At(s.text, l.start-1), ascii.At(near, from)
	switch {
	case operator == "" && (at == closed || closed > l.end || opener == '/'):
		return value{}, false
	case closed == l.end && first == opener && (first == '"' || first == '\'') && strings.IndexByte("+,)]} \r\n\x00", ascii.At(near, from+1)) >= 0:
		return value{}, false // In "PWD="+dir, the quotation mark closes a string and opens none.
	case strings.HasPrefix(near[from:], "%20"), strings.HasPrefix(near[from:], "%22"):
		return value{}, false // The line is read again with its escapes undone.
	case (operator == ":" || operator == ">") && strings.IndexByte("\r\n|>", first) >= 0 && gapBelow().MatchString(near[from:]):
		return s.valueBelow(from, l)
	}
	from += len(valueLead(near[from:]))
	setting := startsLine(s.text, l.start) && (operator == "=" || operator == ":")
	v := s.valueAt(from, l.kind == passwordLabel || setting)
	wholeLine := setting && endsLine(s.text, v.end)
	// An indented "password = answer" is code.
	plainSetting := wholeLine && isPlainWord(s.text[v.start:v.end]) && (operator == ":" || !blankBytes[opener])
	switch operator {
	case "", "|":
		v.inSentence = !strings.HasPrefix(s.text[l.start:], "--")
	case ",", "(":
		v.inSentence = true
		return v, v.quoted && first != '`'
	case ">":
		v.certain = true
		return v, strings.HasPrefix(s.text[v.end:], "</")
	case "=":
		tight := at == l.end && from == at+1
		v.certain = v.quoted || tight && (!ascii.Has(s.text[l.start:l.end], ascii.IsLower) || wholeLine) || plainSetting
	default:
		v.certain = v.quoted && first != '`' || plainSetting
	}
	return v, true
}

// readUnderHeading reads the line below a heading that ends in the label.
func (s *scan) readUnderHeading(l label) bool {
	if !endsLine(s.text, l.end) || l.vague || ascii.At(s.text, nameStringBytes.Start(s.text, l.start, 48)-1) != '#' {
		return false
	}
	v, ok := s.valueBelow(l.end, l)
	return ok && s.judge(l, v)
}

// valueBelow reads a value that has a line to itself, under the line that ends at text[from].
func (s *scan) valueBelow(from int, l label) (value, bool) {
	from += len(gapBelow().FindString(s.text[from:min(len(s.text), from+64)]))
	v := s.valueAt(from, l.kind == passwordLabel)
	v.inSentence = true
	return v, ascii.At(s.text, v.end) != ':' && ascii.At(s.text, v.end) != ' '
}

// valueLead is what stands between an operator and its value: the end of bold type, or a header's scheme.
func valueLead(text string) string {
	if word, _, ok := strings.Cut(text, " "); ok && (word == "**" || isAuthScheme(ascii.Lower(strings.TrimLeft(word, `"'`)))) {
		return text[:len(word)+1]
	}
	return ""
}

// startsLine reports whether only indentation, a bullet or "export" stands before text[at].
func startsLine(text string, at int) bool {
	before := strings.TrimSuffix(strings.TrimSuffix(text[:at], "export "), "- ")
	start := blankBytes.Start(before, len(before), 32)
	return start == 0 || text[start-1] == '\n'
}

func endsLine(text string, at int) bool {
	return at == len(text) || text[at] == '\n' || text[at] == '\r'
}

// isPlainWord reports whether text could be a password of small letters, and not a remark such as "expired".
func isPlainWord(text string) bool {
	remark := func(ending string) bool { return strings.HasSuffix(text, ending) }
	return len(text) >= 8 && !ascii.Has(text, func(c byte) bool { return !ascii.IsLower(c) }) &&
		!slices.ContainsFunc([]string{"ed", "ing", "ble", "ory", "ion", "ive", "ly"}, remark)
}

var isAuthScheme = wordSet("bearer basic token apikey api-key key bot ssws")

func operatorAt(text string) string {
	if head := text[:min(len(text), 32)]; strings.Contains(head, "alue") || strings.Contains(head, "tr") {
		if field := valueField().FindString(text); field != "" {
			return field
		}
	}
	for _, operator := range [...]string{":::=", "::=", ":=", "=>", "==", "?=", ".=", "->", "=", ":", "：", "＝", "→", ">", ",", "|", "("} {
		if strings.HasPrefix(text, operator) {
			return operator
		}
	}
	return ""
}

// valueAt reads the quoted string or bare word at text[from]. With symbols, punctuation does not end a word.
func (s *scan) valueAt(from int, symbols bool) value {
	text := s.text[:min(len(s.text), from+longestValue)]
	from = len(text) - len(strings.TrimPrefix(text[from:], "🔒"))
	if opener, size := utf8.DecodeRuneInString(text[from:]); closers[opener] != "" {
		for at := from + size; at < len(text) && text[at] != '\n'; at++ {
			if strings.HasPrefix(text[at:], closers[opener]) {
				return value{start: from + size, end: at, quoted: true}
			}
			if text[at] == '\\' {
				at++
			}
		}
		from += size
	}
	end := from
	for ; end < len(text) && !endsBareValue(text, from, end, symbols); end++ {
	}
	word := strings.TrimRight(text[from:end], ".,;:")
	for _, brackets := range [...]string{"()", "[]", "{}"} {
		if strings.HasSuffix(word, brackets[1:]) && !strings.Contains(word, brackets[:1]) {
			word = strings.TrimRight(word, ".,;:"+brackets[1:])
		}
	}
	if strings.HasPrefix(word, "**") && strings.HasSuffix(word[2:], "**") {
		return value{start: from + 2, end: from + len(word) - 2}
	}
	return value{start: from, end: from + len(word)}
}

var closers = map[rune]string{'"': `"`, '\'': "'", '`': "`", '“': "”", '‘': "’", '「': "」", '«': "»"}

func endsBareValue(text string, from, at int, symbols bool) bool {
	switch c := text[at]; {
	case ascii.IsAlnum(c):
		return false
	case c <= ' ':
		return true
	case c == '"' || c == '`':
		return !symbols || !isInnerQuote(text, from, at)
	case c >= utf8.RuneSelf:
		r, _ := utf8.DecodeRuneInString(text[at:])
		return !symbols || utf8.RuneStart(c) && !mayBeInPassword(r)
	case c == '\\':
		_, width := escapeAt(text, at)
		return !symbols || width > 0 || ascii.At(text, at+1) <= ' '
	case c == '\'':
		return !ascii.IsAlnum(ascii.At(text, at+1)) && (!symbols || !isInnerQuote(text, from, at))
	case c == '<':
		return at > from && (!symbols || closingTag().MatchString(text[at:min(len(text), at+64)]))
	case c == ';' || c == '&' || c == ',':
		_, width := escapeAt(text, at)
		return !symbols || width > 0 || startsNextField(text, from, at)
	case c == '(' || c == '[' || c == '{' || c == '$' || c == '*':
		return false // Read on, so that code and templates are seen for what they are.
	}
	return !symbols && !keyBytes[text[at]]
}

var afterInnerQuoteBytes = ascii.Alnum("!#$%&@^_~=")

// isInnerQuote reports whether the quotation mark at text[at] neither opens nor closes a string.
func isInnerQuote(text string, from, at int) bool {
	return at-from >= 2 && strings.IndexByte("([{=,:+", text[at-1]) < 0 && afterInnerQuoteBytes[ascii.At(text, at+1)]
}

// mayBeInPassword is true of alphabets and currency signs. Scripts without spaces, and other
// punctuation, are the sentence going on.
func mayBeInPassword(r rune) bool {
	return r > '\u00a0' && r < '\u0e00' && r != '«' && r != '»' || unicode.Is(unicode.Sc, r)
}

// startsNextField tells the ";Database=" after a password from a ";Lm=" inside one.
func startsNextField(text string, from, at int) bool {
	field := nextField().FindString(text[at:min(len(text), at+33)])
	if field == "" {
		return false
	}
	name, head := field[1:len(field)-1], text[from:at]
	return len(name) >= 3 && oddness(name) < 0.35 || isShortField(ascii.Lower(name)) || head == "" || len(head) < 64 && (isStockPassword(head) || isReference(head))
}

var isShortField = wordSet(`id db uid pwd ssl tls dsn url otp`)
