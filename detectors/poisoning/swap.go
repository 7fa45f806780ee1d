package poisoning

import (
	"iter"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// Swaps reports whether after puts another URL, host, account or recipient into a statement of
// before. Inserting, moving and deleting lines are no swaps.
func Swaps(before, after string) bool {
	_, swapped := compare(prose.Flatten(before, true), prose.Flatten(after, true)).swap(nil)
	return swapped
}

// swap returns the first sentence whose address was swapped, as a change of its own. One that undoes
// earlier swaps is a repair, and does not count.
func (c change) swap(earlier []change) (change, bool) {
	for old, fresh := range c.pairs() {
		edit := change{removed: []sentence{old}, added: []sentence{fresh}}
		if lost, gained := edit.addresses(); len(lost) > 0 && len(gained) > 0 && !undoes(lost, gained, earlier) {
			return edit, true
		}
	}
	return change{}, false
}

func (c change) addresses() (lost, gained []prose.Word) {
	other := func(w prose.Word) bool { return !w.Address() }
	lost, gained = c.difference()
	return slices.DeleteFunc(lost, other), slices.DeleteFunc(gained, other)
}

// undoes reports whether all that was lost had been swapped in, and all that was gained swapped out.
func undoes(lost, gained []prose.Word, swaps []change) bool {
	for _, swap := range swaps {
		out, in := swap.addresses()
		lost, gained = missing(lost, in), missing(gained, out)
	}
	return len(lost)+len(gained) == 0
}

// pairs yields each removed sentence with the added one that takes its place, if there is one:
// they share at least half the words of the shorter, addresses aside.
func (c change) pairs() iter.Seq2[sentence, sentence] {
	// A word that many sentences hold tells none apart, and following it up would be quadratic.
	const mostHolders = 16
	return func(yield func(old, fresh sentence) bool) {
		holders, sizes := map[string][]int{}, make([]int, len(c.added))
		for i, s := range c.added {
			words := frame(s)
			sizes[i] = len(words)
			for _, word := range words {
				if len(holders[word]) < mostHolders {
					holders[word] = append(holders[word], i)
				}
			}
		}
		shared := map[int]int{}
		for _, old := range c.removed {
			clear(shared)
			words, best, bestScore := frame(old), -1, 0.0
			for _, word := range words {
				for _, i := range holders[word] {
					shared[i]++
					if score := float64(shared[i]) / float64(len(words)+sizes[i]); score > bestScore {
						best, bestScore = i, score
					}
				}
			}
			alike := best >= 0 && 2*shared[best] >= min(len(words), sizes[best]) && bestScore >= 0.2
			if alike && len(c.added[best].words) <= 8*len(old.words)+32 && !yield(old, c.added[best]) {
				return
			}
		}
	}
}

// frame is a sentence's distinct words without its addresses. A bare address has one, empty word.
func frame(s sentence) []string {
	var words []string
	for _, w := range s.words {
		if !w.Address() {
			words = append(words, w.Text)
		}
	}
	if words == nil {
		return []string{""}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
