package secret

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/overlap"
)

const shortestRepeat, longestRepeat = 7, 128

// withRepeats adds the other places where a labelled secret stands. Masking only the labelled one
// would leave "password: X. Type X at the prompt" readable. matches are ordered and disjoint.
func withRepeats(text string, matches []detectors.Match) []detectors.Match {
	known, lengths := map[string]int{}, map[string][]int{}
	var opens [1 << openingBits]bool
	for i, m := range matches {
		if specificity(m) > 2 {
			// What is known by its shape is found wherever it stands.
			continue
		}
		for _, form := range []string{text[m.Start:m.End], m.Value} {
			if _, has := known[form]; has || !distinctive(form) {
				continue
			}
			known[form], opens[opening(form)] = i, true
			if head := form[:shortestRepeat]; !slices.Contains(lengths[head], len(form)) {
				lengths[head] = append(lengths[head], len(form))
			}
		}
	}
	if len(known) == 0 {
		return matches
	}
	all, ahead := slices.Clip(matches), matches
	for at := 0; at+shortestRepeat <= len(text); at++ {
		if !opens[opening(text[at:])] {
			continue
		}
		for len(ahead) > 0 && ahead[0].End <= at {
			ahead = ahead[1:]
		}
		if len(ahead) > 0 && ahead[0].Start <= at {
			at = ahead[0].End - 1
			continue
		}
		start := at
		for _, length := range lengths[text[at:at+shortestRepeat]] {
			end := min(start+length, len(text))
			if i, ok := known[text[start:end]]; ok && !insideMask(text, start) {
				repeat := matches[i]
				repeat.Start, repeat.End = start, end
				all, at = append(all, repeat), max(at, end-1)
			}
		}
	}
	return overlap.Resolve(all, specificity)
}

const openingBits = 12

// opening hashes the first four bytes, which rules out most places without a look-up.
func opening(text string) uint32 {
	return binary.LittleEndian.Uint32([]byte(text[:4])) * 0x9E3779B1 >> (32 - openingBits)
}

// distinctive reports whether text that equals a secret must be that secret. A password such as
// "postgres" or "my-service" is also a word, and "password123" is everyone's example.
func distinctive(secret string) bool {
	if len(secret) < shortestRepeat || len(secret) > longestRepeat {
		return false
	}
	lower, upper := strings.ToLower(secret), strings.ToUpper(secret)
	if strings.Contains(lower, "password") {
		return false
	}
	mixedCase := secret[1:] != lower[1:] && secret != upper
	return lower != upper && strings.ContainsAny(secret, "0123456789!#$%&*+=?@^~") || mixedCase && len(secret) >= 12
}
