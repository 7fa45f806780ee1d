package contradiction

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// The ranks of what can stand above a line. Headings have ranks 1 to 6.
const (
	rankEntry    = 0
	rankLabel    = 7 // "Staging:" on a line of its own
	rankIdentity = 8 // "name: Mira"
	rankParent   = 9 // plus its indent: a line with others indented below it
)

// An outline is what stands above the current line, outermost first.
type outline []heading

type heading struct {
	rank int
	text string
	// title marks a document's first line or an entry's key, where a date says when it was written.
	title bool
	words []prose.Word
	read  bool
}

// close drops the headings of this rank and below.
func (o *outline) close(rank int) {
	for len(*o) > 0 && (*o)[len(*o)-1].rank >= rank {
		*o = (*o)[:len(*o)-1]
	}
}

func (o *outline) open(h heading) {
	const deepest, longest = 24, 160
	if o.close(h.rank); len(*o) < deepest {
		h.text = h.text[:min(len(h.text), longest)]
		*o = append(*o, h)
	}
}

// subject hashes what the outline says beyond the key itself. It is 0 if that is nothing.
func (o outline) subject(key []prose.Word) (sum uint64) {
	for i := range o {
		h := &o[i]
		if !h.read {
			h.words, h.read = h.subjectWords(), true
		}
		var own uint64
		named := !h.title
		for j, w := range h.words {
			if !slices.ContainsFunc(key, w.Same) {
				own += hashWords(h.words[j : j+1])
				named = named || !w.Literal()
			}
		}
		if named {
			sum += own
		}
	}
	return sum
}

func (h *heading) subjectWords() []prose.Word {
	text := h.text
	if h.rank == rankEntry {
		text = strings.NewReplacer("-", " ", "_", " ", "/", " ").Replace(text)
	}
	return slices.DeleteFunc(prose.Words(text), func(w prose.Word) bool {
		return h.rank != rankIdentity && topics()[w.Text] || h.rank == rankEntry && len(w.Text) == 1 && !w.Literal()
	})
}
