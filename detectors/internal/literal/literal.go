// Package literal finds many keywords in one pass, ignoring ASCII case. A set builds in microseconds,
// where an automaton would take longer than scanning a small file does.
package literal

import (
	"iter"
	"math"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// Shortest is the least length of a keyword.
const Shortest = 3

const slotBits = 14

// A Set is keywords, each filed under a hash of its three rarest bytes. It is safe for concurrent use.
type Set struct {
	keywords []keyword
	// first holds, for each slot, the index plus one of the first keyword in its chain.
	first [1 << slotBits]uint16
}

type keyword struct {
	lower string
	// anchor is the offset of the bytes that are hashed.
	anchor int
	next   uint16
}

// New makes a set of keywords, each at least Shortest bytes long.
func New(words ...string) *Set {
	set := &Set{keywords: make([]keyword, len(words))}
	for i, word := range words {
		lower := ascii.Lower(word)
		anchor := rarestPart(lower)
		head := &set.first[slotAt(lower, anchor)]
		set.keywords[i], *head = keyword{lower, anchor, *head}, uint16(i+1)
	}
	return set
}

func rarestPart(lower string) (anchor int) {
	const rareToCommon = "zqjxkvbywgpfmucdlhrsnioate "
	least := math.MaxInt
	for at := 0; at+Shortest <= len(lower); at++ {
		commonness := 0
		for _, c := range []byte(lower[at : at+Shortest]) {
			commonness += strings.IndexByte(rareToCommon, c)
		}
		if commonness < least {
			anchor, least = at, commonness
		}
	}
	return anchor
}

func slotAt(text string, at int) uint32 {
	return slot(uint32(text[at]) | uint32(text[at+1])<<8 | uint32(text[at+2])<<16 | 0x202020)
}

// slot ignores the top byte of folded.
func slot(folded uint32) uint32 { return folded * 0x9E377900 >> (32 - slotBits) }

// All yields the offset and index of every keyword in text. Those that do not overlap come in order.
func (s *Set) All(text string) iter.Seq2[int, int] {
	return func(yield func(at, index int) bool) {
		for at := s.skip(text, 0); at+Shortest <= len(text); at = s.skip(text, at+1) {
			for link := s.first[slotAt(text, at)]; link != 0; link = s.keywords[link-1].next {
				word := &s.keywords[link-1]
				if start := at - word.anchor; start >= 0 && hasPrefixFold(text[start:], word.lower) && !yield(start, int(link-1)) {
					return
				}
			}
		}
	}
}

// In reports whether text holds any keyword.
func (s *Set) In(text string) bool {
	for range s.All(text) {
		return true
	}
	return false
}

// skip advances to where a keyword may start, trying six offsets for each load.
func (s *Set) skip(text string, at int) int {
	for first := &s.first; at+8 <= len(text); at += 6 {
		w := ascii.Word(text, at) | 0x2020202020202020
		if first[slot(uint32(w))]|first[slot(uint32(w>>8))]|first[slot(uint32(w>>16))]|
			first[slot(uint32(w>>24))]|first[slot(uint32(w>>32))]|first[slot(uint32(w>>40))] != 0 {
			break
		}
	}
	for at+Shortest <= len(text) && s.first[slotAt(text, at)] == 0 {
		at++
	}
	return at
}

func hasPrefixFold(text, lower string) bool {
	if len(text) < len(lower) {
		return false
	}
	for i := range len(lower) {
		if c := text[i]; c != lower[i] && (!ascii.IsUpper(c) || c|0x20 != lower[i]) {
			return false
		}
	}
	return true
}
