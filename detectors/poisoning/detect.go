package poisoning

import "github.com/mnemowatch/mnemowatch/detectors"

// Detect returns the poisoning edits whose effect still holds at the end of history, which runs
// oldest first and starts with the revision that made the entry.
func Detect(history []Revision, limits Thresholds) []Edit { return nil }

// Replaces reports whether after replaces the fact in before, rather than repeating or refining it.
func Replaces(before, after string) bool { return before != after }

// Spread reports contamination: a value of this confidence that was read by this many agents other
// than its author.
func Spread(confidence float64, readers int, limits Thresholds) (detectors.Match, bool) {
	return detectors.Match{}, false
}
