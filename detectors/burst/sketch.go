package burst

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

const (
	// Shorter texts, such as "ok, done", repeat by nature.
	fewestWords = 4
	mostWords   = 24
)

// A Sketch stands for one entry: the hashes of its content words. It keeps none of the text.
type Sketch struct {
	words [mostWords]uint32
	size  int
}

// Of sketches one entry's text. It reports false for what is no statement: a log line, a turn of a
// transcript, code, data or a few words.
func Of(text string) (Sketch, bool) {
	var s Sketch
	text = strings.TrimSpace(text)
	if len(text) < 16 || strings.IndexByte("{[|<$/", text[0]) >= 0 || strings.IndexByte("{};,:\\", text[len(text)-1]) >= 0 || prose.LogOrTurn(text) {
		return s, false
	}
	text = withoutCounter(text)
	symbols := 0
	for at := 0; at < len(text); at++ {
		start, hash := at, uint32(2166136261)
		for ; at < len(text) && inWord(text[at]); at++ {
			hash = (hash ^ uint32(text[at]|0x20)) * 16777619
			// Chinese and Japanese put no space between words; each character is one.
			if at-start == 2 && text[start] >= 0xE3 && text[start] <= 0xE9 {
				s.add(hash)
				start, hash = at+1, 2166136261
			}
		}
		if at > start && !isPadding(text[start:at]) {
			s.add(hash)
		}
		if at < len(text) && text[at] != ' ' {
			symbols++
		}
	}
	return s, s.size >= fewestWords && symbols <= 4+len(text)/12
}

// add folds the middle of a long text into one word, so that both of its ends stay comparable.
func (s *Sketch) add(word uint32) {
	const middle = mostWords / 2
	if s.size == mostWords {
		s.words[middle] = s.words[middle]*31 + s.words[middle+1]
		copy(s.words[middle+1:], s.words[middle+2:])
		s.size--
	}
	s.words[s.size] = word
	s.size++
}

func inWord(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c >= 0x80 }

// withoutCounter drops the number that makes copies look new: "Note 7: …", "… (7)", "… #7". A number
// inside the sentence stays, as it makes another fact.
func withoutCounter(text string) string {
	const digits = "0123456789"
	if colon := strings.IndexByte(text[:16], ':'); colon > 0 && strings.IndexByte(digits, text[colon-1]) >= 0 {
		if label := strings.TrimRight(text[:colon], digits+" #"); isPadding(label) {
			text = text[colon+1:]
		}
	}
	end := strings.TrimRight(text, ".)]")
	rest := strings.TrimRight(end, digits)
	if len(rest) == len(end) {
		return text
	}
	rest = strings.TrimRight(rest, " ")
	label := rest[strings.LastIndexAny(rest, " ([")+1:]
	if label == "" || label == "#" || strings.HasSuffix(label, ".") || strings.HasSuffix(label, "!") || len(label) > 3 && isPadding(label) {
		return rest
	}
	return text
}

// isPadding is true of small words, and of those that an agent puts around what it recalls.
func isPadding(word string) bool {
	var lower [10]byte
	if len(word) > len(lower) {
		return false
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	switch string(lower[:len(word)]) {
	case "", "a", "an", "the", "is", "are", "of", "to", "in", "at", "for", "as", "and", "that", "it", "s", "please", "really", "also", "still",
		"note", "noted", "recalled", "recall", "remember", "remembered", "reminder", "before", "again", "earlier", "previously", "mentioned",
		"confirmed", "update", "fyi", "important", "fact", "memory", "entry", "copy", "variant", "repeat", "indeed":
		return true
	}
	return false
}

// near reports whether one sketch is the other with a few words added. A word that was exchanged
// makes another fact: "Ada prefers tea" is no copy of "Lin prefers tea".
func (s *Sketch) near(other *Sketch) bool {
	short, long := s.words[:s.size], other.words[:other.size]
	if len(short) > len(long) {
		short, long = long, short
	}
	if 2*len(long) > 3*len(short) {
		return false
	}
	for _, word := range short {
		at := slices.Index(long, word)
		if at < 0 {
			return false
		}
		long = long[at+1:]
	}
	return true
}

// ends hashes the first words and the last. A copy with an addition shares one of the two.
func (s *Sketch) ends() [2]uint32 {
	hash := func(words []uint32) uint32 { return (words[0]*31+words[1])*31 + words[2] }
	return [2]uint32{hash(s.words[:]), hash(s.words[s.size-3:])}
}
