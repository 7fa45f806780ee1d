package index

import (
	"cmp"
	"slices"
	"sync"
)

// mostPostings is how many of a term's records are looked at, newest first. It bounds a search
// however large the index: a word that is commoner still counts for the records that others find.
const mostPostings = 50_000

// A tally adds up rough scores by slot. It is all zeros between uses.
type tally struct {
	scores  []float32
	touched []slot
}

var tallies = sync.Pool{New: func() any { return &tally{} }}

// candidates returns the records with the best rough scores.
func (s *search) candidates(count int) []slot {
	t := tallies.Get().(*tally)
	defer tallies.Put(t)
	if len(t.scores) < len(s.records) {
		t.scores = make([]float32, len(s.records)+len(s.records)/4)
	}
	for _, c := range s.concepts {
		for _, v := range c.variants {
			postings, gain := s.terms[v.term].postings, c.weight*v.strength*v.strength
			for _, at := range postings[max(0, len(postings)-int(mostPostings*v.strength*v.strength)):] {
				if t.scores[at] == 0 {
					t.touched = append(t.touched, at)
				}
				t.scores[at] += gain
			}
		}
	}
	type rough struct {
		score float32
		id    int64
		slot  slot
	}
	var best []rough
	var bar rough
	order := func(a, b rough) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) }
	trim := func() {
		if slices.SortFunc(best, order); len(best) >= count {
			best, bar = best[:count], best[count-1]
		}
	}
	// Newest first, as they win ties.
	for _, at := range slices.Backward(t.touched) {
		score := t.scores[at]
		if t.scores[at] = 0; score < bar.score {
			continue
		}
		if next := (rough{score, s.records[at].id, at}); order(next, bar) < 0 && s.eligible(at) {
			if best = append(best, next); len(best) == 2*count {
				trim()
			}
		}
	}
	t.touched = t.touched[:0]
	trim()
	slots := make([]slot, len(best))
	for i, one := range best {
		slots[i] = one.slot
	}
	return slots
}
