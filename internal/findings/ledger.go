package findings

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Look is what one examination of an entry saw.
type Look struct {
	EntryID int64
	// Seen are the problems found, as findings that are not stored yet.
	Seen []*models.Finding
	// Covers reports whether this look would have seen a finding, were its problem still there.
	// It is nil for a look that can resolve nothing.
	Covers func(*models.Finding) bool
	// Written is set where an agent has just written what was seen.
	Written bool
}

// A Ledger holds the findings of some entries, and collects changes to them.
type Ledger struct {
	byEntry map[int64][]*models.Finding
	changes []Change
	changed map[*models.Finding]bool
	// again are the findings that were seen again just as they were.
	again []int64
}

// Open loads the findings of entries. To save the ledger, pass models.ForUpdate of a transaction
// that holds the entries' locks.
func Open(db *gorm.DB, entryIDs []int64) (*Ledger, error) {
	stored, err := database.FindIn[models.Finding](db, "entry_id IN ?", entryIDs)
	ledger := &Ledger{byEntry: map[int64][]*models.Finding{}, changed: map[*models.Finding]bool{}}
	for _, f := range stored {
		ledger.byEntry[f.EntryID] = append(ledger.byEntry[f.EntryID], f)
	}
	return ledger, err
}

// Of lists an entry's findings. Call Edit before altering one.
func (l *Ledger) Of(entryID int64) []*models.Finding { return l.byEntry[entryID] }

// Dismissed is the set of an entry's fingerprints that a person marked false positive.
func (l *Ledger) Dismissed(entryID int64) (dismissed map[string]bool) {
	for _, f := range l.byEntry[entryID] {
		if f.Status == models.FalsePositive {
			if dismissed == nil {
				dismissed = map[string]bool{}
			}
			dismissed[f.Fingerprint] = true
		}
	}
	return dismissed
}

// Edit notes that a finding is about to be altered.
func (l *Ledger) Edit(f *models.Finding) {
	if !l.changed[f] {
		l.changed[f], l.changes = true, append(l.changes, Edit(f))
	}
}

// Resolve closes a finding that is active.
func (l *Ledger) Resolve(f *models.Finding, how models.Resolution) {
	if f.Status.Active() {
		l.Edit(f)
		f.Status, f.Resolution = models.Resolved, how
	}
}

// Record opens, updates, reopens and resolves an entry's findings to match a look. It returns the
// stored finding for each one seen.
func (l *Ledger) Record(look Look, now models.Time) []*models.Finding {
	stored := l.byEntry[look.EntryID]
	if len(stored)+len(look.Seen) == 0 {
		return nil
	}
	byFingerprint := make(map[string]*models.Finding, len(stored))
	for _, f := range stored {
		byFingerprint[f.Fingerprint] = f
	}
	recorded, shown := make([]*models.Finding, 0, len(look.Seen)), map[*models.Finding]bool{}
	for _, seen := range look.Seen {
		f := byFingerprint[seen.Fingerprint]
		switch {
		case f == nil:
			f = new(*seen)
			f.EntryID, f.Status = look.EntryID, models.Open
			byFingerprint[f.Fingerprint], l.byEntry[look.EntryID] = f, append(l.byEntry[look.EntryID], f)
			l.changed[f], l.changes = true, append(l.changes, Change{Finding: f})
		case !shown[f]:
			l.refresh(f, seen, look.Written, now)
		}
		shown[f], recorded = true, append(recorded, f)
	}
	for _, f := range stored {
		// A key that is known to work stays a problem wherever it has gone.
		if !shown[f] && look.Covers != nil && f.Verification != detectors.Live && look.Covers(f) {
			l.Resolve(f, models.ByAbsence)
		}
	}
	return recorded
}

func (l *Ledger) refresh(f, seen *models.Finding, written bool, now models.Time) {
	reopens := f.Status == models.Resolved && (f.Resolution == models.ByAbsence || written && seen.VersionNumber > f.VersionNumber)
	verification := seen.Verification
	if f.Verification == detectors.Live {
		verification = detectors.Live
	}
	if !reopens && f.VersionID == seen.VersionID && f.Severity == seen.Severity && f.Verification == verification && f.Held == seen.Held &&
		f.Occurrences == seen.Occurrences && f.Title == seen.Title && f.Excerpt == seen.Excerpt && slices.Equal(f.Signals.V, seen.Signals.V) {
		l.again = append(l.again, f.ID)
		return
	}
	l.Edit(f)
	f.VersionID, f.VersionNumber, f.AgentID, f.Held = seen.VersionID, seen.VersionNumber, seen.AgentID, seen.Held
	f.Severity, f.Verification, f.Occurrences = seen.Severity, verification, seen.Occurrences
	f.Title, f.Excerpt, f.Signals, f.LastSeen = seen.Title, seen.Excerpt, seen.Signals, cmp.Or(seen.LastSeen, now)
	if reopens {
		f.Status = models.Open
		f.Reopened++
	}
}

// Tally counts the findings that the ledger opens and closes.
func (l *Ledger) Tally() (opened, closed int64) {
	for _, change := range l.changes {
		if change.Opened() {
			opened++
		} else if change.Closed() {
			closed++
		}
	}
	return opened, closed
}

// Save stores a ledger's changes. actor is empty where they happened by themselves.
func (s *Service) Save(tx *database.Tx, ledger *Ledger, actor string) error {
	for ids := range slices.Chunk(ledger.again, database.MaxList) {
		if err := tx.Exec("UPDATE findings SET last_seen = ? WHERE id IN ?", tx.Now, ids).Error; err != nil {
			return err
		}
	}
	return s.Update(tx, ledger.changes, actor, "", "")
}
