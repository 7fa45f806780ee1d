package shield

import (
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// A snapshot is a header, then each file's text under a separator, then an end mark. It extends
// memory-shield's format, which has no format line, no parts, no escapes and no end mark.
//
// The newline before a separator, status or end mark belongs to that line, so a file's text comes
// back with or without its final newline.
const (
	titlePrefix   = "# Memory snapshot"
	formatPrefix  = "format: mnemowatch "
	formatVersion = "1"

	markPrefix = "<!-- mnemowatch "
	filePrefix = "<!-- memory-shield file: "
	partPrefix = markPrefix + "part: "
	markSuffix = " -->"
	endMark    = markPrefix + "end" + markSuffix

	binaryStatus     = "(binary, skipped)"
	missingStatus    = "(missing)"
	unreadablePrefix = "(unreadable: "

	lock             = "🔒"
	placeholderStart = lock + "[REDACTED:"
)

// placeholder stands for a secret in a snapshot. It names the secret's type and nothing else.
func placeholder(m detectors.Match) (string, bool) {
	return lock + detectors.Mask(m.Type, ""), m.Sensitive()
}

// Control characters are written as their Unicode pictures. The quote makes the next character
// literal: a picture, a quote, or the start of a line that looks like the snapshot's own.
const (
	firstPicture  = '␀'
	deletePicture = '␡'
	quote         = '␦'
	// pictureLead is how all of these start in UTF-8.
	pictureLead = "\xe2\x90"
)

func looksStructural(line string) bool {
	if line == "" || line[0] != '<' && line[0] != '(' {
		return false
	}
	for _, prefix := range []string{filePrefix, markPrefix, binaryStatus, missingStatus, unreadablePrefix} {
		if strings.HasPrefix(line, prefix) {
			return true
		}
	}
	return false
}

// escape makes text safe to put in a snapshot. Tabs and line ends stay as they are.
func escape(text string) string {
	var out strings.Builder
	copied := 0
	insert := func(at int, r rune, replaced int) {
		out.WriteString(text[copied:at])
		out.WriteRune(r)
		copied = at + replaced
	}
	if looksStructural(text) {
		insert(0, quote, 0)
	}
	for i := range len(text) {
		switch c := text[i]; {
		case c >= ' ' && c < 0x7f, c == '\t', c == '\r' && strings.HasPrefix(text[i+1:], "\n"):
		case c == '\n':
			if looksStructural(text[i+1:]) {
				insert(i+1, quote, 0)
			}
		case c < ' ':
			insert(i, firstPicture+rune(c), 1)
		case c == 0x7f:
			insert(i, deletePicture, 1)
		case c == pictureLead[0]:
			if r, _ := utf8.DecodeRuneInString(text[i:]); firstPicture <= r && r <= quote {
				insert(i, quote, 0)
			}
		}
	}
	if out.Len() == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// escapeName is escape for what must stay on one line.
func escapeName(name string) string {
	return strings.NewReplacer("\n", "␊", "\r", "␍").Replace(escape(name))
}

// An unescaper undoes escape, on text that may be cut between any two characters.
type unescaper struct{ quoted bool }

func (u *unescaper) unescape(text string) string {
	if !u.quoted && !strings.Contains(text, pictureLead) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case u.quoted, r < firstPicture, r > deletePicture && r != quote, r == '␠':
			out.WriteString(text[:size])
		case r == deletePicture:
			out.WriteByte(0x7f)
		case r != quote:
			out.WriteByte(byte(r - firstPicture))
		}
		u.quoted, text = r == quote && !u.quoted, text[size:]
	}
	return out.String()
}
