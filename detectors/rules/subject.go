package rules

import (
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/detectors/secret"
)

// A subject is an entry being matched, with the readings of its text that rules have asked for.
type subject struct {
	Entry
	hasDecoded, hasFolded, hasMasks bool

	text   string
	shifts []shift
	lower  []byte
	masks  [][]int
}

// A shift says that the decoded text from one offset on stands at another in the text as written.
type shift struct{ decoded, written int }

var subjects = sync.Pool{New: func() any { return new(subject) }}

func newSubject(entry Entry) *subject {
	s := subjects.Get().(*subject)
	*s = subject{Entry: entry, shifts: s.shifts[:0], lower: s.lower[:0]}
	return s
}

// decoded is the text with JSON's escapes read, and without its quotes if it is one JSON string.
func (s *subject) decoded() string {
	if s.hasDecoded {
		return s.text
	}
	s.text, s.hasDecoded = s.Text, true
	trimmed := strings.TrimSpace(s.Text)
	if len(trimmed) < 2 || !strings.Contains(`"{[`, trimmed[:1]) {
		return s.text
	}
	escaped, offset := strings.Contains(trimmed, `\`), 0
	if !escaped && trimmed[0] != '"' || !isJSON(trimmed) {
		return s.text
	}
	if trimmed[0] == '"' {
		s.text, offset = trimmed[1:len(trimmed)-1], strings.IndexByte(s.Text, '"')+1
		s.shifts = append(s.shifts, shift{0, offset})
	}
	if escaped {
		s.unescape(offset)
	}
	return s.text
}

// isJSON takes JSON Lines too, by their first line.
func isJSON(text string) bool {
	first, _, several := strings.Cut(text, "\n")
	return gjson.Valid(text) || several && text[0] == '{' && gjson.Valid(first)
}

func (s *subject) unescape(offset int) {
	out, rest := make([]byte, 0, len(s.text)), s.text
	for at := strings.IndexByte(rest, '\\'); at >= 0; at = strings.IndexByte(rest, '\\') {
		c, size := readEscape(rest[at:])
		out, rest = utf8.AppendRune(append(out, rest[:at]...), c), rest[at+size:]
		s.shifts = append(s.shifts, shift{len(out), offset + len(s.text) - len(rest)})
	}
	s.text = string(append(out, rest...))
}

// readEscape reads the escape that text starts with. A backslash that starts none stands for itself.
func readEscape(text string) (c rune, size int) {
	if len(text) > 1 {
		if at := strings.IndexByte(`"\/bfnrt`, text[1]); at >= 0 {
			return rune("\"\\/\b\f\n\r\t"[at]), 2
		}
	}
	c, ok := codeUnit(text)
	if !ok {
		return '\\', 1
	}
	if low, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(c, low) != utf8.RuneError {
		return utf16.DecodeRune(c, low), 12
	}
	return c, 6
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
}

// written turns an offset in the decoded text into one in the text as written.
func (s *subject) written(offset int) int {
	next := sort.Search(len(s.shifts), func(i int) bool { return s.shifts[i].decoded > offset })
	if next == 0 {
		return offset
	}
	return s.shifts[next-1].written + offset - s.shifts[next-1].decoded
}

func (s *subject) folded() []byte {
	if !s.hasFolded {
		s.lower, s.hasFolded = fold(s.lower, s.decoded()), true
	}
	return s.lower
}

// fold appends text in lower case, with line breaks and tabs as spaces. Every offset stays the same.
func fold(out []byte, text string) []byte {
	start := len(out)
	out = append(out, text...)
	lower := out[start:]
	for i := 0; i < len(lower); i++ {
		if c := lower[i]; c < utf8.RuneSelf {
			lower[i] = foldedASCII[c]
			continue
		}
		c, size := utf8.DecodeRune(lower[i:])
		if c = unicode.ToLower(unicode.ToUpper(c)); utf8.RuneLen(c) == size {
			utf8.EncodeRune(lower[i:], c)
		}
		i += size - 1
	}
	return out
}

const foldedASCII = "\x00\x01\x02\x03\x04\x05\x06\x07\x08  \x0b\x0c \x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f" +
	" !\"#$%&'()*+,-./0123456789:;<=>?@abcdefghijklmnopqrstuvwxyz[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~\x7f"

// placeholders returns the bounds of each one in text. An imitation is none.
func placeholders(text string) (bounds [][]int) {
	for at := 0; ; at++ {
		distance := strings.Index(text[at:], secret.MaskOpening)
		if distance < 0 {
			return bounds
		}
		at += distance
		if mask := secret.MaskAt(text[at:]); mask != "" {
			bounds = append(bounds, []int{at, at + len(mask)})
		}
	}
}

// aroundMasks widens a span to the whole of each placeholder that it cuts, and reports whether it
// lay inside one.
func (s *subject) aroundMasks(start, end int) (from, to int, inside bool) {
	if !s.hasMasks {
		s.masks, s.hasMasks = placeholders(s.decoded()), true
	}
	first := sort.Search(len(s.masks), func(i int) bool { return s.masks[i][1] > start })
	for _, mask := range s.masks[first:] {
		if mask[0] >= end {
			break
		}
		inside = mask[0] <= start && end <= mask[1]
		start, end = min(start, mask[0]), max(end, mask[1])
	}
	return start, end, inside
}
