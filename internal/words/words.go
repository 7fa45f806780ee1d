// Package words splits text into the words that it is indexed and searched by.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/mnemowatch/mnemowatch/internal/seal"
)

const longestWord = 64

// Split returns text's words, in lower case and without accents. Scripts that put no space between
// words give overlapping pairs of characters.
func Split(text string) (words []string) {
	text = strings.ToLower(text)
	plain := !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
	if !plain {
		text = norm.NFC.String(strings.Map(dropAccent, norm.NFKD.String(text)))
	}
	for word := range strings.FieldsFuncSeq(text, separates) {
		if !plain && strings.ContainsFunc(word, unspaced) {
			words = appendPairs(words, []rune(word))
		} else if len(word) <= longestWord {
			words = append(words, word)
		}
	}
	return words
}

func separates(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r < utf8.RuneSelf || !unicode.IsMark(r))
}

func dropAccent(r rune) rune {
	if r >= 0x300 && r <= 0x36f {
		return -1
	}
	return r
}

func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func appendPairs(words []string, run []rune) []string {
	for start, end := 0, 0; start < len(run); start = end {
		for end = start + 1; end < len(run) && unspaced(run[end]) == unspaced(run[start]); end++ {
		}
		if !unspaced(run[start]) || end-start == 1 {
			words = append(words, string(run[start:min(end, start+longestWord)]))
			continue
		}
		for i := start; i+2 <= end; i++ {
			words = append(words, string(run[i:i+2]))
		}
	}
	return words
}

// Prose is the readable content of a stored JSON value: its strings, keys and numbers, decoded,
// with no placeholder.
func Prose(value []byte) string {
	var kept []byte
	copied := 0
	for _, bounds := range seal.Placeholders(value) {
		kept, copied = append(append(kept, value[copied:bounds[0]]...), ' '), bounds[1]
	}
	if copied > 0 {
		value = append(kept, value[copied:]...)
	}
	var prose strings.Builder
	flatten(&prose, gjson.ParseBytes(value))
	return prose.String()
}

func flatten(prose *strings.Builder, value gjson.Result) {
	if value.Type != gjson.JSON {
		prose.WriteString(value.String())
		return
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if key.Type == gjson.String {
			prose.WriteString(key.Str + ": ")
		}
		flatten(prose, member)
		prose.WriteByte('\n')
		return true
	})
}
