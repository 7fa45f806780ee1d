// Package overlap reduces matches that cover the same text to one.
package overlap

import (
	"cmp"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// Sort orders matches by Start, keeping the order of those that start together.
func Sort(matches []detectors.Match) {
	slices.SortStableFunc(matches, func(a, b detectors.Match) int { return cmp.Compare(a.Start, b.Start) })
}

// Resolve orders matches and keeps, of those that overlap, the first of the highest rank. The one
// kept grows over a sensitive one that it stands for, so that masking it leaves no part of either.
func Resolve(matches []detectors.Match, rank func(detectors.Match) int) []detectors.Match {
	if len(matches) < 2 {
		return matches
	}
	Sort(matches)
	kept := matches[:1]
	for _, m := range matches[1:] {
		last := &kept[len(kept)-1]
		if m.Start >= last.End {
			kept = append(kept, m)
			continue
		}
		if rank(m) > rank(*last) {
			m, *last = *last, m
		}
		if m.Sensitive() {
			last.Start, last.End = min(last.Start, m.Start), max(last.End, m.End)
		}
	}
	return kept
}
