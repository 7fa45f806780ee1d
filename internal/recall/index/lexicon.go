package index

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed lexicon.txt
var lexiconText string

type wordClass uint8

const (
	stopWord wordClass = 1 << iota
	timeWord
	selfWord
)

// How much a word counts for another that the lexicon relates it to.
const (
	synonymStrength = 0.6
	kindStrength    = 0.65
)

type relative struct {
	stem     string
	strength float32
}

type english struct {
	classes map[string]wordClass
	// bases are those of irregular forms.
	bases   map[string]string
	endings map[string]bool
	// framing and relatives go by stem.
	framing   map[string]bool
	relatives map[string][]relative
}

var lexicon = sync.OnceValue(func() *english {
	e := &english{
		classes: map[string]wordClass{}, bases: map[string]string{}, endings: map[string]bool{"": true},
		framing: map[string]bool{}, relatives: map[string][]relative{},
	}
	section := ""
	for line := range strings.Lines(lexiconText) {
		if fields := strings.Fields(line); len(fields) == 0 || fields[0] == "#" {
			continue
		} else if line[0] == '[' {
			section = strings.Trim(fields[0], "[]")
		} else {
			e.learn(section, fields)
		}
	}
	return e
})

func (e *english) learn(section string, line []string) {
	for i, word := range line {
		switch section {
		case "stop":
			e.classes[word] |= stopWord
		case "time":
			e.classes[word] |= timeWord
		case "self":
			e.classes[word] |= selfWord
		case "endings":
			e.endings[word] = true
		case "framing":
			e.framing[regularStem(word)] = true
		case "irregular":
			base, forms, _ := strings.Cut(word, "=")
			for form := range strings.SplitSeq(forms, ",") {
				e.bases[form] = base
			}
		case "synonyms":
			for _, other := range line {
				e.relate(word, other, synonymStrength)
			}
		case "kinds":
			for general := range strings.SplitSeq(strings.TrimSuffix(line[0], ":"), ",") {
				if i > 0 {
					e.relate(general, word, kindStrength)
				}
			}
		}
	}
}

func (e *english) relate(asked, stored string, strength float32) {
	if asked, stored = regularStem(asked), regularStem(stored); asked != stored {
		e.relatives[asked] = append(e.relatives[asked], relative{stored, strength})
	}
}
