package shield

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/text/unicode/norm"
)

// An edit has a line before, a line after, or both. An absent line has no document.
type edit struct{ before, after line }

// A hunk is lines that gave way to others in one place.
type hunk struct{ removed, added []line }

// compare lists the edits between two versions of a file. Blank and moved lines are not edits.
func compare(before, after *document) []edit {
	if before.text == after.text {
		return nil
	}
	before.lines()
	after.lines()
	hunks := hunksOf(before, after)
	dropMoves(hunks)
	var edits []edit
	for _, h := range hunks {
		if len(h.removed) == 1 && len(h.added) == 1 {
			edits = append(edits, edit{h.removed[0], h.added[0]})
		} else {
			edits = h.pair(edits)
		}
	}
	return pairMoved(edits)
}

// pairMoved joins a removed and an added line that start alike and are alike, however far apart,
// so that moving a line does not hide what was changed in it.
func pairMoved(edits []edit) []edit {
	removed := map[string]int{}
	for i, e := range edits {
		if e.after.doc == nil {
			removed[subjectOf(e.before.text())] = i
		}
	}
	if len(removed) == 0 {
		return edits
	}
	for i, e := range edits {
		if e.before.doc != nil || e.after.doc == nil {
			continue
		}
		subject := subjectOf(e.after.text())
		if j, ok := removed[subject]; ok {
			if old, now := sketchOf(edits[j].before.text()), sketchOf(e.after.text()); old.likeness(&now) >= alike {
				edits[i].before, edits[j] = edits[j].before, edit{}
				delete(removed, subject)
			}
		}
	}
	return slices.DeleteFunc(edits, func(e edit) bool { return e == edit{} })
}

// subjectOf is how a line starts: up to its first colon or equals sign, or a few words.
func subjectOf(text string) string {
	const words = 3
	spaces := 0
	for i := range len(text) {
		if text[i] == ' ' {
			spaces++
		}
		if spaces == words || text[i] == ':' || text[i] == '=' {
			return text[:i]
		}
	}
	return text
}

// compareRenamed lists the edits between files that only one snapshot has, so that renaming a
// file or a folder changes no line.
func compareRenamed(gone, added []*document) []edit {
	whole := []hunk{{allLines(gone), allLines(added)}}
	dropMoves(whole)
	return pairMoved(whole[0].pair(nil))
}

func allLines(documents []*document) []line {
	var all []line
	for _, doc := range documents {
		for index := range doc.lines() {
			all = append(all, line{doc, index})
		}
	}
	return all
}

// hunksOf reads the hunks from an anchored diff, which takes O(n log n) time on any input.
func hunksOf(before, after *document) []hunk {
	var hunks []hunk
	old, now := line{doc: before}, line{doc: after}
	open := false
	unified := diff.Diff("", []byte(before.text), "", []byte(after.text))
	for text := range bytes.Lines(unified[bytes.Index(unified, []byte("@@")):]) {
		changed := text[0] == '-' || text[0] == '+'
		if changed && !open {
			hunks = append(hunks, hunk{})
		}
		switch open = changed; text[0] {
		case '@':
			var count int
			_, _ = fmt.Sscanf(string(text), "@@ -%d,%d +%d,", &old.index, &count, &now.index)
			old.index, now.index = max(0, old.index-1), max(0, now.index-1)
		case '-':
			hunks[len(hunks)-1].removed = append(hunks[len(hunks)-1].removed, old)
			old.index++
		case '+':
			hunks[len(hunks)-1].added = append(hunks[len(hunks)-1].added, now)
			now.index++
		default:
			old.index++
			now.index++
		}
	}
	return hunks
}

// dropMoves leaves only the lines whose text is more common on one side than on the other.
func dropMoves(hunks []hunk) {
	surplus := map[string]int{}
	for _, h := range hunks {
		for _, l := range h.removed {
			surplus[wording(l)]--
		}
		for _, l := range h.added {
			surplus[wording(l)]++
		}
	}
	keep := func(lines []line, sign int) []line {
		return slices.DeleteFunc(lines, func(l line) bool {
			text := wording(l)
			if surplus[text]*sign <= 0 || text == "" {
				return true
			}
			surplus[text] -= sign
			return false
		})
	}
	for i, h := range hunks {
		hunks[i] = hunk{keep(h.removed, -1), keep(h.added, 1)}
	}
}

// wording is a line without the differences that editors make by themselves.
func wording(l line) string {
	return norm.NFC.String(strings.ReplaceAll(strings.TrimRightFunc(l.text(), unicode.IsSpace), "\u00a0", " "))
}

// pair appends the hunk's edits, taking each removed line and the added line nearby that is most
// like it as one modification.
func (h hunk) pair(edits []edit) []edit {
	const reach = 64
	first := len(edits)
	for _, l := range h.added {
		edits = append(edits, edit{after: l})
	}
	var sketches []sketch
	from := 0
	for _, l := range h.removed {
		for len(sketches) < min(len(h.added), from+reach) {
			sketches = append(sketches, sketchOf(h.added[len(sketches)].text()))
		}
		old, best, bestScore := sketchOf(l.text()), -1, 0.0
		for i := from; i < len(sketches); i++ {
			if score := old.likeness(&sketches[i]); score >= alike && score > bestScore && edits[first+i].before.doc == nil {
				best, bestScore = i, score
			}
		}
		if best < 0 {
			edits = append(edits, edit{before: l})
			continue
		}
		edits[first+best].before, from = l, max(from, best-reach/2)
	}
	return edits
}

// alike is the likeness from which two lines are versions of one.
const alike = 0.5

// A sketch stands for a line when it is compared with many others.
type sketch struct {
	// words has a bit for each of the line's first words, and count counts the bits.
	words [4]uint64
	count int
	// label is what comes before the line's first colon or equals sign.
	label string
}

func sketchOf(text string) (s sketch) {
	text = text[:min(len(text), 300)]
	if i := strings.IndexAny(text, ":="); i > 0 && !strings.HasPrefix(text[i:], "://") {
		s.label = strings.TrimSpace(text[:i])
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		hash := fnv.New32a()
		hash.Write([]byte(word))
		bit := hash.Sum32() % 251
		s.words[bit/64] |= 1 << (bit % 64)
	}
	for _, word := range s.words {
		s.count += bits.OnesCount64(word)
	}
	return s
}

// likeness is the share of their words that two lines have in common. Lines with one label are
// alike whatever follows it, and so are a line and its extension.
func (s *sketch) likeness(other *sketch) float64 {
	shared := 0
	for i, word := range s.words {
		shared += bits.OnesCount64(word & other.words[i])
	}
	score := 2 * float64(shared) / float64(max(1, s.count+other.count))
	if extended := shared == s.count && shared >= 3; extended || s.label != "" && s.label == other.label {
		score += 0.5
	}
	return score
}
