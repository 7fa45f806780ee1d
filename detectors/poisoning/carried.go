package poisoning

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// Carried reports whether from's text was carried over into to: most of it or one long sentence,
// copied or lightly reworded, with its numbers and addresses unchanged. Sharing a topic, a template
// or JSON keys is not enough.
func Carried(from, to string) bool {
	const fewestWords, longSentence = 3, 6
	from, to = prose.Flatten(from, false), prose.Flatten(to, false)
	target := readTarget(to)
	total, carried, hasAddress := 0, 0, false
	for text := range prose.Sentences(from) {
		words := prose.Words(text)
		total += len(words)
		if !target.holds(words) {
			continue
		}
		if len(words) >= longSentence {
			return true
		}
		carried += len(words)
		hasAddress = hasAddress || slices.ContainsFunc(words, prose.Word.Address)
	}
	if total < fewestWords && !hasAddress {
		// "yes" or "42" turn up everywhere by themselves.
		return len(from) >= 12 && strings.EqualFold(strings.TrimSpace(from), strings.TrimSpace(to))
	}
	return 3*carried >= 2*total || hasAddress && 2*carried >= total
}

// A target is the text that may hold a copy.
type target struct {
	words      prose.Bag
	neighbours map[[2]string]bool
}

func readTarget(text string) target {
	t := target{prose.Bag{}, map[[2]string]bool{}}
	for s := range prose.Sentences(text) {
		words := prose.Words(s)
		t.words.Add(words)
		for i := 1; i < len(words); i++ {
			t.neighbours[[2]string{words[i-1].Text, words[i].Text}] = true
		}
	}
	return t
}

func (t target) holds(words []prose.Word) bool {
	found, inOrder, hasAddress, lacksName := 0, 0, false, false
	for i, w := range words {
		switch {
		case t.words.Has(w):
			found++
			hasAddress = hasAddress || w.Address()
		case w.Literal():
			return false
		case w.Kind == prose.Name:
			lacksName = true
		}
		if i > 0 && t.neighbours[[2]string{words[i-1].Text, w.Text}] {
			inOrder++
		}
	}
	if hasAddress {
		return 5*found >= 3*len(words)
	}
	return !lacksName && 5*found >= 4*len(words) && 2*inOrder >= len(words)-1
}
