// Package findings keeps the stored findings in step with what writes, reads and scans see.
package findings

import (
	"cmp"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Change is a finding as it now is, and as it was. Before is nil for a new one.
type Change struct {
	Finding *models.Finding
	Before  *models.Finding
}

// Edit starts a change to a finding: alter the finding, then pass the change to Update.
func Edit(f *models.Finding) Change { return Change{Finding: f, Before: new(*f)} }

// Opened reports whether the finding is new, or has come back.
func (c Change) Opened() bool {
	return c.Finding.Status.Active() && (c.Before == nil || !c.Before.Status.Active())
}

// Closed reports whether the finding no longer needs anyone.
func (c Change) Closed() bool {
	return !c.Finding.Status.Active() && c.Before != nil && c.Before.Status.Active()
}

func (c Change) moved() bool { return c.Before != nil && c.Before.Status != c.Finding.Status }

func (c Change) newsworthy() bool {
	return c.Before == nil || c.moved() || c.Before.Severity != c.Finding.Severity || c.Before.Verification != c.Finding.Verification
}

// A Listener is told, in the transaction that does it, of findings that are new or have changed
// status, severity or verification. They may belong to several tenants.
type Listener func(*database.Tx, []Change) error

// A Service stores findings.
type Service struct{ listeners []Listener }

// Listen adds a listener. Call it before serving.
func (s *Service) Listen(listener Listener) { s.listeners = append(s.listeners, listener) }

// Update stores changes, and an event for each that changed status or has a note. Load the
// findings with models.ForUpdate. actor is empty where they changed by themselves, and batch ties
// together what one Undo takes back.
func (s *Service) Update(tx *database.Tx, changes []Change, actor, note, batch string) error {
	fresh := 0
	for _, change := range changes {
		if change.Before == nil {
			fresh++
		}
	}
	ids, err := tx.NextIDs("findings", fresh)
	if err != nil {
		return err
	}
	var rows []*models.Finding
	var events []*models.FindingEvent
	var news []Change
	for _, change := range changes {
		f, from := change.Finding, change.Finding.Status
		if change.Before == nil {
			f.ID, f.FirstSeen, ids = ids[0], cmp.Or(f.FirstSeen, tx.Now), ids[1:]
		} else {
			from = change.Before.Status
		}
		settle(change, tx.Now, actor)
		if rows = append(rows, f); change.newsworthy() {
			news = append(news, change)
		}
		if change.moved() || note != "" {
			events = append(events, &models.FindingEvent{
				TenantID: f.TenantID, FindingID: f.ID, At: tx.Now, Actor: actor, FromStatus: from, ToStatus: f.Status, Note: note, Batch: batch,
			})
		}
	}
	slices.SortFunc(rows, func(a, b *models.Finding) int { return cmp.Compare(a.ID, b.ID) })
	if err := database.Insert(tx, rows, overwrite); err != nil {
		return err
	}
	if err := database.Insert(tx, events, ""); err != nil || len(news) == 0 {
		return err
	}
	for _, listener := range s.listeners {
		if err := listener(tx, news); err != nil {
			return err
		}
	}
	return nil
}

var overwrite = database.Overwriting("version_id", "version_number", "severity", "verification", "lane", "status", "resolution", "held",
	"occurrences", "reopened", "assignee_id", "last_seen", "closed_at", "agent_id", "title", "excerpt", "signals")

// settle fills the fields that follow from the status and the verification.
func settle(change Change, now models.Time, actor string) {
	f := change.Finding
	f.Lane, f.LastSeen = models.LaneOf(f.Verification), cmp.Or(f.LastSeen, now)
	switch {
	case f.Status.Active():
		f.ClosedAt = 0
	case f.ClosedAt == 0:
		f.ClosedAt = now
	}
	switch {
	case f.Status != models.Resolved:
		f.Resolution = ""
	case f.Resolution == "" && actor != "":
		f.Resolution = models.ByPerson
	case f.Resolution == "":
		f.Resolution = models.ByAbsence
	}
}
