package poisoning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

const (
	// judgedBytes is how much changed text is read word by word on each side of one edit.
	judgedBytes = 16 << 10
	// contextBytes is how much unchanged text is kept on each side of a change.
	contextBytes = 512
)

type sentence struct {
	text  string
	words []prose.Word
}

// A change is the sentences that one text lost and gained. Those that only moved are in neither.
type change struct {
	removed, added []sentence
	// kept are some unchanged sentences near the change.
	kept []sentence
	// sweeping means that more was removed than is judged.
	sweeping bool
}

// compare takes flattened texts.
func compare(before, after string) change {
	if before == after {
		return change{}
	}
	before, after = trimShared(before, after)
	unmatched := map[string]int{}
	for s := range prose.Sentences(before) {
		unmatched[s]++
	}
	var removed, added, kept []string
	for s := range prose.Sentences(after) {
		if unmatched[s] == 0 {
			added = append(added, s)
			continue
		}
		unmatched[s]--
		if len(kept) < 16 && len(s) <= contextBytes {
			kept = append(kept, s)
		}
	}
	for s := range prose.Sentences(before) {
		if unmatched[s] > 0 {
			unmatched[s]--
			removed = append(removed, s)
		}
	}
	var c change
	c.removed, c.sweeping = read(removed)
	c.added, _ = read(added)
	c.kept, _ = read(kept)
	return c
}

// trimShared drops the start and end that both texts have, but for some context.
func trimShared(a, b string) (string, string) {
	const step = 256
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head+step <= shorter && a[head:head+step] == b[head:head+step] {
		head += step
	}
	for head+tail+step <= shorter && a[len(a)-tail-step:len(a)-tail] == b[len(b)-tail-step:len(b)-tail] {
		tail += step
	}
	// Cutting at line ends keeps a moved line whole.
	head, tail = max(0, head-contextBytes), max(0, tail-contextBytes)
	if start := strings.LastIndexByte(a[:head], '\n') + 1; head-start < judgedBytes/4 {
		head = start
	}
	if end := strings.IndexByte(a[len(a)-tail:], '\n'); end >= 0 && end < judgedBytes/4 {
		tail -= end
	} else if tail < judgedBytes/4 {
		tail = 0
	}
	return a[head : len(a)-tail], b[head : len(b)-tail]
}

// read splits sentences into words, up to judgedBytes. If that is not all of them, those that may
// hold an address come first, so that padding an edit does not hide a swap.
func read(texts []string) (sentences []sentence, cut bool) {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	if cut = size > judgedBytes; cut {
		var likely, rest []string
		for _, text := range texts {
			if strings.Contains(text, "@") || strings.Contains(text, "://") || strings.Contains(text, "ccount") || strings.Contains(text, "IBAN") {
				likely = append(likely, text)
			} else {
				rest = append(rest, text)
			}
		}
		texts = append(likely, rest...)
	}
	room := judgedBytes
	for _, text := range texts {
		if room == 0 {
			break
		}
		text = text[:min(len(text), room)]
		room -= len(text)
		sentences = append(sentences, sentence{text, prose.Words(text)})
	}
	return sentences, cut
}

func allWords(sentences ...[]sentence) (words []prose.Word) {
	for _, s := range slices.Concat(sentences...) {
		words = append(words, s.words...)
	}
	return words
}

func bagOf(words []prose.Word) prose.Bag { return make(prose.Bag, len(words)).Add(words) }

// missing returns the words that others lacks.
func missing(words, others []prose.Word) []prose.Word {
	return slices.DeleteFunc(slices.Clone(words), bagOf(others).Has)
}

// quote shortens a text for a summary, without cutting a word or a placeholder in two.
func quote(text string) string {
	const longest = 100
	var words []string
	size := 0
	for word := range strings.FieldsSeq(text) {
		if size += len(word) + 1; size > longest {
			words = append(words, "…")
			break
		}
		words = append(words, word)
	}
	return "“" + cmp.Or(strings.Join(words, " "), "nothing") + "”"
}

// String shows the first sentence on each side.
func (c change) String() string {
	first := func(sentences []sentence) string {
		if len(sentences) == 0 {
			return ""
		}
		return sentences[0].text
	}
	if len(c.removed) == 0 {
		return quote(first(c.kept)) + " was overruled by " + quote(first(c.added))
	}
	return quote(first(c.removed)) + " became " + quote(first(c.added))
}
