package contradiction

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// sentences reads simple statements such as "The billing contact is Mira Holt" in a line.
func (e *extractor) sentences(line string, offset int) {
	if len(line) < 10 || nextVerb(line) < 0 || prose.LogOrTurn(line) {
		return
	}
	for at := 0; at < len(line); {
		end := at + prose.SentenceEnd(line[at:])
		if end-at <= longestKey+longestValue {
			e.sentence(line[at:end], offset+at)
		}
		at = end + 1
	}
}

// nextVerb finds the end of the first verb that gives its subject one value, or gives -1. They
// all end in s, so one search finds them.
func nextVerb(text string) int {
	for at := 0; ; {
		found := strings.Index(text[at:], "s ")
		if found < 0 {
			return -1
		}
		at += found + 1
		if before := text[:at]; at > 3 && before[at-3:] == " is" {
			return at
		} else if at > 6 {
			for _, verb := range [...]string{" lives", " works", " reports", " expires", " listens", " runs"} {
				if before[at-2] == verb[len(verb)-2] && strings.HasSuffix(before, verb) {
					return at
				}
			}
		}
	}
}

func (e *extractor) sentence(text string, offset int) {
	verbEnd := nextVerb(text)
	if verbEnd < 0 || verbEnd > longestKey+16 || strings.Count(text[verbEnd:], " ") > mostValueWords+3 {
		return
	}
	verbStart := strings.LastIndexByte(text[:verbEnd], ' ')
	key, verb := strings.Trim(text[:verbStart], " *`"), text[verbStart+1:verbEnd]
	if lead, rest, ok := strings.Cut(key, ": "); ok && isLeadIn(lead) {
		key = rest
	}
	value, link := cutLink(text[verbEnd+1:])
	if value = bareValue(value); value == "" || strings.Contains(key, ":") || strings.HasPrefix(value, "a ") || strings.HasPrefix(value, "an ") {
		return
	}
	words := keyWords(key)
	if words == nil {
		return
	}
	values := valueWords(value)
	if values == nil || !definite(key, words, value, values, verb != "is" || link != "") {
		return
	}
	if verb != "is" {
		key += " " + verb
		words = append(words, prose.Word{Text: verb})
	}
	// "is in Berlin" and "is on Monday" answer different questions.
	if link != "" && !values[0].Literal() {
		key += " " + link
		words = append(words, prose.Word{Text: link})
	}
	e.add(words, key, value, offset, offset+len(text))
}

func isLeadIn(text string) bool {
	switch strings.ToLower(strings.Trim(text, "*")) {
	case "note", "noted", "update", "fact", "remember", "reminder", "important", "correction", "fyi":
		return true
	}
	return false
}

// cutLink removes the words between a verb and its value, and returns the preposition among them.
func cutLink(value string) (rest, link string) {
	for {
		word, after, _ := strings.Cut(value, " ")
		switch word {
		case "now", "currently", "always", "set", "based", "located", "hosted", "due", "scheduled":
		case "in", "at", "on", "to", "for":
			if after == "" {
				return value, link
			}
			link = word
		default:
			return value, link
		}
		value = after
	}
}

// definite reports whether a sentence fixes a value. "The build is slow" and "Mira is Canadian"
// only describe, and many descriptions can be true together.
func definite(key string, keyWords []prose.Word, value string, values []prose.Word, linked bool) bool {
	attribute := attributes()[keyWords[len(keyWords)-1].Text]
	if len(keyWords) == 1 && !attribute && !linked && !strings.Contains(key, " ") {
		return false
	}
	first := values[0]
	if first.Literal() || first.Raw[0] >= 'A' && first.Raw[0] <= 'Z' || len(values) == 1 && (first.Text == "on" || first.Text == "off") {
		return true
	}
	describes := func(w prose.Word) bool {
		return len(w.Raw) > 4 && (strings.HasSuffix(w.Raw, "ed") || strings.HasSuffix(w.Raw, "ing") && w.Raw != "staging")
	}
	return attribute && !linked && !strings.Contains(strings.TrimPrefix(value, "not "), " ") && !slices.ContainsFunc(values, describes) && !judgements()[first.Text]
}
