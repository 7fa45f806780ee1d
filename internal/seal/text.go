package seal

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/internal/plainjson"
)

// Text is a JSON value as detectors, rules and people read it: a string's content, or any other
// JSON as written.
func Text(value []byte) string {
	if !isString(value) {
		return string(value)
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// Quote is the JSON string whose Text is text.
func Quote(text string) []byte { return plainjson.Must(text) }

func isString(value []byte) bool { return len(value) >= 2 && value[0] == '"' }

// A unit is the least part of a JSON value that can be sealed: one character or escape of a
// string, or a whole number.
type unit struct {
	// start and end are bytes of the value, and from and to bytes of its Text.
	start, end, from, to int
	bare                 bool
}

// units yields the units of a valid JSON value, in order.
func units(value []byte) func(func(unit) bool) {
	return func(yield func(unit) bool) {
		decoded, inString, read := isString(value), false, 0
		for at := 0; at < len(value); {
			var size, width int
			bare := false
			switch c := value[at]; {
			case c == '"':
				inString = !inString
				at++
				continue
			case inString && c == '\\':
				size, width = escapeAt(value[at:])
			case inString:
				_, size = utf8.DecodeRune(value[at:])
				width = size
			case c == '-' || c >= '0' && c <= '9':
				size, bare = len(value[at:])-len(bytes.TrimLeft(value[at:], "0123456789+-.eE")), true
			default:
				at++
				continue
			}
			next := unit{at, at + size, at, at + size, bare}
			if decoded {
				next.from, next.to = read, read+width
			}
			if !yield(next) {
				return
			}
			at, read = at+size, read+width
		}
	}
}

// escapeAt measures the escape that starts s: as written, and decoded.
func escapeAt(s []byte) (size, width int) {
	first, ok := hexEscape(s)
	if !ok {
		return 2, 1
	}
	if !utf16.IsSurrogate(first) {
		return 6, utf8.RuneLen(first)
	}
	if second, ok := hexEscape(s[6:]); ok && utf16.DecodeRune(first, second) != utf8.RuneError {
		return 12, 4
	}
	return 6, utf8.RuneLen(utf8.RuneError)
}

func hexEscape(s []byte) (rune, bool) {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(code), err == nil
}
