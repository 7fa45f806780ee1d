package shield

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
)

// printable shows control and invisible characters as code points, so that a file can neither
// steer a terminal nor pass hidden words to an agent that reads the report.
func printable(text string) string {
	const longestRun = 3
	var out strings.Builder
	out.Grow(len(text))
	run := 0
	for _, r := range text {
		if !invisible(r) {
			out.WriteRune(r)
			run = 0
			continue
		}
		if run++; run <= longestRun {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else if run == longestRun+1 {
			out.WriteString("…")
		}
	}
	return out.String()
}

func invisible(r rune) bool {
	if r < 0x7f {
		return r < ' '
	}
	return !unicode.IsGraphic(r) || r >= 0xe0100 && unicode.Is(unicode.Variation_Selector, r)
}

// shorten cuts text to at most limit characters.
func shorten(text string, limit int) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

// A masker hides the secrets and personal data in short texts that are shown whole.
type masker struct{ *engine.Engine }

func newMasker() masker { return masker{engine.New(detectors.Secret, detectors.PII)} }

// name masks a path or a table's name. Names are full of random ids, so a guess does not count.
func (m masker) name(name string) string {
	return detectors.Redact(name, m.Scan(name), func(match detectors.Match) (string, bool) {
		mask, sensitive := detectors.MaskSensitive(match)
		return mask, sensitive && (match.Verification.Confirmed() || match.Category == detectors.Secret && match.Severity >= detectors.High)
	})
}

// shown makes a name, or a message that holds one, fit to print.
func (m masker) shown(name string) string { return printable(m.name(name)) }
