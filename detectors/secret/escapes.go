package secret

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// escapeLeads are the bytes with which an escape or an invisible character can begin.
const escapeLeads = "\\%&\x00\xe2\xef\xf3\xc2"

var escapeLeadBytes = ascii.Of(escapeLeads)

// readEscapes scans, decoded, each line that holds escapes: JSON's, a URL's or HTML's, invisible
// characters, or the NULs of UTF-16.
func (s *scan) readEscapes() {
	if s.depth == deepest {
		return
	}
	finder := newEscapeFinder(s.text)
	for at := finder.next(0); at < len(s.text); {
		start, end := strings.LastIndexByte(s.text[:at], '\n')+1, len(s.text)
		if length := strings.IndexByte(s.text[at:], '\n'); length >= 0 {
			end = at + length
		}
		line := s.text[start:end]
		if strings.Contains(line, "%3A+") || strings.Contains(line, "+is+") {
			s.readUnescaped(strings.ReplaceAll(line, "+", " "), start) // A form's spaces.
		}
		s.readUnescaped(line, start)
		at = finder.next(end)
	}
}

func (s *scan) readUnescaped(line string, start int) {
	origin := originFinder{text: line}
	for _, m := range detect(unescape(line), s.depth+1) {
		m.Start, m.End = start+origin.of(m.Start), start+origin.of(m.End)
		s.matches = append(s.matches, m)
	}
}

// An escapeFinder remembers where each lead byte next is, so each is searched for only once.
type escapeFinder struct {
	text  string
	ahead [len(escapeLeads)]int
}

func newEscapeFinder(text string) escapeFinder {
	finder := escapeFinder{text: text}
	for i := range finder.ahead {
		finder.ahead[i] = -1
	}
	return finder
}

// next is the offset of the first escape at or after from, or the text's length.
func (f *escapeFinder) next(from int) int {
	first := len(f.text)
	for i, at := range f.ahead {
		for search := from; at < from; search++ {
			distance := strings.IndexByte(f.text[search:], escapeLeads[i])
			if distance < 0 {
				at = len(f.text)
				break
			}
			search += distance
			if _, width := escapeAt(f.text, search); width > 0 {
				at = search
			}
		}
		f.ahead[i], first = at, min(first, at)
	}
	return first
}

func unescape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for at := 0; at < len(text); at++ {
		if !escapeLeadBytes[text[at]] {
			continue
		}
		if meaning, width := escapeAt(text, at); width > 0 {
			out.WriteString(text[copied:at])
			out.WriteString(meaning)
			copied = at + width
			at = copied - 1
		}
	}
	out.WriteString(text[copied:])
	return out.String()
}

// An originFinder maps offsets in unescape(text), asked for in rising order, to offsets in text.
type originFinder struct {
	text             string
	written, decoded int
}

func (o *originFinder) of(offset int) int {
	for o.decoded < offset {
		meaning, width := escapeAt(o.text, o.written)
		if width == 0 {
			meaning, width = " ", 1
		}
		o.written, o.decoded = o.written+width, o.decoded+len(meaning)
	}
	return o.written
}

// escapeAt is what the escape at text[at] means, and its width, which is 0 if there is none.
func escapeAt(text string, at int) (meaning string, width int) {
	switch rest := text[at:]; rest[0] {
	case '\\':
		return backslashEscape(rest)
	case '%':
		if value, ok := hexAt(rest, 1, 2); ok {
			return string([]byte{byte(value)}), 3
		}
	case '&':
		if end := strings.IndexByte(rest[:min(len(rest), 8)], ';'); end > 2 {
			if meaning := html.UnescapeString(rest[:end+1]); len(meaning) == 1 {
				return meaning, end + 1
			}
		}
	case 0:
		if ascii.At(text, at-1) >= ' ' && ascii.At(text, at-2) == 0 || ascii.At(rest, 1) >= ' ' && len(rest) > 2 && rest[2] == 0 {
			return "", 1
		}
	default:
		return invisibleCharacter(rest)
	}
	return "", 0
}

func backslashEscape(text string) (meaning string, width int) {
	const letters, meanings = `nrt"\/'_`, "\n\r\t\"\\/'_" // The last is Markdown's.
	letter := ascii.At(text, 1)
	if i := strings.IndexByte(letters, letter); i >= 0 {
		return meanings[i : i+1], 2
	}
	if value, ok := hexAt(text, 2, 2); ok && letter == 'x' {
		return string([]byte{byte(value)}), 4
	}
	value, ok := hexAt(text, 2, 4)
	if !ok || letter != 'u' {
		return "", 0
	}
	if low, ok := hexAt(text, 8, 4); ok && value&0xFC00 == 0xD800 && text[6:8] == `\u` {
		return string(0x10000 + value&0x3FF<<10 + low&0x3FF), 12
	}
	return string(value), 6
}

func invisibleCharacter(text string) (meaning string, width int) {
	const firstTag = 0xE0000
	switch r, size := utf8.DecodeRuneInString(text); {
	case r >= firstTag+' ' && r <= firstTag+'~':
		return string(r - firstTag), size
	case r >= 0x200B && r <= 0x200F, r >= 0x2060 && r <= 0x2064, r == 0xFEFF, r == 0xAD:
		return "", size
	case r == '\u00a0':
		return " ", size
	}
	return "", 0
}

func hexAt(text string, at, digits int) (rune, bool) {
	if at+digits > len(text) || !hexBytes.All(text[at:at+digits]) {
		return 0, false
	}
	value, err := strconv.ParseUint(text[at:at+digits], 16, 16)
	return rune(value), err == nil
}
