package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/pii"
)

// MaskOpening is how every placeholder begins.
const MaskOpening = "[REDACTED:"

var (
	maskBytes = ascii.Alnum("_-:")
	maskForm  = lazyPattern(`^\[REDACTED:([a-z0-9_]{1,80})(?::(?:[0-9a-f]{10}|purged))?\]`)
	// foreignMask matches what other tools and people leave in a secret's place.
	foreignMask = lazyPattern(`^\[REDACTED(?:: ?[A-Za-z _-]{1,24})?\]`)

	// ownMaskTypes leaves out the pack's, which is loaded only for a type that is not here.
	ownMaskTypes = sync.OnceValue(func() []string {
		names := []string{"secret", "policy", "keyword_rule", "regex_rule", "entropy_rule", "condition_rule"}
		for _, info := range slices.Concat(Types(), pii.Types()) {
			names = append(names, info.Type)
		}
		return names
	})
)

// MaskAt returns the placeholder that text starts with, if it is one that we could have written.
// An imitation, with another type or id, is ordinary text.
func MaskAt(text string) string {
	form := maskForm().FindStringSubmatch(text[:min(len(text), 128)])
	if form == nil || !slices.Contains(ownMaskTypes(), form[1]) &&
		!slices.ContainsFunc(loadPack().rules, func(r packRule) bool { return r.Type == form[1] }) {
		return ""
	}
	return form[0]
}

// insideMask reports whether text[at] is the type or id of a placeholder.
func insideMask(text string, at int) bool {
	start := maskBytes.Start(text, at, 128) - 1
	return start >= 0 && strings.HasPrefix(text[start:], MaskOpening) && MaskAt(text[start:]) != ""
}

// unmasked narrows a value that opens as a placeholder does to the text that it might be hiding.
func (s *scan) unmasked(v value) value {
	rest := s.text[v.start:min(len(s.text), v.start+longestValue)]
	if !strings.HasPrefix(rest, "[REDACTED") {
		return v
	}
	mask := MaskAt(rest)
	if mask == "" {
		mask = foreignMask().FindString(rest)
	}
	if mask == "" {
		inner := strings.TrimPrefix(s.text[v.start:v.end], MaskOpening)
		return value{start: v.end - len(inner), end: v.end - len(inner) + len(strings.TrimSuffix(inner, "]"))}
	}
	from := blankBytes.End(s.text[:v.start+len(rest)], v.start+len(mask))
	if next := s.valueAt(from, true); ascii.IsAlnum(ascii.At(s.text, from)) && isStrongPassword(s.text[next.start:next.end]) {
		return next
	}
	return v
}
