package literal

import (
	"maps"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

func TestAllAgreesWithPlainSearch(t *testing.T) {
	g := fake.New(1)
	for range 500 {
		words := strings.Fields(g.Matching(`([aqZ_@]{3,5} ){8}`))
		text := g.Matching("[aAqQzZ_@`]{0,200}")
		want, got := map[[2]int]bool{}, map[[2]int]bool{}
		for index, word := range words {
			for at := range len(text) - len(word) + 1 {
				if strings.EqualFold(text[at:at+len(word)], word) {
					want[[2]int{at, index}] = true
				}
			}
		}
		for at, index := range New(words...).All(text) {
			got[[2]int{at, index}] = true
		}
		if !maps.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", words, text, got, want)
		}
	}
}
