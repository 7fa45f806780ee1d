package respond

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Compromise is an agent, and the time from which its writes are not to be trusted.
type Compromise struct {
	AgentID string
	Since   models.Time
}

// Keep is the Action of a step that leaves an entry as it is, because a later edit stands.
const Keep memory.RemedyKind = "keep"

// A Step is what reverting an agent's writes does to one entry.
type Step struct {
	Entry *models.Entry
	// Action is Revert, Keep, or Quarantine where there is nothing to go back to.
	Action memory.RemedyKind
	// Suspect is the first version that is withdrawn; for Keep, the first that the agent wrote.
	Suspect *models.Version
	// Result is the version whose value agents get afterwards, or nil.
	Result *models.Version
	// Lingers says that Result, though another agent's, still holds text that this one brought in.
	Lingers bool
}

// A Plan is the preview of a revert.
type Plan struct {
	// Steps are those of the earliest writes; More says that there are others.
	Steps []Step
	More  bool
	// Writes counts all the versions that the agent wrote since the time.
	Writes int64
}

// Count counts the steps with an action.
func (p Plan) Count(action memory.RemedyKind) (n int) {
	for _, step := range p.Steps {
		if step.Action == action {
			n++
		}
	}
	return n
}

func (s *Service) admit(ctx context.Context, p rbac.Principal, c Compromise) error {
	err := cmp.Or(s.authorise(ctx, p), CheckAgent(c.AgentID))
	switch {
	case err != nil:
		return err
	case c.Since == 0:
		return fault.Invalid("since", "Give the time from which to revert, such as 2027-01-05 14:30.")
	case c.Since > models.Now():
		return fault.Invalid("since", "That time is in the future. Times without a zone are UTC.")
	}
	return nil
}

// PlanRevert says what RevertAgent would do, and changes nothing.
func (s *Service) PlanRevert(ctx context.Context, p rbac.Principal, c Compromise) (plan Plan, err error) {
	const batches = 5
	if err := s.admit(ctx, p, c); err != nil {
		return plan, err
	}
	walk := s.walk(ctx, p, c)
	for range batches {
		ids, more, err := walk.next()
		if err != nil {
			return plan, err
		}
		steps, err := s.plan(ctx, c, ids)
		if err != nil {
			return plan, err
		}
		plan.Steps, plan.More = append(plan.Steps, steps...), more
		if !more {
			break
		}
	}
	// What needs a person's eye comes first.
	rank := func(step Step) int {
		if step.Lingers {
			return -1
		}
		return slices.Index([]memory.RemedyKind{Keep, memory.Revert, memory.Quarantine}, step.Action)
	}
	slices.SortStableFunc(plan.Steps, func(a, b Step) int { return rank(a) - rank(b) })
	err = models.Of[models.Version](s.store.DB.Read(ctx), p.TenantID).Where("agent_id = ? AND written_at >= ?", c.AgentID, c.Since).Count(&plan.Writes).Error
	return plan, err
}

// A Reversal is what RevertAgent did.
type Reversal struct {
	// Response is what Undo takes. Its ID is 0 if nothing changed.
	Response                    models.Response
	Reverted, Quarantined, Kept int
	// More says that time ran out. Asking again goes on from there.
	More bool
}

// revertTime keeps one request within what proxies wait for.
const revertTime = 25 * time.Second

// RevertAgent withdraws what an agent wrote since a time, wherever that is what agents now get.
func (s *Service) RevertAgent(ctx context.Context, p rbac.Principal, c Compromise) (done Reversal, err error) {
	if err := s.admit(ctx, p, c); err != nil {
		return done, err
	}
	done.Response.AgentID = c.AgentID
	walk, began := s.walk(ctx, p, c), time.Now()
	for done.More = true; done.More && (done.Response.ID == 0 || time.Since(began) < revertTime); {
		var ids []int64
		var plan Plan
		if ids, done.More, err = walk.next(); err != nil {
			return done, err
		}
		err = untilFresh(func() (err error) {
			plan.Steps, err = s.plan(ctx, c, ids)
			var remedies []memory.Remedy
			for _, step := range plan.Steps {
				if step.Action != Keep {
					remedies = append(remedies, memory.Remedy{Kind: step.Action, EntryID: step.Entry.ID, From: step.Suspect.Number, Expected: step.Entry.LatestNumber})
				}
			}
			if err == nil && len(remedies) > 0 {
				_, err = s.apply(ctx, p, &done.Response, remedies)
			}
			return err
		})
		if err != nil {
			return done, err
		}
		done.Reverted, done.Quarantined, done.Kept = done.Reverted+plan.Count(memory.Revert), done.Quarantined+plan.Count(memory.Quarantine), done.Kept+plan.Count(Keep)
	}
	return done, nil
}

// A walk goes through the entries in which an agent has admitted versions since a time, each once.
type walk struct {
	db       database.Reader
	tenantID int64
	Compromise
	afterID int64
	seen    map[int64]bool
}

func (s *Service) walk(ctx context.Context, p rbac.Principal, c Compromise) *walk {
	return &walk{db: s.store.DB.Reader(ctx), tenantID: p.TenantID, Compromise: c, seen: map[int64]bool{}}
}

func (w *walk) next() (entryIDs []int64, more bool, err error) {
	var rows []struct{ ID, EntryID, WrittenAt int64 }
	err = models.Of[models.Version](w.db.DB, w.tenantID).Select("id, entry_id, written_at").
		Where("agent_id = ? AND written_at >= ? AND (written_at > ? OR id > ?) AND state = ?", w.AgentID, w.Since, w.Since, w.afterID, models.Admitted).
		Order("written_at, id").Limit(entriesAtOnce).Scan(&rows).Error
	for _, row := range rows {
		if w.Since, w.afterID = models.Time(row.WrittenAt), row.ID; !w.seen[row.EntryID] {
			w.seen[row.EntryID], entryIDs = true, append(entryIDs, row.EntryID)
		}
	}
	return entryIDs, len(rows) == entriesAtOnce, err
}

func (s *Service) plan(ctx context.Context, c Compromise, entryIDs []int64) (steps []Step, err error) {
	if len(entryIDs) == 0 {
		return nil, nil
	}
	var entry *models.Entry
	var versions []*models.Version
	finish := func() {
		if step, ok := c.step(entry, versions, s.newTexts()); ok {
			steps = append(steps, step)
		}
	}
	query := s.store.DB.Read(ctx).Table("entries").Joins("JOIN versions ON versions.entry_id = entries.id").
		Where("entries.id IN ?", entryIDs).Order("entries.id, versions.number")
	err = memory.EachItem(query, func(item memory.Item) error {
		if entry == nil || entry.ID != item.Entry.ID {
			finish()
			entry, versions = item.Entry, nil
		}
		if state := item.Version.State; state != models.Held && state != models.Reverted && s.store.Memory.Intact(item) {
			versions = append(versions, item.Version)
		}
		return nil
	})
	finish()
	return steps, err
}

// step decides about one entry, given the versions that are or once were its current one.
func (c Compromise) step(entry *models.Entry, versions []*models.Version, texts texts) (step Step, ok bool) {
	written := func(v *models.Version) bool { return v.AgentID == c.AgentID && v.WrittenAt >= c.Since }
	first := slices.IndexFunc(versions, written)
	if first < 0 || entry.CurrentVersionID == 0 {
		return step, false
	}
	suspect := func(v *models.Version) bool {
		if v.Remedy == "" || v.State != models.Admitted {
			return written(v) && v.State == models.Admitted
		}
		// A person's revert may have brought back one of the agent's values.
		source := slices.IndexFunc(versions, func(earlier *models.Version) bool { return bytes.Equal(earlier.Digest, v.Digest) })
		return written(versions[source])
	}
	keep := len(versions) - 1
	for keep >= 0 && suspect(versions[keep]) {
		keep--
	}
	step = Step{Entry: entry, Action: memory.Revert}
	if keep == len(versions)-1 {
		step.Action, step.Suspect = Keep, versions[first]
	} else {
		step.Suspect = versions[keep+1]
	}
	if keep < 0 || versions[keep].State != models.Admitted {
		step.Action = memory.Quarantine
		return step, true
	}
	if step.Result = versions[keep]; keep > first {
		before := ""
		if first > 0 {
			before = texts.of(entry, versions[first-1])
		}
		step.Lingers = poisoning.NewClaim(before, texts.of(entry, versions[first])).In(texts.of(entry, step.Result))
	}
	return step, true
}
