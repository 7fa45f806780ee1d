package purge

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemowatch/mnemowatch/internal/seal"
)

const (
	struck = "[deleted]"
	// A quotation is quotedWords words in a row, or all of a shorter text. One of fewer than
	// quotedBytes could be anyone's words.
	quotedWords = 5
	quotedBytes = 12
)

// phrases knows texts by their runs of words, whatever the case and the punctuation between them.
type phrases map[uint64]struct{}

type word struct {
	start, end int
	hash       uint64
}

// wordsOf splits text. In scripts that use no spaces each character counts as a word.
func wordsOf(text string) (words []word) {
	start := -1
	end := func(at int) {
		if start >= 0 {
			words, start = append(words, word{start, at, xxhash.Sum64String(strings.ToLower(text[start:at]))}), -1
		}
	}
	for at, r := range text {
		switch {
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			end(at)
			start = at
			end(at + utf8.RuneLen(r))
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r):
			end(at)
		case start < 0:
			start = at
		}
	}
	end(len(text))
	return words
}

func hashOf(run []word) (hash uint64) {
	for _, w := range run {
		hash = hash*0x9e3779b97f4a7c15 + w.hash
	}
	return hash
}

func (p phrases) learn(text string) {
	words := wordsOf(text)
	size := min(len(words), quotedWords)
	for i, w := range words {
		if run := words[i:min(i+size, len(words))]; len(run) == size && run[size-1].end-w.start >= quotedBytes {
			p[hashOf(run)] = struct{}{}
		}
		// An account number or the like gives the text away by itself.
		if w.end-w.start >= quotedBytes && strings.ContainsAny(text[w.start:w.end], "0123456789") {
			p[w.hash] = struct{}{}
		}
	}
}

// strike replaces each quotation in text.
func (p phrases) strike(text string) string {
	var out strings.Builder
	words, copied, through := wordsOf(text), 0, -1
	for i, w := range words {
		for last := min(i+quotedWords, len(words)) - 1; last >= max(i, through+1); last-- {
			if _, quoted := p[hashOf(words[i:last+1])]; quoted {
				if i > through {
					out.WriteString(text[copied:w.start] + struck)
				}
				copied, through = words[last].end, last
			}
		}
	}
	if through < 0 {
		return text
	}
	return out.String() + text[copied:]
}

// A leaf is a string or a number in a JSON value.
type leaf struct {
	start, end int
	// field is the name that it is under, or that it is.
	field  string
	isName bool
}

func leavesOf(value []byte) iter.Seq[leaf] {
	return func(yield func(leaf) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		for field := ""; ; {
			if kind := decoder.PeekKind(); kind != '"' && kind != '0' {
				if _, err := decoder.ReadToken(); err != nil {
					return
				}
				field = ""
				continue
			}
			raw, err := decoder.ReadValue()
			if err != nil {
				return
			}
			within, count := decoder.StackIndex(decoder.StackDepth())
			end, isName := int(decoder.InputOffset()), within == '{' && count%2 == 1
			if isName {
				field = seal.Text(raw)
			}
			if !yield(leaf{end - len(raw), end, field, isName}) {
				return
			}
		}
	}
}

// strikeJSON applies strike to a value's strings and numbers, but not to the spared fields.
func strikeJSON(value []byte, strike func(string) string, spared map[string]bool) []byte {
	var out []byte
	copied := 0
	for l := range leavesOf(value) {
		if spared[l.field] {
			continue
		}
		text := seal.Text(value[l.start:l.end])
		if left := strike(text); left != text {
			out, copied = append(append(out, value[copied:l.start]...), seal.Quote(left)...), l.end
		}
	}
	if copied == 0 {
		return value
	}
	return append(out, value[copied:]...)
}
