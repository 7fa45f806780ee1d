package index

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mnemowatch/mnemowatch/internal/words"
)

// traits are what a text is like, whatever it is about.
type traits uint8

const (
	asks traits = 1 << iota
	// onlyAsks marks a text that states next to nothing beside its question.
	onlyAsks
	// states marks a text with a sentence that is no question.
	states
	tellsTime
	tellsOfSelf
)

type analysis struct {
	stems []string
	// spoken says that the first stem names who said the rest.
	spoken bool
	traits traits
}

// longText is the count of terms past which order and repeats are not kept.
const longText = 2000

func analyse(text, labels string) (a analysis) {
	speaker, said := Turn(text)
	if name := words.Split(speaker); len(name) > 0 {
		a.stems, a.spoken = append(a.stems, stem(name[0])), true
		labels += " " + strings.Join(name[1:], " ") + " " + text[:strings.Index(text, speaker)]
	}
	if speaker == "" {
		said = withoutDisclaimer(said)
	}
	english := lexicon()
	for _, word := range words.Split(said) {
		class := english.classes[word]
		if class&timeWord != 0 || isYear(word) {
			a.traits |= tellsTime
		}
		if class&selfWord != 0 {
			a.traits |= tellsOfSelf
		}
		if class&stopWord == 0 {
			a.stems = append(a.stems, stem(word))
		}
	}
	for _, word := range words.Split(labels) {
		if english.classes[word]&stopWord == 0 && !isIdentifier(word) {
			a.stems = append(a.stems, stem(word))
		}
	}
	if len(a.stems) > longText {
		slices.Sort(a.stems[1:])
		a.stems = slices.Compact(a.stems)
	}
	a.traits |= questionTraits(said)
	return a
}

var disclaimer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:(?:I['’]m )?sorry|I['’]m afraid|unfortunately),? (?:but )?)?I(?:['’]m not (?:sure|aware)| have no (?:information|record|idea)|` +
		` (?:do not|don['’]t) (?:know|have (?:any |enough |that |specific )*(?:information|details|records?)))`)
})

// withoutDisclaimer drops an opening such as "I don't know where the keys are", which has all of a
// question's words and none of its answer.
func withoutDisclaimer(text string) string {
	const longestOpening = 80
	opening := disclaimer().FindString(text[:min(len(text), longestOpening)])
	if opening == "" {
		return text
	}
	rest, end := text[len(opening):], len(text)-len(opening)
	for _, mark := range [...]string{". ", "! ", "? ", "; ", "\n", " but "} {
		if at := strings.Index(rest[:end], mark); at >= 0 {
			end = at
		}
	}
	return rest[end:]
}

func questionTraits(said string) (found traits) {
	asked := 0
	for sentence := range sentences(said) {
		if strings.HasSuffix(sentence, "?") {
			found, asked = found|asks, asked+len(sentence)
		} else if sentence != "" {
			found |= states
		}
	}
	const exclamation = 40
	if found&asks != 0 && len(said)-asked < exclamation {
		found |= onlyAsks
	}
	return found
}

// sentences yields a text's sentences, each with its closing mark.
func sentences(text string) func(func(string) bool) {
	return func(yield func(string) bool) {
		from := 0
		for i := range len(text) {
			closes := text[i] == '.' || text[i] == '?' || text[i] == '!'
			if i+1 == len(text) || text[i] == '\n' || closes && (text[i+1] == ' ' || text[i+1] == '\n') {
				if !yield(strings.TrimSpace(text[from : i+1])) {
					return
				}
				from = i + 1
			}
		}
	}
}

// Turn splits "Ana: hello" or "[9 May] Ana: hello" into the speaker and what was said. Any other
// text has no speaker.
func Turn(text string) (speaker, said string) {
	const longestName, mostNames, longestStamp = 40, 3, 80
	rest := text
	if end := strings.IndexAny(text[:min(len(text), longestStamp)], "])"); end > 0 && (text[0] == '[' || text[0] == '(') {
		rest = strings.TrimLeft(text[end+1:], " ")
	}
	colon := strings.Index(rest[:min(len(rest), longestName)], ": ")
	if colon < 1 || strings.Count(rest[:colon], " ") >= mostNames || strings.ContainsFunc(rest[:colon], unfitForName) {
		return "", text
	}
	return rest[:colon], rest[colon+2:]
}

func unfitForName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" .'-_", r)
}

func isYear(word string) bool {
	return len(word) == 4 && word >= "1900" && word <= "2099" && strings.Trim(word, "0123456789") == ""
}

// isIdentifier reports whether a word of a name is a hash or the like, which nobody asks for.
func isIdentifier(word string) bool {
	return len(word) >= 8 && strings.Trim(word, "0123456789abcdef") == ""
}
