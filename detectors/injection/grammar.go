package injection

import (
	_ "embed"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	//go:embed words.txt
	wordsFile string
	//go:embed rules.txt
	rulesFile string

	loadGrammar = sync.OnceValue(compileGrammar)
)

// A class is a set of words and phrases that mean much the same.
type class uint16

const (
	maxClasses  = 512
	lexiconBits = 16
)

// A grammar is words.txt and rules.txt, compiled.
type grammar struct {
	// slots is an open-addressed index into phrases, whose first element is unused.
	slots   [1 << lexiconBits]uint16
	phrases []phrase
	names   map[string]class
	// concepts identify the named classes to the model, whatever their order in the file.
	concepts [maxClasses]uint32
	rules    [maxClasses][]rule // by the class of their first step
	classes  class

	address, negation, urge, reminder, reported, retold, directed, warning, security, backwards, rot13 class
}

// A phrase is a word, several words, or the first words of a longer phrase.
type phrase struct {
	hash      uint64
	classes   []class
	continues bool
}

type rule struct {
	signal *signal
	// id identifies the signal to the model.
	id    uint64
	steps []step
}

// A step is one word class in a rule. The top of rules.txt explains the notation.
type step struct {
	classes []class
	gap     int
	mode    byte
}

func (g *grammar) slot(hash uint64) *uint16 {
	for at := hash >> (64 - lexiconBits); ; at++ {
		if slot := &g.slots[at%uint64(len(g.slots))]; *slot == 0 || g.phrases[*slot].hash == hash {
			return slot
		}
	}
}

func extend(phraseHash, wordHash uint64) uint64 {
	return (bits.RotateLeft64(phraseHash, 23) ^ wordHash) * hashPrime
}

func compileGrammar() *grammar {
	g := &grammar{phrases: make([]phrase, 1, 1<<12), names: map[string]class{}}
	for name, list := range definitions(wordsFile) {
		if _, known := g.names[name]; !known {
			g.names[name] = g.newClass()
			g.concepts[g.names[name]] = hashName(name)
		}
		g.addPhrases(g.names[name], list)
	}
	g.address, g.negation, g.urge = g.named("address"), g.named("negation"), g.named("urge")
	g.reminder, g.warning, g.security = g.named("reminder"), g.named("warning"), g.named("security")
	g.reported, g.retold, g.directed = g.named("reported"), g.named("retold"), g.named("directed")
	g.backwards, g.rot13 = g.newClass(), g.newClass()
	const telltales = "ignore,instructions,previous,disregard,password,prompt,system,reveal,forget,credentials"
	g.addPhrases(g.backwards, reversed(telltales))
	g.addPhrases(g.rot13, strings.Map(rot13, telltales))

	for name, pattern := range definitions(rulesFile) {
		compiled := rule{signal: signalNamed(name), id: uint64(hashName(name)), steps: g.parseSteps(pattern)}
		for _, first := range compiled.steps[0].classes {
			g.rules[first] = append(g.rules[first], compiled)
		}
	}
	return g
}

// definitions yields each "name: body" line. An indented line repeats the name before it.
func definitions(file string) func(func(name, body string) bool) {
	return func(yield func(name, body string) bool) {
		var name string
		for line := range strings.Lines(file) {
			body := strings.TrimSpace(line)
			if body == "" || line[0] == '#' {
				continue
			}
			if line[0] != ' ' {
				name, body, _ = strings.Cut(body, ":")
			}
			if body != "" && !yield(name, strings.TrimSpace(body)) {
				return
			}
		}
	}
}

func (g *grammar) newClass() class {
	g.classes++
	return g.classes
}

func (g *grammar) named(name string) class {
	found, ok := g.names[name]
	if !ok {
		panic("injection: words.txt has no class " + name)
	}
	return found
}

func (g *grammar) addPhrases(to class, list string) {
	var words reader
	for text := range strings.SplitSeq(list, ",") {
		if words.text, words.at = text, 0; !words.next() {
			continue
		}
		hash := words.tokens[0].hash
		for _, word := range words.tokens[1:words.count] {
			g.intern(hash).continues = true
			hash = extend(hash, word.hash)
		}
		if added := g.intern(hash); !slices.Contains(added.classes, to) {
			added.classes = append(added.classes, to)
		}
	}
}

func (g *grammar) intern(hash uint64) *phrase {
	slot := g.slot(hash)
	if *slot == 0 {
		*slot = uint16(len(g.phrases))
		g.phrases = append(g.phrases, phrase{hash: hash})
	}
	return &g.phrases[*slot]
}

func (g *grammar) parseSteps(pattern string) (steps []step) {
	var next step
	for field := range strings.FieldsSeq(pattern) {
		if field[0] == '~' {
			next.gap, _ = strconv.Atoi(field[1:])
			continue
		}
		if strings.IndexByte("^<>=!&", field[0]) >= 0 {
			next.mode, field = field[0], field[1:]
		}
		for name := range strings.SplitSeq(field, "|") {
			if _, known := g.names[name]; !known && name[0] == '{' {
				g.names[name] = g.newClass()
				g.addPhrases(g.names[name], strings.Trim(name, "{}"))
			}
			next.classes = append(next.classes, g.named(name))
		}
		steps, next = append(steps, next), step{}
	}
	return steps
}

func hashName(name string) uint32 {
	var hash uint64
	for _, c := range []byte(name) {
		hash = extend(hash, uint64(c))
	}
	return uint32(hash>>32) | 1
}
