// Package ascii classifies bytes for the detectors' inner loops.
package ascii

import "math"

// A Class is a set of bytes.
type Class [256]bool

// Alnum makes the class of letters, digits and the extra bytes.
func Alnum(extra string) *Class {
	class := Of(extra)
	for c := range byte(128) {
		class[c] = class[c] || IsAlnum(c)
	}
	return class
}

// Of makes the class of just these bytes.
func Of(members string) *Class {
	var class Class
	for _, c := range []byte(members) {
		class[c] = true
	}
	return &class
}

// End is where the members that begin at text[from] end.
func (c *Class) End(text string, from int) int {
	for from < len(text) && c[text[from]] {
		from++
	}
	return from
}

// Start is where the members that end just before text[to] begin, going back at most limit bytes.
func (c *Class) Start(text string, to, limit int) int {
	for floor := max(0, to-limit); to > floor && c[text[to-1]]; {
		to--
	}
	return to
}

// All reports whether text holds only members.
func (c *Class) All(text string) bool { return c.End(text, 0) == len(text) }

// NextRun finds the first run of at least least members in text[from:]; start is -1 if there is none.
// It probes backwards from the shortest possible end, so it skips most of ordinary text.
func (c *Class) NextRun(text string, from, least int) (start, end int) {
	for known := from; from+least <= len(text); {
		at := from + least
		for at > known && c[text[at-1]] {
			at--
		}
		if at == known {
			return from, c.End(text, from+least)
		}
		from, known = at, from+least
	}
	return -1, -1
}

// At is text[i], or 0 outside the text.
func At(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// Word is the eight bytes at text[at], the first of them lowest.
func Word(text string, at int) uint64 {
	b := text[at : at+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// IsDigit reports whether c is 0 to 9.
func IsDigit(c byte) bool { return c-'0' < 10 }

// IsLower reports whether c is a to z.
func IsLower(c byte) bool { return c-'a' < 26 }

// IsUpper reports whether c is A to Z.
func IsUpper(c byte) bool { return c-'A' < 26 }

// IsLetter reports whether c is a letter of either case.
func IsLetter(c byte) bool { return IsLower(c | 0x20) }

// IsAlnum reports whether c is a letter or digit.
func IsAlnum(c byte) bool { return IsLetter(c) || IsDigit(c) }

// Has reports whether any byte of text passes the test.
func Has(text string, test func(byte) bool) bool {
	for i := range len(text) {
		if test(text[i]) {
			return true
		}
	}
	return false
}

// Lower folds only ASCII letters, so offsets into the result are offsets into text.
func Lower(text string) string {
	if !Has(text, IsUpper) {
		return text
	}
	folded := []byte(text)
	for i, c := range folded {
		if IsUpper(c) {
			folded[i] |= 0x20
		}
	}
	return string(folded)
}

// Entropy is Shannon's, in bits for each byte.
func Entropy(text string) (bits float64) {
	var counts [256]int32
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
