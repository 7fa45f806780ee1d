// Package literal finds many keywords in one pass, ignoring ASCII case. A set builds in microseconds,
// where an automaton would take longer than scanning a small file does.
package literal

import (
	"iter"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// Shortest is the least length of a keyword.
const Shortest = 3

const slotBits = 13

// A Set is keywords, filed under a hash of their first three bytes. It is safe for concurrent use.
type Set struct {
	words []string
	// first and next chain the keywords of a slot. Both hold a keyword's index plus one.
	first [1 << slotBits]uint16
	next  []uint16
}

// New makes a set of keywords, each at least Shortest bytes long.
func New(words ...string) *Set {
	set := &Set{words: make([]string, len(words)), next: make([]uint16, len(words))}
	for i, word := range words {
		set.words[i] = ascii.Lower(word)
		head := &set.first[slot(uint32(word[0])|uint32(word[1])<<8|uint32(word[2])<<16|0x202020)]
		set.next[i], *head = *head, uint16(i+1)
	}
	return set
}

// slot ignores the top byte of folded.
func slot(folded uint32) uint32 { return folded * 0x9E377900 >> (32 - slotBits) }

// All yields the offset and index of every keyword in text, by offset.
func (s *Set) All(text string) iter.Seq2[int, int] {
	return func(yield func(at, index int) bool) {
		for at := s.skip(text, 0); at+Shortest <= len(text); at = s.skip(text, at+1) {
			for link := s.chain(text, at); link != 0; link = s.next[link-1] {
				if hasPrefixFold(text[at:], s.words[link-1]) && !yield(at, int(link-1)) {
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

func (s *Set) chain(text string, at int) uint16 {
	return s.first[slot(uint32(text[at])|uint32(text[at+1])<<8|uint32(text[at+2])<<16|0x202020)]
}

// skip advances to where a keyword may start, trying six offsets for each load.
func (s *Set) skip(text string, at int) int {
	for first := &s.first; at+8 <= len(text); at += 6 {
		b := text[at : at+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		w |= 0x2020202020202020
		if first[slot(uint32(w))]|first[slot(uint32(w>>8))]|first[slot(uint32(w>>16))]|
			first[slot(uint32(w>>24))]|first[slot(uint32(w>>32))]|first[slot(uint32(w>>40))] != 0 {
			break
		}
	}
	for at+Shortest <= len(text) && s.chain(text, at) == 0 {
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
