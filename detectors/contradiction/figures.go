package contradiction

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// figuresDiffer reports whether two texts say the same but for one figure, as "listens on port
// 5433" and "listens on port 6000" do. A text that gives both figures is listing them,
// and version 14.2 is also version 14.
func figuresDiffer(a, b string) bool {
	first, second := figures(a), figures(b)
	for of, ours := range first {
		theirs := second[of]
		if len(ours) == 1 && len(theirs) == 1 && relate(ours[0].Raw, theirs[0].Raw) == differ &&
			!strings.HasPrefix(ours[0].Raw, theirs[0].Raw+".") && !strings.HasPrefix(theirs[0].Raw, ours[0].Raw+".") {
			return true
		}
	}
	return false
}

// figures gives the literals that follow a verb of one value, by the rest of their sentence.
func figures(text string) map[string][]prose.Word {
	const longestSentence = 200
	found := map[string][]prose.Word{}
	for sentence := range prose.Sentences(text) {
		if len(sentence) > longestSentence || strings.HasSuffix(sentence, "?") {
			continue
		}
		fields := strings.Fields(sentence)
		verb := slices.IndexFunc(fields, takesOneValue)
		if verb < 1 || opensNoKey(strings.ToLower(fields[0])) {
			continue
		}
		subject, said := prose.Words(strings.Join(fields[:verb], " ")), prose.Words(strings.Join(fields[verb:], " "))
		if len(subject) == 0 || slices.ContainsFunc(said, func(w prose.Word) bool { return w.Negated }) {
			continue
		}
		// Only the first: in "opens at 7 on Monday" a later one says when it holds.
		if at := slices.IndexFunc(said, prose.Word.Literal); at >= 0 && !opaque(said[at]) && (said[at].Kind != prose.Date || at == len(said)-1) {
			var of strings.Builder
			for _, w := range slices.Concat(subject, said[:at], said[at+1:]) {
				of.WriteString(w.Text + " ")
			}
			found[of.String()] = append(found[of.String()], said[at])
		}
	}
	return found
}

// takesOneValue is true of verbs in the present that allow one figure, unlike "supports" or "ran".
func takesOneValue(word string) bool {
	switch word {
	case "is", "are", "listens", "runs", "uses", "opens", "closes", "starts", "begins", "ends", "expires", "renews",
		"costs", "charges", "earns", "takes", "lasts", "weighs", "holds", "defaults", "times", "retries":
		return true
	}
	return false
}
