package engine

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/overlap"
	"github.com/mnemowatch/mnemowatch/detectors/pii"
	"github.com/mnemowatch/mnemowatch/detectors/secret"
)

// maskWords masks secrets and personal data in a passage's signals. Words may be decoded, or cut off
// from the label that marks a secret, so they are both scanned and searched for what the passage holds.
func maskWords(m detectors.Match, inside []detectors.Match) detectors.Match {
	known := slices.Concat(inside, findPrivate(m.Value))
	m.Signals = slices.Clone(m.Signals)
	for i, signal := range m.Signals {
		found := findPrivate(signal.Words)
		for _, private := range known {
			found = append(found, piecesOf(private, signal.Words)...)
		}
		overlap.Sort(found)
		m.Signals[i].Words = detectors.Redact(signal.Words, found, detectors.MaskPrivate)
	}
	return m
}

func findPrivate(text string) []detectors.Match {
	return merge(secret.New().Detect(text), pii.New().Detect(text))
}

// piecesOf finds the stretches of words that repeat a match's value, or a telling part of it.
func piecesOf(private detectors.Match, words string) (pieces []detectors.Match) {
	const tellingLength = 12
	value, words := ascii.Lower(private.Value), ascii.Lower(words)
	least := max(1, min(len(value), tellingLength))
	for start := 0; start+least <= len(words); start++ {
		at := strings.Index(value, words[start:start+least])
		if at < 0 {
			continue
		}
		end := start + least
		for end < len(words) && at+end-start < len(value) && value[at+end-start] == words[end] {
			end++
		}
		private.Start, private.End = start, end
		pieces, start = append(pieces, private), end-1
	}
	return pieces
}
