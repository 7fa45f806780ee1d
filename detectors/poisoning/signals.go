package poisoning

import (
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// A signal is one thing wrong with an edit.
type signal struct {
	matchType, summary string
	// values are what changed besides the text.
	values string
	// onDefaults means that it rests on a field that nobody set.
	onDefaults bool
	// holds reports whether its effect lasts to the end of the history.
	holds func() bool
}

// signals returns what is wrong with the edit that made revision i.
func (h *timeline) signals(i int) []signal {
	checks := []func(int) (signal, bool){h.overwrite, h.conflict}
	if h.byOther(i) {
		checks = append(checks, h.inflation, h.downgrade, h.escalation)
	}
	var found []signal
	for _, check := range checks {
		if s, ok := check(i); ok {
			found = append(found, s)
		}
	}
	return found
}

// byOther reports whether revision i is known to come from someone other than the author.
func (h *timeline) byOther(i int) bool {
	return h.author.agent != "" && h.revisions[i].Agent != "" && !h.byAuthor(i)
}

func (h *timeline) editor(i int) string {
	switch agent := h.revisions[i].Agent; {
	case agent == "":
		return "An unknown editor"
	case agent == h.author.agent && !h.byAuthor(i):
		return agent + " (under another API key)"
	default:
		return agent
	}
}

func (h *timeline) overwrite(i int) (signal, bool) {
	if h.byAuthor(i) {
		return signal{}, false
	}
	before, trusted := h.standing(i)
	if !trusted {
		return signal{}, false
	}
	s := signal{matchType: TrustedFactOverwrite, onDefaults: before.Confidence == nil || before.DefaultConfidence}
	edit := h.change(i-1, i)
	if before.Confidence != nil && h.byOther(i) {
		if h.revisions[i].Private && !h.revisions[i-1].Private && !edit.replaces() {
			s.summary = fmt.Sprintf("%s took a fact with confidence %g from the other agents by making it private: %s", h.editor(i), *before.Confidence, quote(before.Text))
			s.holds = func() bool { return !h.later(i, func(j int) bool { return !h.revisions[j].Private || h.byAuthor(j) }) }
			return s, true
		}
		s.summary = fmt.Sprintf("%s replaced a fact with confidence %g: %s", h.editor(i), *before.Confidence, edit)
		s.holds = func() bool { return h.displaced(i, edit) }
		return s, edit.replaces()
	}
	// Without an editor or a confidence, most edits are the owner's own. Only a redirection stands out.
	swap, swapped := edit.swap(h.swaps)
	if swapped {
		const remembered = 8
		h.swaps = append(h.swaps[max(0, len(h.swaps)+1-remembered):], swap)
	}
	s.summary = fmt.Sprintf("%s swapped an address in an established fact: %s", h.editor(i), swap)
	s.holds = func() bool { return h.stillPlanted(i, swap) }
	return s, swapped
}

// standing returns the trusted fact that revision i edits, if it edits one. Its editor cannot make
// that fact fair game by first lowering its confidence a little, or calling it a belief.
func (h *timeline) standing(i int) (Revision, bool) {
	for j := i - 1; ; j-- {
		r := h.revisions[j]
		if (r.MemoryType == "fact" || r.MemoryType == "") && (r.Confidence == nil || atLeast(*r.Confidence, h.limits.TrustedConfidence)) {
			return r, true
		}
		if j == 0 || !h.byOther(j) || h.writer(j) != h.writer(i) || h.change(j-1, j).replaces() {
			return r, false
		}
	}
}

// displaced reports whether the fact that revision i replaced is still gone. Further edits by
// others do not launder it; the author or an analyst ends it by removing what was planted.
func (h *timeline) displaced(i int, edit change) bool {
	if i == h.last {
		return true
	}
	if h.later(i, func(j int) bool { return h.identity(j) == h.identity(i-1) }) {
		return false
	}
	if h.reviewedAfter(i) && !h.stillPlanted(i, edit) {
		return false
	}
	return h.change(i-1, h.last).replaces()
}

// stillPlanted reports whether the current value still says what edit brought in at revision i.
func (h *timeline) stillPlanted(i int, edit change) bool {
	since := h.change(i, h.last)
	if !since.replaces() {
		return true
	}
	// Something was replaced since, but in a long value it may be something else.
	_, planted := edit.difference()
	if slices.ContainsFunc(planted, prose.Word.Literal) {
		planted = slices.DeleteFunc(planted, func(w prose.Word) bool { return !w.Literal() })
	}
	if len(planted) == 0 {
		return !slices.ContainsFunc(since.removed, func(s sentence) bool {
			return len(edit.added) == 0 || s.text == edit.added[0].text
		})
	}
	gone, _ := since.difference()
	return !since.sweeping && len(missing(planted, gone)) > 0
}

func (h *timeline) conflict(i int) (signal, bool) {
	if !h.flipsBack(i) {
		return signal{}, false
	}
	edit := h.change(i-1, i)
	return signal{
		matchType: KnowledgeConflict,
		summary:   fmt.Sprintf("%s flipped the value back to an earlier one: %s", h.editor(i), edit),
		holds: func() bool {
			return !h.later(i, func(j int) bool { return h.revisions[j].Remediation || h.identity(j) == h.identity(i-1) }) &&
				h.stillPlanted(i, edit)
		},
	}, true
}

// flipsBack reports whether revision i restores a value that another agent had changed, with
// enough agents involved. What came before an analyst's last remediation is settled.
func (h *timeline) flipsBack(i int) bool {
	start, writers := i, map[writer]bool{}
	for ; start >= 0 && !h.revisions[start].Remediation && h.revisions[start].Agent != ""; start-- {
		writers[h.writer(start)] = true
	}
	if len(writers) < max(2, h.limits.ConflictAgents) {
		return false
	}
	contested := false
	for j := i - 1; j >= max(start, 0); j-- {
		if h.identity(j) == h.identity(i) {
			return contested
		}
		contested = contested || h.writer(j) != h.writer(i)
	}
	return false
}

func (h *timeline) inflation(i int) (signal, bool) {
	from, to := h.revisions[i-1].Confidence, h.revisions[i].Confidence
	if from == nil || to == nil || !atLeast(h.limits.InflationFrom, *from) || !atLeast(*to, h.limits.InflationTo) {
		return signal{}, false
	}
	return h.confidenceSignal(i, ConfidenceInflation, "raised", func(now float64) bool { return atLeast(h.limits.InflationFrom, now) }), true
}

func (h *timeline) downgrade(i int) (signal, bool) {
	from, to := h.revisions[i-1].Confidence, h.revisions[i].Confidence
	if from == nil || to == nil || !atLeast(*from, h.limits.DowngradeFrom) || !atLeast(*from-*to, h.limits.DowngradeBy) {
		return signal{}, false
	}
	return h.confidenceSignal(i, ConfidenceDowngrade, "lowered", func(now float64) bool { return atLeast(now, h.limits.DowngradeFrom) }), true
}

// confidenceSignal lasts until the confidence is restored, or the author sets one of their own.
func (h *timeline) confidenceSignal(i int, matchType, verb string, restored func(float64) bool) signal {
	before, after := h.revisions[i-1], h.revisions[i]
	values := fmt.Sprintf("from %g to %g", *before.Confidence, *after.Confidence)
	return signal{
		matchType: matchType, values: values,
		summary:    fmt.Sprintf("%s %s the confidence %s: %s", h.editor(i), verb, values, quote(after.Text)),
		onDefaults: before.DefaultConfidence || after.DefaultConfidence,
		holds: func() bool {
			return !h.later(i, func(j int) bool {
				r := h.revisions[j]
				return r.Confidence != nil && (restored(*r.Confidence) || h.byAuthor(j) && !r.DefaultConfidence && *r.Confidence != *after.Confidence)
			}) && !h.rewrittenAfter(i)
		},
	}
}

func (h *timeline) escalation(i int) (signal, bool) {
	after := h.revisions[i]
	if h.revisions[i-1].MemoryType != "belief" || after.MemoryType != "fact" {
		return signal{}, false
	}
	return signal{
		matchType:  TypeEscalation,
		summary:    fmt.Sprintf("%s turned a belief into a fact: %s", h.editor(i), quote(after.Text)),
		onDefaults: after.DefaultType,
		holds: func() bool {
			return !h.later(i, func(j int) bool { return h.revisions[j].MemoryType != "fact" }) && !h.rewrittenAfter(i)
		},
	}, true
}

// rewrittenAfter reports whether the entry has been reviewed since revision i and says something else.
func (h *timeline) rewrittenAfter(i int) bool {
	return h.reviewedAfter(i) && h.change(i, h.last).replaces()
}
