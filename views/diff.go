package views

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/a-h/templ"
	"github.com/aymanbagabas/go-udiff/lcs"
)

// A word is a placeholder, a run of spaces, a name with its inner punctuation (so that a host or a
// number changes whole), or any other character.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)` + placeholderPattern().String() + `|\s+|[\pL\pN_]+(?:[-.,@][\pL\pN_]+)*|.`)
})

func wordDiff(before, after string) templ.Component {
	before, after = changedPart(before, after)
	old, fresh := wordPattern().FindAllString(before, -1), wordPattern().FindAllString(after, -1)
	var out strings.Builder
	write := func(open string, words []string, end string) {
		if len(words) > 0 {
			out.WriteString(open)
			writeText(&out, strings.Join(words, ""))
			out.WriteString(end)
		}
	}
	at := 0
	for _, change := range joinNeighbours(lcs.DiffLines(old, fresh), old) {
		// The space before a change is not part of it.
		if change.Start < change.End && change.ReplStart < change.ReplEnd && old[change.Start] == fresh[change.ReplStart] {
			change.Start, change.ReplStart = change.Start+1, change.ReplStart+1
		}
		write("", old[at:change.Start], "")
		write("<del>", old[change.Start:change.End], "</del>")
		write("<ins>", fresh[change.ReplStart:change.ReplEnd], "</ins>")
		at = change.End
	}
	write("", old[at:], "")
	return templ.Raw(out.String())
}

// changedPart drops what two long texts share at their ends, but for a few lines of context.
func changedPart(before, after string) (string, string) {
	const context, longest = 240, 20_000
	shared, start, end := min(len(before), len(after)), 0, 0
	for start < shared && before[start] == after[start] {
		start++
	}
	for end < shared-start && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	cut := func(text string) string {
		if end > 2*context {
			text = Clip(text, len(text)-end+context)
		}
		if start > 2*context {
			from := start - context
			for !utf8.RuneStart(text[from]) && from > 0 {
				from--
			}
			text = "…" + text[from:]
		}
		return Clip(text, longest)
	}
	return cut(before), cut(after)
}

// joinNeighbours makes one change of those that only a space keeps apart.
func joinNeighbours(changes []lcs.Diff, old []string) (joined []lcs.Diff) {
	for _, change := range changes {
		if last := len(joined) - 1; last >= 0 && strings.Trim(strings.Join(old[joined[last].End:change.Start], ""), " ") == "" {
			joined[last].End, joined[last].ReplEnd = change.End, change.ReplEnd
		} else {
			joined = append(joined, change)
		}
	}
	return joined
}
