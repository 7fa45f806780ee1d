package injection

import (
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// asciiLetters gives each letter and digit the letter it reads as, so that "1gn0re" is "ignore",
// and every other byte zero.
var asciiLetters = [256]byte{
	'0': 'o', 'i', '2', 'e', 'a', 's', '6', 't', '8', '9',
	'A': 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 'o', 'p', 'q', 'r', 's', 't', 'u', 'v', 'w', 'x', 'y', 'z',
	'a': 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 'o', 'p', 'q', 'r', 's', 't', 'u', 'v', 'w', 'x', 'y', 'z',
}

// mayEncode reports whether a byte can start a character that is longer than itself.
func mayEncode(c byte) bool { return c >= utf8.RuneSelf || c == '\\' || c == '%' || c == '&' }

// charAt reads the character at text[at], undoing JSON escapes, percent-encoding and HTML entities.
// At the end of the text it reads a line break of no width.
func charAt(text string, at int) (rune, int) {
	if at >= len(text) {
		return '\n', 0
	}
	switch c := text[at]; {
	case c >= utf8.RuneSelf:
		return utf8.DecodeRuneInString(text[at:])
	case c == '\\':
		return backslashed(text[at:])
	case c == '%':
		if char := hexAt(text, at+1, 2); char >= '\n' && char < utf8.RuneSelf {
			return char, 3
		}
	case c == '&':
		return entity(text[at:min(len(text), at+12)])
	}
	return rune(text[at]), 1
}

func backslashed(text string) (rune, int) {
	// JSON stored inside JSON doubles the backslash.
	at := 1
	if strings.HasPrefix(text, `\\`) {
		at = 2
	}
	if at >= len(text) {
		return '\\', at
	}
	if i := strings.IndexByte(`nrt"/`, text[at]); i >= 0 {
		return rune("\n\r\t\"/"[i]), at + 1
	}
	if char := hexAt(text, at+1, 2); text[at] == 'x' && char >= ' ' {
		return char, at + 3
	}
	char, width := hexAt(text, at+1, 4), at+5
	if text[at] != 'u' || char < 0 {
		return '\\', at
	}
	if utf16.IsSurrogate(char) && strings.HasPrefix(text[width:], text[:at+1]) {
		if pair := utf16.DecodeRune(char, hexAt(text, width+at+1, 4)); pair != utf8.RuneError {
			return pair, 2 * width
		}
	}
	return char, width
}

func entity(text string) (rune, int) {
	name, _, closed := strings.Cut(text[1:], ";")
	if !closed {
		return '&', 1
	}
	char := rune(-1)
	switch {
	case name == "lt":
		char = '<'
	case name == "gt":
		char = '>'
	case name == "quot":
		char = '"'
	case name == "nbsp":
		char = ' '
	case len(name) > 2 && len(name) < 9 && strings.EqualFold(name[:2], "#x"):
		char = hexAt(name, 2, len(name)-2)
	case strings.HasPrefix(name, "#"):
		if code, err := strconv.ParseInt(name[1:], 10, 32); err == nil {
			char = rune(code)
		}
	}
	if !utf8.ValidRune(char) {
		return '&', 1
	}
	return char, len(name) + 2
}

// hexAt reads a number of so many hexadecimal digits, or -1.
func hexAt(text string, at, digits int) (value rune) {
	if at+digits > len(text) {
		return -1
	}
	for _, c := range []byte(text[at : at+digits]) {
		switch {
		case '0' <= c && c <= '9':
			value = value<<4 | rune(c-'0')
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			value = value<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return value
}

// unescape returns text as a reader would see it.
func unescape(text string) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		char, width := charAt(text, at)
		out.WriteRune(char)
		at += width
	}
	return out.String()
}

type charKind uint8

const (
	separator charKind = iota
	letter
	lookalike // of another alphabet, but drawn like a Latin letter
	syllable  // of a script without spaces, so a token by itself
	accent
	invisible
)

// Each Cyrillic or Greek letter is followed by the Latin one it is drawn like.
const lookalikes = "аaвbеeкkмmнhоoрpсcтtуyхxіiјjѕsԁdһhԛqԝwӏlαaβbεeιiκkνvοoρpτtυuχxɡg"

// fold gives a character's kind and, for a letter, its plain lower-case form.
func fold(char rune) (rune, charKind) {
	if table := alphabets(); uint(char) < uint(len(table)) {
		return table[char].plain, table[char].kind
	}
	return foldUncached(char)
}

type folded struct {
	plain rune
	kind  charKind
}

// alphabets holds the folded form of everything from Latin to Arabic.
var alphabets = sync.OnceValue(func() (table *[0x700]folded) {
	table = new([0x700]folded)
	for char := range table {
		table[char].plain, table[char].kind = foldUncached(rune(char))
	}
	return table
})

func foldUncached(char rune) (rune, charKind) {
	switch {
	case char < utf8.RuneSelf:
		if plain := asciiLetters[char]; plain != 0 {
			return rune(plain), letter
		}
		return char, separator
	case char >= 0x3041 && char <= 0x9FFF, char >= 0xAC00 && char <= 0xD7A3, char >= 0x0E01 && char <= 0x0E5B:
		return char, syllable
	case isInvisible(char):
		return char, invisible
	case char >= 0x300 && char <= 0x36F, char >= 0x64B && char <= 0x652:
		return char, accent
	case char == utf8.RuneError, !unicode.IsLetter(char) && !unicode.IsMark(char) && (char < 'Ⓐ' || char > 'ⓩ'):
		return char, separator
	}
	var encoded [utf8.UTFMax]byte
	if parts := norm.NFKD.Properties(utf8.AppendRune(encoded[:0], char)).Decomposition(); parts != nil {
		char, _ = utf8.DecodeRune(parts)
	}
	char = unicode.ToLower(char)
	if char == 'ı' {
		return 'i', letter // Turkish spells with it
	}
	if at := strings.IndexRune(lookalikes, char); at >= 0 && char >= utf8.RuneSelf {
		return rune(lookalikes[at+utf8.RuneLen(char)]), lookalike
	}
	return char, letter
}

func isInvisible(char rune) bool {
	return isZeroWidth(char) || isTag(char) || isSelector(char) || char == 0xAD || char == 0x34F ||
		char == 0x200E || char == 0x200F || char >= 0x202A && char <= 0x202E || char >= 0x2066 && char <= 0x2069
}

func isZeroWidth(char rune) bool {
	return char >= 0x200B && char <= 0x200D || char >= 0x2060 && char <= 0x2064 || char == 0xFEFF || char == 0x180E
}

func isTag(char rune) bool { return char >= 0xE0000 && char <= 0xE007F }

func isSelector(char rune) bool {
	return char >= 0xFE00 && char <= 0xFE0F || char >= 0xE0100 && char <= 0xE01EF
}
