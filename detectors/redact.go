package detectors

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Mask is the placeholder that stands for a match: [REDACTED:type], or [REDACTED:type:id].
func Mask(matchType, id string) string {
	if id != "" {
		matchType += ":" + id
	}
	return "[REDACTED:" + matchType + "]"
}

// MaskSensitive is the usual argument to Redact: it masks secrets and high-severity personal data.
func MaskSensitive(m Match) (string, bool) { return Mask(m.Type, ""), m.Sensitive() }

// MaskPrivate masks secrets and all personal data, as text shown to people must.
func MaskPrivate(m Match) (string, bool) {
	return Mask(m.Type, ""), m.Category == Secret || m.Category == PII
}

// Redact replaces each match for which mask returns true. The matches must be ordered by Start.
func Redact(text string, matches []Match, mask func(Match) (string, bool)) string {
	return redactRange(text, 0, len(text), matches, mask)
}

func redactRange(text string, from, to int, matches []Match, mask func(Match) (string, bool)) string {
	var out strings.Builder
	at := from
	for _, m := range matches {
		if m.Start >= to {
			break
		}
		if m.End <= at {
			continue
		}
		if placeholder, ok := mask(m); ok {
			out.WriteString(text[at:max(at, m.Start)])
			out.WriteString(placeholder)
			at = min(m.End, to)
		}
	}
	if at == from {
		return text[from:to]
	}
	out.WriteString(text[at:to])
	return out.String()
}

const (
	context, longest = 48, 240

	// ExcerptReach is how far from a match's Start its excerpt can go.
	ExcerptReach = longest + context + utf8.UTFMax
)

// Excerpt is one short line showing m in its context. Every secret and all personal data among
// m.Nearby and matches, which must be all of text's and ordered by Start, is masked.
func Excerpt(text string, matches []Match, m Match) string {
	from, to := max(0, m.Start-context), min(len(text), min(m.End, m.Start+longest)+context)
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	for to < len(text) && !utf8.RuneStart(text[to]) {
		to++
	}
	var hidden []Match
	for _, other := range m.Nearby {
		other.Start, other.End = other.Start+m.Start, other.End+m.Start
		hidden = append(hidden, other)
	}
	for _, other := range matches {
		if other.Start >= to {
			break
		}
		if other.End > from {
			hidden = append(hidden, other)
		}
	}
	slices.SortStableFunc(hidden, func(a, b Match) int { return a.Start - b.Start })
	shown := redactRange(text, from, to, hidden, MaskPrivate)
	return strings.Join(strings.Fields(strings.ToValidUTF8(strings.ReplaceAll(shown, "\x00", "␀"), "\uFFFD")), " ")
}
