package triage

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// LongestNote is the limit on a note, in characters.
const LongestNote = 4000

// A Decision is a new status, a note, or both.
type Decision struct {
	Status models.Status
	Note   string
}

// A Selection is the findings that IDs lists, or else those up to NewestID that Matching matches.
type Selection struct {
	IDs      []int64
	Matching *Filter
	NewestID int64
}

// An Outcome says what an action did.
type Outcome struct {
	Changed int
	// Skipped findings were already as asked, or gone; for an undo, they had changed since.
	Skipped int
	// Batch is what Undo takes.
	Batch string
}

// Redact masks the secrets in something that a person typed.
func Redact(text string) string {
	return detectors.Redact(text, engine.New(detectors.Secret, detectors.PII).Scan(text), detectors.MaskSensitive)
}

func (d Decision) check() (Decision, error) {
	d.Status, d.Note = models.Status(strings.ToLower(strings.TrimSpace(string(d.Status)))), strings.TrimSpace(d.Note)
	if d.Status == "" && d.Note == "" {
		return d, fault.Invalid("note", "Give a status or a note.")
	}
	if d.Status != "" && !slices.Contains(models.Statuses(), d.Status) {
		return d, fault.Invalid("status", "status must be one of %s.", strings.Join(names(models.Statuses()...), ", "))
	}
	if err := checkText("note", d.Note, LongestNote); err != nil {
		return d, err
	}
	d.Note = Redact(d.Note)
	return d, nil
}

// Decide applies a decision to findings, a few hundred to a transaction. If one fails, the outcome
// still says what the earlier ones did.
func (s *Service) Decide(ctx context.Context, p rbac.Principal, selection Selection, decision Decision) (Outcome, error) {
	if err := s.authorise(ctx, p); err != nil {
		return Outcome{}, err
	}
	decision, err := decision.check()
	if err != nil {
		return Outcome{}, err
	}
	act := action{name: "finding.note", note: decision.Note, alter: func(*models.Finding) bool { return true }}
	if decision.Status != "" {
		act.name, act.detail, act.batch = "finding.status", string(decision.Status), rand.Text()
		act.alter = func(f *models.Finding) bool {
			moved := f.Status != decision.Status
			f.Status = decision.Status
			return moved || decision.Note != ""
		}
	}
	return s.apply(ctx, p, selection, act)
}

// Undo puts back the statuses that a decision changed, except where they have changed again.
func (s *Service) Undo(ctx context.Context, p rbac.Principal, batch string) (Outcome, error) {
	if err := s.authorise(ctx, p); err != nil {
		return Outcome{}, err
	}
	if err := checkText("batch", batch, longestFilter); err != nil {
		return Outcome{}, err
	}
	var moves []struct {
		models.FindingEvent
		Overtaken bool
	}
	err := s.store.DB.Read(ctx).Raw(`SELECT finding_id, from_status, to_status, EXISTS (SELECT 1 FROM finding_events later
			WHERE later.finding_id = e.finding_id AND later.id > e.id AND later.from_status <> later.to_status) AS overtaken
		FROM finding_events e WHERE tenant_id = ? AND batch = ? AND batch <> '' AND from_status <> to_status`, p.TenantID, batch).Scan(&moves).Error
	if err != nil {
		return Outcome{}, err
	}
	if len(moves) == 0 {
		return Outcome{}, fault.NotFound("change to undo")
	}
	ids, undoable := make([]int64, len(moves)), map[int64]*models.FindingEvent{}
	for i := range moves {
		if ids[i] = moves[i].FindingID; !moves[i].Overtaken {
			undoable[ids[i]] = &moves[i].FindingEvent
		}
	}
	return s.apply(ctx, p, Selection{IDs: ids}, action{name: "finding.undo", note: "Undone.", alter: func(f *models.Finding) bool {
		move := undoable[f.ID]
		if move == nil || f.Status != move.ToStatus {
			return false
		}
		f.Status = move.FromStatus
		return true
	}})
}

// An action changes findings. name and detail go to the audit log, note to each finding's events.
type action struct {
	name, detail, note, batch string
	// alter reports whether there is anything to save.
	alter func(*models.Finding) bool
}

func (s *Service) apply(ctx context.Context, p rbac.Principal, selection Selection, act action) (Outcome, error) {
	outcome := Outcome{Batch: act.batch}
	ids, err := s.selected(ctx, p, selection)
	if err != nil {
		return outcome, err
	}
	for some := range slices.Chunk(ids, database.MaxList) {
		var changed int
		err := s.store.DB.Write(ctx, func(tx *database.Tx) (err error) {
			changed, err = s.save(tx, p, some, act)
			return err
		})
		if err != nil {
			return outcome, err
		}
		outcome.Changed, outcome.Skipped = outcome.Changed+changed, outcome.Skipped+len(some)-changed
	}
	return outcome, nil
}

func (s *Service) selected(ctx context.Context, p rbac.Principal, selection Selection) ([]int64, error) {
	if selection.Matching == nil {
		if len(selection.IDs) == 0 {
			return nil, fault.Invalid("id", "Select at least one finding.")
		}
		if len(selection.IDs) == 1 {
			_, err := s.Get(ctx, p, selection.IDs[0])
			return selection.IDs, err
		}
		return slices.Compact(slices.Sorted(slices.Values(selection.IDs))), nil
	}
	found, err := s.search(ctx, p, *selection.Matching)
	if err != nil {
		return nil, err
	}
	var ids []int64
	err = found.matching(ctx, found.criteria).Where("severity BETWEEN ? AND ?", found.lowest, found.highest).
		Where("id <= ?", selection.NewestID).Order("id").Pluck("id", &ids).Error
	return ids, err
}

func (s *Service) save(tx *database.Tx, p rbac.Principal, ids []int64, act action) (int, error) {
	// Entries are locked before their findings, as a write does, since a verdict may release a version.
	var entryIDs []int64
	if err := ofTenant(tx.Table("findings"), p.TenantID).Where("id IN ?", ids).Distinct().Pluck("entry_id", &entryIDs).Error; err != nil {
		return 0, err
	}
	if _, err := memory.LockEntries(tx, p.TenantID, entryIDs); err != nil {
		return 0, err
	}
	stored, err := byID(models.ForUpdate(tx.DB), p.TenantID, ids)
	if err != nil {
		return 0, err
	}
	var changes []findings.Change
	for _, f := range stored {
		if change := findings.Edit(f); act.alter(f) {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return 0, nil
	}
	if err := s.store.Findings.Update(tx, changes, p.Actor(), act.note, act.batch); err != nil {
		return 0, err
	}
	events := make([]*models.AuditEvent, len(changes))
	for i, change := range changes {
		detail := act.detail
		if change.Before.Status != change.Finding.Status {
			detail = fmt.Sprintf("%s to %s", change.Before.Status, change.Finding.Status)
		}
		events[i] = p.Did(act.name, audit.Target("finding", change.Finding.ID), detail)
	}
	return len(changes), audit.Record(tx, events...)
}
