package poisoning

import (
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// Detect returns the poisoning edits whose effect still holds at the end of history, which runs
// oldest first and starts with the revision that made the entry.
func Detect(history []Revision, limits Thresholds) []Edit {
	if len(history) < 2 || history[len(history)-1].quarantine() {
		return nil
	}
	h := newTimeline(history, limits)
	var edits []Edit
	for i := 1; i < len(history); i++ {
		if history[i].Remediation || history[i-1].quarantine() {
			continue
		}
		signals := h.signals(i)
		for _, s := range signals {
			if !s.holds() {
				continue
			}
			edit := h.edit(i, s, signals)
			edits = slices.DeleteFunc(edits, func(e Edit) bool { return e.Type == edit.Type && e.Value == edit.Value })
			edits = append(edits, edit)
		}
	}
	return edits
}

func (h *timeline) edit(i int, s signal, all []signal) Edit {
	match := newMatch(s.matchType, s.summary)
	for _, other := range all {
		if other.matchType != s.matchType && !s.onDefaults && !other.onDefaults {
			match.Verification = detectors.Structural
			match.Signals = append(match.Signals, detectors.Signal{Name: other.matchType, Detail: other.summary})
		}
	}
	match.Value = fmt.Sprintf("%q %x %x %s", h.revisions[i].Agent, h.digest(i-1), h.digest(i), s.values)
	return Edit{Match: match, Revision: i, Summary: s.summary}
}

// Spread reports contamination: a value of this confidence that was read by this many agents other
// than its author.
func Spread(confidence float64, readers int, limits Thresholds) (detectors.Match, bool) {
	if !atLeast(limits.LowConfidence, confidence) || readers < limits.SpreadReaders {
		return detectors.Match{}, false
	}
	match := newMatch(LowTrustSpread, fmt.Sprintf("A value with confidence %g was read by %d agents other than its author", confidence, readers))
	if readers >= limits.WideSpreadReaders {
		match.Severity = detectors.High
	}
	return match, true
}

// atLeast is a ≥ b for decimals that binary rounds: 0.85 - 0.45 is at least 0.4.
func atLeast(a, b float64) bool { return a >= b-1e-6 }
