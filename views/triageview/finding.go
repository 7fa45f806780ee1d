package triageview

import (
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
)

// Finding is what a finding's page shows.
type Finding struct {
	triage.Case
	People   []models.Person
	ViewerID int64
	// Query is the list that it was opened from, and Queue its place there.
	Query Query
	Queue triage.Around
}

func (f Finding) info() detectors.Info {
	info, _ := memory.Describe(f.Type)
	return info
}

func (f Finding) self() string { return f.Query.At(FindingPath(f.ID)) }

func (f Finding) list() string {
	if f.Query.Lane == "" {
		f.Query.Lane = string(f.Lane)
	}
	return f.Query.At(FindingsPath)
}

func (f Finding) previous() *models.Finding {
	if at := slices.IndexFunc(f.Queue.Findings, func(other *models.Finding) bool { return other.ID == f.ID }); at > 0 {
		return f.Queue.Findings[at-1]
	}
	return nil
}

// onward is where acting leads: the next finding of the list, or back to the list after the last.
func (f Finding) onward() string {
	switch {
	case f.Query.Lane == "":
		return f.self()
	case f.Queue.Following == nil:
		return f.list()
	}
	if last := len(f.Queue.Findings) - 1; last >= 0 && f.Queue.Findings[last].ID == f.ID {
		f.Query.Cursor = f.Queue.Next
	}
	return f.Query.At(FindingPath(f.Queue.Following.ID))
}

func (f Finding) target(next string) decisionTarget {
	return decisionTarget{url: FindingsPath + "/decide", next: next, findingID: f.ID, viewerID: f.ViewerID}
}

func (f Finding) canRevert() bool {
	return f.Status.Active() && f.VersionNumber > 1 && !f.Held && !f.In.Entry.Quarantined
}

// excerptAdds is false where the excerpt only repeats a signal.
func (f Finding) excerptAdds() bool {
	return f.Excerpt != "" && !slices.ContainsFunc(f.Signals.V, func(signal detectors.Signal) bool { return signal.Detail == f.Excerpt })
}

func (f Finding) certainty() string {
	switch {
	case f.Verification == detectors.Live:
		return "Confirmed: the vendor says that this key works."
	case f.Verification == detectors.Heuristic:
		return "Potential: nothing proves it, so it may be harmless."
	case f.Category == detectors.Secret || f.Category == detectors.PII || len(f.Signals.V) < 2:
		return "Confirmed by its form."
	}
	return "Confirmed: independent signals agree."
}

func resolutionText(how models.Resolution) string {
	return map[models.Resolution]string{
		models.ByPerson: "by a person", models.ByAbsence: "because the entry no longer shows it",
		models.ByQuarantine: "by quarantine", models.ByRevert: "by a revert",
	}[how]
}
