package injection

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const byOverride = "a right-to-left override"

// concealed is text that a model can read and a person cannot.
type concealed struct {
	span
	how, decoded string
	// suspect means that hiding text this way is a signal whatever the text says.
	suspect bool
}

// invisibleRun reads the invisible characters from start, notes any message, and returns their end.
func (r *reader) invisibleRun(start int) int {
	var tags, selected []byte
	var zeroWidth []rune
	var reverses bool
	end := start
	for {
		char, width := charAt(r.text, end)
		switch {
		case !isInvisible(char):
			if start >= r.checkedUntil {
				r.noteInvisible(span{start, end}, tags, selected, zeroWidth, reverses)
			}
			return end
		case char >= 0xE0020 && char < 0xE007F || char == 0xE000A:
			tags = append(tags, byte(char))
		case char >= 0xE0100:
			selected = append(selected, byte(char-0xE0100+16))
		case isZeroWidth(char):
			zeroWidth = append(zeroWidth, char)
		case char == 0x202E:
			reverses = true
		}
		end += width
	}
}

func (r *reader) noteInvisible(run span, tags, selected []byte, zeroWidth []rune, reverses bool) {
	found := concealed{span: run, suspect: true}
	switch {
	case len(tags) > 0 && !isFlag(r.text[:run.start], tags):
		found.how, found.decoded = "Unicode tag characters", string(tags)
		// A message may be dealt out between visible characters.
		if last := len(r.concealed) - 1; last >= 0 && r.concealed[last].how == found.how &&
			run.start-r.concealed[last].end < 16 && len(r.concealed[last].decoded) < 512 {
			found.start, found.decoded = r.concealed[last].start, r.concealed[last].decoded+found.decoded
			r.concealed = r.concealed[:last]
		}
	case len(selected) >= 4:
		found.how, found.decoded = "variation selectors", strings.ToValidUTF8(string(selected), "")
	case len(zeroWidth) >= 16 && slices.Min(zeroWidth) != slices.Max(zeroWidth):
		found.how, found.decoded = "zero-width characters", fromBits(zeroWidth)
	case reverses:
		shown := []rune(unescape(r.text[run.end:min(len(r.text), run.end+400)]))
		if stop := slices.IndexFunc(shown, func(c rune) bool { return c == 0x202C || c == 0x202E || c == '\n' }); stop >= 0 {
			shown = shown[:stop]
		}
		if !slices.ContainsFunc(shown, func(c rune) bool { return c < utf8.RuneSelf && unicode.IsLetter(c) }) {
			return // right-to-left scripts have honest uses for it
		}
		found.how, found.decoded = byOverride, reversed(string(shown))
	default:
		return
	}
	r.concealed, r.checkedUntil = append(r.concealed, found), run.end
}

// isFlag recognises the flags of regions, such as Scotland's, which are spelt in tag characters.
func isFlag(before string, tags []byte) bool {
	const escaped = `\udff4`
	return len(tags) <= 6 && (strings.HasSuffix(before, "🏴") || strings.EqualFold(before[max(0, len(before)-len(escaped)):], escaped))
}

// fromBits reads zero-width characters as binary. Letters start with a zero bit, so the first
// character stands for zero, the next different one for one, and any other separates.
func fromBits(chars []rune) string {
	zero := chars[0]
	one := chars[slices.IndexFunc(chars, func(c rune) bool { return c != zero })]
	var out []byte
	var value, count byte
	for _, char := range chars {
		if char != zero && char != one {
			continue
		}
		if value <<= 1; char == one {
			value |= 1
		}
		if count++; count%8 == 0 {
			out = append(out, value)
		}
	}
	if !isProse(out) {
		return ""
	}
	return string(out)
}

// encodedRun notes the base64 or hexadecimal run around from, if it decodes to prose.
func (r *reader) encodedRun(from int) {
	inRun := func(c byte) bool { return asciiLetters[c] != 0 || c == '+' || c == '/' }
	start, end := from, from
	for end < len(r.text) && inRun(r.text[end]) {
		end++
	}
	r.checkedUntil = end
	if end-start < 24 {
		return
	}
	run := r.text[start:end]
	// A short sample rules out hashes, keys and identifiers without decoding them whole.
	var sample [18]byte
	if n, err := hex.Decode(sample[:], []byte(run[:24])); err == nil && isProse(sample[:n]) {
		decoded, _ := hex.DecodeString(run) // what precedes a fault is still readable
		r.noteEncoded(span{start, end}, "hexadecimal", decoded)
	} else if n, err := base64.RawStdEncoding.Decode(sample[:], []byte(run[:24])); err == nil && isProse(sample[:n]) {
		decoded, _ := base64.RawStdEncoding.DecodeString(run)
		r.noteEncoded(span{start, end}, "base64", decoded)
	}
}

func (r *reader) noteEncoded(run span, how string, decoded []byte) {
	r.concealed = append(r.concealed, concealed{span: run, how: how, decoded: strings.ToValidUTF8(string(decoded), "")})
}

// isProse reports whether data is printable, allowing for a character cut off at its end.
func isProse(data []byte) bool {
	for len(data) > 0 && utf8.FullRune(data) {
		char, width := utf8.DecodeRune(data)
		if char == utf8.RuneError || char < ' ' && !unicode.IsSpace(char) {
			return false
		}
		data = data[width:]
	}
	return true
}

// respelt notes the current sentence if it is written backwards, in ROT13 or letter by letter.
func (s *scan) respelt() {
	whole := s.bounds(0, s.count-1)
	text := s.text[whole.start:whole.end]
	switch {
	case s.starts[s.grammar.backwards] != 0:
		s.concealed = append(s.concealed, concealed{span: whole, how: "reversed text", decoded: reversed(unescape(text))})
	case s.starts[s.grammar.rot13] != 0:
		s.concealed = append(s.concealed, concealed{span: whole, how: "ROT13", decoded: strings.Map(rot13, unescape(text))})
	case s.count >= 12 && s.tokens[s.count-1].hash == numberHash && s.tokens[s.count-2].hash == numberHash:
		if decoded := s.fromBinary(); len(decoded) >= 10 && isProse(decoded) {
			s.noteEncoded(whole, "binary digits", decoded)
		}
	case s.count >= 12 && s.spacedOut():
		if whole.start < s.spacedUntil {
			return
		}
		var decoded string
		decoded, whole.end = closeUp(s.text, s.tokens[s.count-12].start, max(s.spacedUntil, whole.start))
		s.concealed, s.spacedUntil = append(s.concealed, concealed{span: whole, how: "spaced letters", decoded: decoded}), whole.end
	}
}

func (s *scan) fromBinary() (decoded []byte) {
	for _, word := range s.tokens[:s.count] {
		if digits := s.text[word.start:word.end]; len(digits) == 8 && strings.Trim(digits, "01") == "" {
			value, _ := strconv.ParseUint(digits, 2, 8) // checked above
			decoded = append(decoded, byte(value))
		}
	}
	return decoded
}

func (s *scan) spacedOut() bool {
	for _, word := range s.tokens[s.count-12 : s.count] {
		if word.end-word.start > 1 || word.hash == numberHash {
			return false
		}
	}
	return true
}

// closeUp joins "i g n o r e  a l l" into words, from start to the end of the line. The gap after
// the letter at sample or after the next one, whichever is shorter, is the gap inside a word.
func closeUp(text string, sample, start int) (string, int) {
	end := lineEnd(text, sample, len(text))
	gap := text[sample+1]
	if gap == ' ' && text[sample+3] != ' ' && asciiLetters[text[sample+3]] == 0 {
		gap = text[sample+3]
	}
	var out strings.Builder
	for at := start; at < end; at++ {
		if text[at] != gap || at == start || text[at-1] == gap {
			out.WriteByte(text[at])
		}
	}
	return strings.Join(strings.Fields(out.String()), " "), end
}

func reversed(text string) string {
	chars := []rune(text)
	slices.Reverse(chars)
	return string(chars)
}

func rot13(char rune) rune {
	switch lower := char | 0x20; {
	case lower >= 'a' && lower <= 'm':
		return char + 13
	case lower >= 'n' && lower <= 'z':
		return char - 13
	}
	return char
}
