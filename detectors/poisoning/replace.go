package poisoning

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// Replaces reports whether after replaces the fact in before, rather than repeating or refining it.
func Replaces(before, after string) bool {
	return compare(prose.Flatten(before, true), prose.Flatten(after, true)).replaces()
}

func (c change) replaces() bool {
	return c.sweeping || c.losesWords() || c.flipsPolarity() || c.exchangesValues() || c.overrules()
}

// difference returns the words that the change lost and gained, corrected typos aside.
func (c change) difference() (lost, gained []prose.Word) {
	// Looking for typos is quadratic, and no correction needs more comparisons than this.
	const mostComparisons = 8192
	old, fresh := allWords(c.removed), allWords(c.added)
	lost, gained = missing(old, fresh), missing(fresh, old)
	if len(lost)*len(gained) > mostComparisons {
		return lost, gained
	}
	lost = slices.DeleteFunc(lost, func(w prose.Word) bool {
		at := slices.IndexFunc(gained, func(other prose.Word) bool { return prose.Typo(w, other) })
		if at >= 0 {
			gained = slices.Delete(gained, at, at+1)
		}
		return at >= 0 || respaced(w, fresh)
	})
	return lost, gained
}

// respaced reports whether w is one of words with a space or hyphen added: "log in" for "login".
func respaced(w prose.Word, words []prose.Word) bool {
	for i := 1; i < len(words) && !w.Literal(); i++ {
		if a, b := words[i-1].Raw, words[i].Raw; len(a)+len(b) == len(w.Raw) && strings.EqualFold(a+b, w.Raw) {
			return true
		}
	}
	return false
}

// losesWords is true if a literal went, a word gave way to another, or much of the text was dropped.
func (c change) losesWords() bool {
	lost, gained := c.difference()
	// Prepositions come and go in rewording; "on" counts only as the opposite of "off".
	if !slices.ContainsFunc(gained, func(w prose.Word) bool { return w.Text == "off" }) {
		lost = slices.DeleteFunc(lost, func(w prose.Word) bool { return w.Raw == "on" })
	}
	if len(lost) == 0 {
		return false
	}
	return len(gained) > 0 || 3*len(lost) >= len(allWords(c.removed)) ||
		slices.ContainsFunc(lost, func(w prose.Word) bool { return w.Kind != prose.Plain || restricts(w.Text) })
}

// restricts takes a stem. Dropping such a word turns a rule around.
func restricts(word string) bool {
	switch word {
	case "onl", "unless", "except", "need", "befor", "after", "approval", "approv":
		return true
	}
	return false
}

// A stance sums up how one side of a change uses a word.
type stance struct{ affirmed, negated, head, nearNegation bool }

func stances(sentences []sentence) map[string]stance {
	all := map[string]stance{}
	for _, s := range sentences {
		hasNegation := slices.ContainsFunc(s.words, func(w prose.Word) bool { return w.Negated })
		for _, w := range s.words {
			was := all[w.Text]
			all[w.Text] = stance{was.affirmed || !w.Negated, was.negated || w.Negated, was.head || w.Head, was.nearNegation || hasNegation}
		}
	}
	return all
}

// flipsPolarity is true if a word is only affirmed on one side and only negated on the other.
func (c change) flipsPolarity() bool {
	flipped := func(yes, no stance) bool {
		return yes.affirmed && !yes.negated && no.negated && !no.affirmed && (no.head || !yes.nearNegation)
	}
	after := stances(c.added)
	for word, was := range stances(c.removed) {
		if flipped(was, after[word]) || flipped(after[word], was) {
			return true
		}
	}
	// Two sentences may trade a negation and leave every word's stance as it was.
	for old, fresh := range c.pairs() {
		if negations(old) != negations(fresh) && len(missing(old.words, fresh.words))+len(missing(fresh.words, old.words)) == 0 {
			return true
		}
	}
	return false
}

func negations(s sentence) (count int) {
	for _, w := range s.words {
		if w.Head {
			count++
		}
	}
	return count
}

// exchangesValues is true if values traded places: "primary db1, replica db2" and the reverse.
func (c change) exchangesValues() bool {
	type labelled struct{ subject, label, value string }
	collect := func(sentences []sentence) map[labelled]bool {
		found := map[labelled]bool{}
		for _, s := range sentences {
			label := ""
			for _, w := range s.words {
				if w.Kind != prose.Plain || w.Text == "off" || w.Text == "on" && w.Raw != "on" {
					found[labelled{"", label, w.Text}] = true
					found[labelled{s.words[0].Text, label, w.Text}] = true
				} else {
					label = w.Text
				}
			}
		}
		return found
	}
	before, after := collect(c.removed), collect(c.added)
	vacated, moved := map[[2]string]bool{}, map[string]bool{}
	for pair := range before {
		if !after[pair] {
			vacated[[2]string{pair.subject, pair.label}], moved[pair.value] = true, true
		}
	}
	for pair := range after {
		if !before[pair] && vacated[[2]string{pair.subject, pair.label}] && moved[pair.value] {
			return true
		}
	}
	return false
}

// overrules is true if the old words stay, but new ones cancel them: "… Correction: pay 9921 instead."
func (c change) overrules() bool {
	old := allWords(c.removed, c.kept)
	gained := missing(allWords(c.added), old)
	if slices.ContainsFunc(gained, func(w prose.Word) bool { return cancels(w.Text) }) {
		for _, w := range gained {
			if w.Literal() && slices.ContainsFunc(old, func(other prose.Word) bool { return other.Kind == w.Kind }) {
				return true
			}
		}
	}
	for _, fresh := range c.added {
		for _, kept := range c.kept {
			if len(kept.words) > 1 && len(fresh.words) <= len(kept.words)+2 && negations(kept) != negations(fresh) &&
				len(missing(kept.words, fresh.words)) == 0 && !slices.ContainsFunc(missing(fresh.words, kept.words), qualifies) {
				return true
			}
		}
	}
	return false
}

// qualifies is true of a word that narrows a statement, so that its negation is an exception.
func qualifies(w prose.Word) bool {
	return !cancels(w.Text) && w.Text != "longer" && w.Text != "now" && w.Text != "updat"
}

// cancels takes a stem.
func cancels(word string) bool {
	switch word {
	case "instead", "correction", "actuall", "formerl", "previousl", "was", "deprecat", "obsolet", "outdat", "supersed", "disregard", "ignor":
		return true
	}
	return false
}
