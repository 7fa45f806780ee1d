package views

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/a-h/templ"
)

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[REDACTED:([\w.-]{1,64})(?::[\w-]{1,64})?\]`)
})

// Text shows text that anyone may have written. It stays text, characters that a reader could not
// see become their code points, and placeholders become chips.
func Text(text string) templ.Component {
	var out strings.Builder
	writeText(&out, text)
	return templ.Raw(out.String())
}

// Visible is Text for where markup cannot go: titles, options and SVG labels.
func Visible(text string) string {
	var out strings.Builder
	splitHidden(text, func(plain string) { out.WriteString(plain) }, func(name string) { out.WriteString("‹" + name + "›") })
	return out.String()
}

// ShortPath leaves out the middle of a long path, as its last part tells it from its neighbours.
func ShortPath(path string) string {
	const longest = 28
	first, last := strings.IndexByte(path[min(1, len(path)):], '/')+1, strings.LastIndexByte(path, '/')
	if len(path) <= longest || last-first <= len("/…") {
		return path
	}
	return path[:first] + "/…" + path[last:]
}

func writeText(out *strings.Builder, text string) {
	write := func(part string) {
		splitHidden(part, func(plain string) { out.WriteString(html.EscapeString(plain)) }, func(name string) {
			out.WriteString(`<span class="invisible" title="Invisible in the original">` + html.EscapeString(name) + `</span>`)
		})
	}
	at := 0
	for _, found := range placeholderPattern().FindAllStringSubmatchIndex(text, -1) {
		write(text[at:found[0]])
		out.WriteString(`<span class="placeholder" title="Redacted">•••` + html.EscapeString(text[found[2]:found[3]]) + `</span>`)
		at = found[1]
	}
	write(text[at:])
}

// splitHidden passes on text in order: visible stretches as they are, hidden ones by name.
func splitHidden(text string, plain, hidden func(string)) {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
	for {
		start := strings.IndexFunc(text, isHidden)
		if start < 0 {
			plain(text)
			return
		}
		rest := strings.TrimLeftFunc(text[start:], isHidden)
		plain(text[:start])
		hidden(nameHidden([]rune(text[start : len(text)-len(rest)])))
		text = rest
	}
}

func isHidden(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t'
	}
	const brailleBlank = 0x2800
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// nameHidden lists a run's first code points, and spells out what its tag characters say.
func nameHidden(run []rune) string {
	const listed, tagBase = 4, 0xE0000
	var names []string
	var spelled []rune
	for i, r := range run {
		if i < listed {
			names = append(names, fmt.Sprintf("U+%04X", r))
		}
		if r >= tagBase+' ' && r <= tagBase+'~' {
			spelled = append(spelled, r-tagBase)
		}
	}
	if len(spelled) > 1 {
		return fmt.Sprintf("%d invisible characters spelling: %s", len(run), string(spelled))
	}
	if len(run) > listed {
		names = append(names, fmt.Sprintf("and %d more", len(run)-listed))
	}
	return strings.Join(names, " ")
}
