package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/internal/words"
)

// A view is the index as one agent may see it.
type view struct {
	*Index
	owner int32
}

func (v view) frequency(id termID) int32 {
	if v.owner == none {
		return v.terms[id].shared
	}
	return v.terms[id].shared + v.private[ownedTerm{v.owner, id}]
}

func (v view) lookUp(stem string) (termID, bool) {
	id, known := v.termIDs[stem]
	return id, known && v.frequency(id) > 0
}

// rarity weighs a word that so many records hold. The records added to the count keep the words of
// a small store about equal.
func (v view) rarity(frequency int32) float32 {
	const assumed = 50
	return float32(math.Log(1 + float64(v.frequency(none)+assumed)/float64(frequency+2)))
}

// speaks reports whether a term opens enough records to be someone's name in a conversation.
func (v view) speaks(id termID) bool { return v.terms[id].turns >= 3 }

// A variant is a stored term that stands for a word of the question, with a strength up to 1.
type variant struct {
	term     termID
	strength float32
}

// A concept is a word of the question.
type concept struct {
	word, stem string
	variants   []variant
	weight     float32
	// clauses has a bit for each sentence that it is in.
	clauses uint32
	// speaker is its term, if it names someone who speaks in the store.
	speaker termID
	// framing words need not be found, a name is spelt with a capital, and an unheard-of word is
	// nowhere in the store, nor is any like it.
	framing, name, unheardOf bool
	// verb is a guess from its place and ending.
	verb bool
}

type question struct {
	concepts []concept
	// clauses are the bits of the sentences that can be answered on their own.
	clauses  []uint32
	asksWhen bool
}

// Bounds on the work that a long question causes.
const (
	mostWords    = 256
	mostConcepts = 32
	mostClauses  = 32
)

func (v view) parse(text string) (q question) {
	all := slices.Collect(sentences(text))
	// What is asked usually comes last.
	all = all[max(0, len(all)-mostClauses):]
	for i, sentence := range slices.Backward(all) {
		clause, split := uint32(1)<<i, words.Split(sentence)
		q.read(split, namesIn(sentence), clause)
		const shortestStatement = 4
		if len(all) == 1 || strings.HasSuffix(sentence, "?") || len(split) >= shortestStatement {
			q.clauses = append(q.clauses, clause)
		}
	}
	if len(all) > 1 {
		q.clauses = append(q.clauses, math.MaxUint32)
	}
	for i := range q.concepts {
		v.expand(&q.concepts[i])
	}
	for i := 1; i < len(q.concepts); i++ {
		// "road trip" may be stored as "roadtrip".
		if id, ok := v.lookUp(stem(q.concepts[i-1].word + q.concepts[i].word)); ok {
			q.concepts[i-1].accept(id, 1)
			q.concepts[i].accept(id, 1)
		}
	}
	if len(q.concepts) > mostConcepts {
		q.concepts = slices.DeleteFunc(q.concepts, func(c concept) bool { return c.framing })
		slices.SortStableFunc(q.concepts, func(a, b concept) int { return cmp.Compare(min(len(b.variants), 1), min(len(a.variants), 1)) })
		q.concepts = q.concepts[:min(len(q.concepts), mostConcepts)]
	}
	return q
}

func (q *question) read(sentence, names []string, clause uint32) {
	english := lexicon()
	for i, word := range sentence {
		if i > 0 && slices.Contains([]string{"how long", "what year", "which year", "what month", "which month", "what date", "what day"}, sentence[i-1]+" "+word) || i == 0 && word == "when" {
			q.asksWhen = true
		}
		if english.classes[word]&stopWord != 0 {
			continue
		}
		c := concept{word: word, stem: stem(word), clauses: clause}
		if at := slices.IndexFunc(q.concepts, func(other concept) bool { return other.stem == c.stem }); at >= 0 {
			q.concepts[at].clauses |= clause
		} else if len(q.concepts) < mostWords {
			c.framing = english.framing[c.stem] || isYear(word) || isDayOfMonth(sentence, i)
			c.name = !c.framing && slices.Contains(names, word)
			c.verb = !c.name && isVerb(sentence, names, i)
			q.concepts = append(q.concepts, c)
		}
	}
}

// isVerb guesses that a word is a verb if it follows a name that is the subject, has a past ending,
// or closes a question such as "What is the choir singing?".
func isVerb(sentence, names []string, at int) bool {
	// Not in "Ana's kiln", nor in "the Berlin office".
	if at > 0 && slices.Contains(names, sentence[at-1]) && sentence[at-1] != "s" && (at == 1 || sentence[at-2] != "the") {
		return true
	}
	closes := at > 1 && at == len(sentence)-1 && lexicon().classes[sentence[at-1]]&stopWord == 0
	word := sentence[at]
	return strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed") || closes && strings.HasSuffix(word, "ing")
}

func isDayOfMonth(sentence []string, at int) bool {
	day := strings.TrimRight(sentence[at], "stndrh")
	if day == "" || len(day) > 2 || strings.Trim(day, "0123456789") != "" {
		return false
	}
	return slices.ContainsFunc(sentence[max(0, at-1):min(len(sentence), at+3)], func(word string) bool {
		return word == "may" || lexicon().classes[word]&timeWord != 0
	})
}

// namesIn returns the words that a sentence spells with one capital, other than its first. A
// sentence in title case has none.
func namesIn(sentence string) (names []string) {
	fields, plain := strings.Fields(sentence), false
	for _, field := range fields[min(1, len(fields)):] {
		first, size := utf8.DecodeRuneInString(field)
		second, _ := utf8.DecodeRuneInString(field[size:])
		if plain = plain || unicode.IsLower(first); unicode.IsUpper(first) && unicode.IsLower(second) {
			names = append(names, words.Split(field)...)
		}
	}
	if !plain {
		return nil
	}
	return names
}

// expand finds the stored terms that stand for a concept, and weighs it.
func (v view) expand(c *concept) {
	c.unheardOf = true
	id, stored := v.lookUp(c.stem)
	frequency := int32(0)
	if stored {
		c.accept(id, 1)
		if frequency = v.frequency(id); v.speaks(id) {
			c.speaker, c.framing = id, false
		}
	}
	if c.speaker == none && (!c.name || !stored) {
		for _, similar := range v.speltLike(c.stem, !stored && !c.framing) {
			c.accept(similar.term, similar.strength)
			frequency = max(frequency, v.frequency(similar.term)/2)
		}
		for _, related := range lexicon().relatives[c.stem] {
			if id, ok := v.lookUp(related.stem); ok && !c.name {
				// A common word says little, even where it stands for a rare one.
				c.accept(id, related.strength*min(1, v.rarity(v.frequency(id))/v.rarity(frequency)))
			}
		}
	}
	if c.weight = v.rarity(frequency); c.framing {
		c.weight *= framingWeight
	}
}

const framingWeight = 0.6

func (c *concept) accept(id termID, strength float32) {
	c.variants, c.unheardOf = append(c.variants, variant{id, strength}), false
}
