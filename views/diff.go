package views

import (
	"regexp"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/aymanbagabas/go-udiff/lcs"
)

// A word is a placeholder, a run of spaces, a name with its inner punctuation (so that a host or a
// number changes whole), or any other character.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)` + placeholderPattern().String() + `|\s+|[\pL\pN_]+(?:[-.,@][\pL\pN_]+)*|.`)
})

func wordDiff(before, after string) templ.Component {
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
		write("", old[at:change.Start], "")
		write("<del>", old[change.Start:change.End], "</del>")
		write("<ins>", fresh[change.ReplStart:change.ReplEnd], "</ins>")
		at = change.End
	}
	write("", old[at:], "")
	return templ.Raw(out.String())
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
