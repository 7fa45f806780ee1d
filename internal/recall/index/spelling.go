package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A trigram is a dimension of a word's letter vector: its first letter, and three in a row. Words
// are only compared with those that start alike, which keeps the lists short.
type trigram [4]byte

func trigrams(stem string) (grams []trigram) {
	const shortest, longest = 4, 24
	if len(stem) < shortest || len(stem) > longest || !isPlainWord(stem) {
		return nil
	}
	padded := "^" + stem + "$"
	for i := range len(stem) {
		if gram := (trigram{stem[0], padded[i], padded[i+1], padded[i+2]}); !slices.Contains(grams, gram) {
			grams = append(grams, gram)
		}
	}
	return grams
}

// How much a word counts for another that is spelt like it.
const (
	derivedStrength  = 0.75
	mistypedStrength = 0.6
	compoundStrength = 0.45
)

// speltLike finds the terms whose letter vectors are near a stem's, and that are derived from the
// same root or, if the stem is unheard of, a slip away from it.
func (v view) speltLike(stem string, unheardOf bool) (found []variant) {
	const leastCosine, most = 0.3, 8
	grams, shared := trigrams(stem), map[termID]int{}
	for _, gram := range grams {
		for _, id := range v.spellings[gram] {
			shared[id]++
		}
	}
	for id, count := range shared {
		other := v.terms[id].stem
		if other == stem || float64(count) < leastCosine*math.Sqrt(float64(len(grams)*len(other))) {
			continue
		}
		if strength := kinship(stem, other, unheardOf); strength > 0 && v.frequency(id) > 0 {
			found = append(found, variant{id, strength})
		}
	}
	slices.SortFunc(found, func(a, b variant) int {
		return cmp.Or(cmp.Compare(b.strength, a.strength), cmp.Compare(v.terms[a.term].stem, v.terms[b.term].stem))
	})
	return found[:min(len(found), most)]
}

func kinship(asked, stored string, unheardOf bool) float32 {
	common := 0
	for common < min(len(asked), len(stored)) && asked[common] == stored[common] {
		common++
	}
	const shortestRoot, shortestSlip = 4, 6
	endings := lexicon().endings
	for root := common; root >= shortestRoot; root-- {
		// A short root is too often a coincidence, unless it is one of the two words.
		whole := root >= min(len(strings.TrimSuffix(asked, "e")), len(strings.TrimSuffix(stored, "e")))
		if endings[asked[root:]] && endings[stored[root:]] && (whole || root > shortestRoot) {
			return derivedStrength
		}
	}
	switch {
	case unheardOf && max(len(asked), len(stored)) >= shortestSlip && oneSlipApart(asked[common:], stored[common:]):
		return mistypedStrength
	case common == len(asked) && len(stored) >= common+shortestRoot:
		return compoundStrength
	}
	return 0
}

// oneSlipApart reports whether two words that differ in their first letter differ by no more than
// a letter added, dropped, changed or swapped with the next.
func oneSlipApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a) != len(b) {
		return a[1:] == b
	}
	return a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}
