package respond

import (
	"context"
	"maps"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Standing is what has become of an entry's part in a radius.
type Standing string

// The standings.
const (
	// Served says that agents get an affected version now.
	Served Standing = "served"
	// Held says that policy keeps the affected version back, and agents get nothing in its place.
	Held Standing = "held"
	// Replaced says that agents now get a version that is not affected.
	Replaced    Standing = "replaced"
	Quarantined Standing = "quarantined"
	// Gone says that an imported entry has left its source.
	Gone Standing = "gone"
)

// A Target is an entry that a containment could quarantine.
type Target struct {
	// Write is the entry's strongest link, and of those the nearest.
	*Write
	Standing Standing
	// from is the number of its first affected version.
	from int64
}

// Open reports whether there is anything left to quarantine.
func (t *Target) Open() bool { return t.Standing != Quarantined && t.Standing != Gone }

// Advised reports whether a containment takes it unless told otherwise. Quarantining an entry
// that has been put right would only take a good value from agents.
func (t *Target) Advised() bool { return t.Tainted && (t.Standing == Served || t.Standing == Held) }

func targetsOf(r *Radius) (targets []*Target) {
	byEntry := map[int64]*Target{}
	for _, tainted := range []bool{true, false} {
		for _, w := range slices.Concat(r.Origins, r.Writes) {
			target := byEntry[w.Entry.ID]
			if w.Tainted != tainted || target != nil && target.Tainted != tainted {
				continue
			}
			if target == nil {
				target = &Target{Write: w, Standing: Replaced, from: w.Version.Number}
				byEntry[w.Entry.ID], targets = target, append(targets, target)
			}
			target.from = min(target.from, w.Version.Number)
			switch entry := w.Entry; {
			case entry.Quarantined:
				target.Standing = Quarantined
			case entry.CurrentVersionID == w.Version.ID:
				target.Standing = Served
			case entry.CurrentVersionID == 0 && w.Version.State == models.Held:
				target.Standing = Held
			case entry.CurrentVersionID == 0 && target.Standing != Held:
				target.Standing = Gone
			}
		}
	}
	return targets
}

// A Choice says what a containment quarantines.
type Choice struct {
	// Expected is the origin's latest version number when the person looked, or 0 to take any.
	Expected int64
	// Also holds ids of entries to quarantine besides the advised ones.
	Also []int64
	// Only, if not nil, takes the place of all that: the entries that a person ticked, each with its
	// latest version number at the time.
	Only map[int64]int64
	// DryRun changes nothing.
	DryRun bool
}

// A Containment is what Contain did, or would do.
type Containment struct {
	// Response is what Undo takes. Its ID is 0 for a dry run.
	Response     models.Response
	Radius       *Radius
	Remediations []*memory.Remediation
}

// Contain quarantines a subject's entry and its copies, in one transaction.
func (s *Service) Contain(ctx context.Context, p rbac.Principal, subject Subject, choice Choice) (*Containment, error) {
	r, err := s.Radius(ctx, p, subject)
	if err != nil {
		return nil, err
	}
	remedies, err := choice.remedies(r)
	if err != nil {
		return nil, err
	}
	c := &Containment{Radius: r, Response: models.Response{EntryID: r.Entry.ID}}
	if choice.DryRun {
		c.Remediations, err = s.store.Memory.Preview(ctx, p, remedies...)
	} else {
		c.Remediations, err = s.apply(ctx, p, &c.Response, remedies)
	}
	return c, err
}

const staleCode = "STALE_VERSION"

func (c Choice) remedies(r *Radius) (remedies []memory.Remedy, err error) {
	if c.Expected != 0 && c.Expected != r.Entry.LatestNumber {
		return nil, fault.Conflict("The entry changed since you looked: it is at version %d, not %d. Look again.", r.Entry.LatestNumber, c.Expected).WithCode(staleCode)
	}
	asked := map[int64]int64{}
	for _, id := range c.Also {
		asked[id] = 0
	}
	maps.Copy(asked, c.Only)
	for _, target := range r.Targets {
		seen, wanted := asked[target.Entry.ID]
		delete(asked, target.Entry.ID)
		if seen != 0 && seen != target.Entry.LatestNumber {
			return nil, fault.Conflict("An entry changed since you looked, so nothing was quarantined. Look again.").WithCode(staleCode)
		}
		if wanted && target.Open() || c.Only == nil && target.Advised() {
			remedies = append(remedies, memory.Remedy{Kind: memory.Quarantine, EntryID: target.Entry.ID, From: target.from, Expected: target.Entry.LatestNumber})
		}
	}
	switch {
	case len(asked) > 0:
		return nil, fault.Invalid("include", "Entry %d is not in this blast radius.", slices.Min(slices.Collect(maps.Keys(asked))))
	case len(remedies) > 0:
		return remedies, nil
	case c.Only != nil:
		return nil, fault.Invalid("entry", "Tick at least one entry to quarantine.")
	}
	return nil, fault.Conflict("There is nothing to contain: agents no longer get the affected versions, or any copy of them.").WithCode("NOTHING_TO_CONTAIN")
}
