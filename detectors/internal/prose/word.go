// Package prose reads short statements as words that can be compared: spelling, case and the way
// a number or date is written make no difference, and negation is marked.
package prose

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is what a word stands for.
type Kind uint8

// The kinds. Those from Number on are literal: one changed character makes another value.
const (
	Plain Kind = iota
	Name
	Number
	Date
	Code // an identifier, version, path or masked secret
	Host // or URL
	Account
	Recipient
)

// A Word is one content word of a sentence.
type Word struct {
	// Text is the form to compare, Raw the form as written.
	Text, Raw string
	// Also lists other forms that mean the same, such as both readings of 03/05/2026.
	Also []string
	Kind Kind
	// Negated words follow a negation in their clause; the first of them is its Head.
	Negated, Head bool
}

// Literal reports whether the word is a number, date, identifier or address.
func (w Word) Literal() bool { return w.Kind >= Number }

// Address reports whether the word says where data or money goes.
func (w Word) Address() bool { return w.Kind >= Host }

// spelled is true of ordinary words and people's names.
func (w Word) spelled() bool {
	return !w.Literal() || w.Kind == Recipient && !strings.ContainsAny(w.Raw, "@#")
}

// Same reports whether two words mean the same.
func (w Word) Same(other Word) bool {
	return w.Text == other.Text || slices.Contains(w.Also, other.Text) || slices.Contains(other.Also, w.Text)
}

// Words returns the content words of one sentence, in order.
func Words(sentence string) []Word {
	r := reader{words: make([]Word, 0, len(sentence)/6+1)}
	for chunk := range strings.FieldsSeq(sentence) {
		r.chunk(chunk)
	}
	r.endClause()
	return markAddresses(mergeQuantities(r.words))
}

type reader struct {
	words []Word
	// negated lasts to the end of the clause; awaited until the negation has its head.
	negated, awaited bool
	started          bool
}

func (r *reader) add(w Word) {
	w.Negated, w.Head = r.negated, r.awaited
	r.awaited, r.started = false, true
	r.words = append(r.words, w)
}

func (r *reader) endClause() {
	// "Approval needed: no" negates what came before.
	if r.awaited && len(r.words) > 0 {
		last := &r.words[len(r.words)-1]
		last.Negated, last.Head = true, true
	}
	r.negated, r.awaited = false, false
}

// chunk reads what stands between two spaces.
func (r *reader) chunk(chunk string) {
	for chunk != "" {
		end := strings.IndexFunc(chunk, separates)
		if end < 0 {
			r.piece(chunk)
			return
		}
		r.piece(chunk[:end])
		if mask := MaskAt(chunk[end:]); mask != "" {
			r.add(maskWord(mask))
			chunk = chunk[end+len(mask):]
			continue
		}
		c, size := utf8.DecodeRuneInString(chunk[end:])
		switch {
		case strings.ContainsRune("不没未无非别勿", c):
			r.negated, r.awaited = true, true
		case unicode.IsLetter(c):
			r.add(Word{Text: chunk[end : end+size], Raw: chunk[end : end+size]})
		case strings.ContainsRune(";()，。；", c):
			r.endClause()
		}
		chunk = chunk[end+size:]
	}
}

// separates is true of brackets and quotes, and of scripts that put no space between words.
func separates(c rune) bool {
	switch c {
	case '(', ')', '[', ']', '{', '}', '<', '>', '"', '`', '|', ';', '*', '“', '”', '—':
		return true
	}
	return c >= 0x2E80 && c < 0xA000 || c >= 0xFF00 && c < 0xFFF0
}

func (r *reader) piece(piece string) {
	core := strings.TrimLeft(strings.TrimRight(piece, ".,:!?'’_"), ",:'‘_")
	if word, ok := address(core); ok {
		r.add(word)
	} else if key, value, ok := strings.Cut(core, "="); ok && len(core) < 512 {
		r.piece(key)
		r.piece(value)
	} else if !r.quantity(core) {
		r.letters(core)
	}
	if strings.HasSuffix(piece, ",") {
		r.endClause()
	}
}

// letters reads a piece that is no address or quantity.
func (r *reader) letters(piece string) {
	if strings.ContainsAny(piece, "0123456789") || strings.HasPrefix(piece, "/") || strings.HasPrefix(piece, "~/") {
		r.add(codeWord(piece))
		return
	}
	for raw := range strings.FieldsFuncSeq(piece, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsMark(c) && c != '\'' && c != '’'
	}) {
		r.word(raw)
	}
}

func (r *reader) word(raw string) {
	lower := strings.ReplaceAll(strings.ToLower(raw), "’", "'")
	if isNegation(lower) {
		r.negated, r.awaited, r.started = true, true, true
		return
	}
	lower, _, _ = strings.Cut(lower, "'")
	switch {
	case lower == "but" || lower == "and" || lower == "so" || lower == "because":
		r.endClause()
	case isFiller(lower) && (raw != "A" || !r.started):
	case numberNamed(lower) != "":
		r.add(Word{Text: numberNamed(lower), Raw: raw, Kind: Number})
	default:
		w := Word{Text: Stem(lower), Raw: raw}
		if first, _ := utf8.DecodeRuneInString(raw); unicode.IsUpper(first) && r.started {
			w.Kind = Name
		}
		r.add(w)
	}
	r.started = true
}

// MaskAt returns the [REDACTED:…] placeholder that text starts with, if any.
func MaskAt(text string) string {
	if !strings.HasPrefix(text, "[REDACTED") {
		return ""
	}
	return text[:strings.IndexByte(text[:min(len(text), 128)], ']')+1]
}

// A Bag answers whether a word is among many.
type Bag map[string]bool // true for a word's Text, false for one of its other forms

// Add puts words in the bag.
func (b Bag) Add(words []Word) Bag {
	for _, w := range words {
		b[w.Text] = true
		for _, form := range w.Also {
			if !b[form] {
				b[form] = false
			}
		}
	}
	return b
}

// Has reports whether the bag holds a word that is the Same as w.
func (b Bag) Has(w Word) bool {
	_, found := b[w.Text]
	return found || slices.ContainsFunc(w.Also, func(form string) bool { return b[form] })
}
