package respond

import (
	"context"
	"fmt"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// entriesAtOnce keeps the transactions of a large revert short, so that agents' writes go on.
const entriesAtOnce = 200

// apply remedies entries in one transaction, as steps of a response, which is stored if it is new.
func (s *Service) apply(ctx context.Context, p rbac.Principal, response *models.Response, remedies []memory.Remedy) ([]*memory.Remediation, error) {
	var stored models.Response
	done, err := s.store.Memory.Remediate(ctx, p, remedies, func(tx *database.Tx, done []*memory.Remediation) error {
		if stored = *response; stored.ID == 0 {
			stored.TenantID, stored.Actor, stored.CreatedAt = p.TenantID, p.Actor(), tx.Now
			if err := tx.Create(&stored).Error; err != nil {
				return err
			}
		}
		stored.Entries += int64(len(done))
		steps := make([]*models.ResponseStep, len(done))
		for i, one := range done {
			steps[i] = &models.ResponseStep{ResponseID: stored.ID, EntryID: one.EntryID, Number: one.Written.Number}
		}
		if err := database.Insert(tx, steps, ""); err != nil {
			return err
		}
		if err := tx.Run("UPDATE responses SET entries = ? WHERE id = ?", stored.Entries, stored.ID); err != nil {
			return err
		}
		action, detail := "radius.contain", fmt.Sprintf("%d entries, from entry %d", len(done), stored.EntryID)
		if stored.AgentID != "" {
			action, detail = "agent.revert", fmt.Sprintf("%d entries of %s", len(done), stored.AgentID)
		}
		return audit.Record(tx, p.Did(action, audit.Target("response", stored.ID), detail))
	})
	if err == nil {
		*response = stored
	}
	return done, err
}

// standing lists the latest responses to an entry or an agent that have not been undone.
func (s *Service) standing(ctx context.Context, of models.Response) ([]*models.Response, error) {
	const latest = 5
	return database.Find[models.Response](s.store.DB.Read(ctx).
		Where("tenant_id = ? AND entry_id = ? AND agent_id = ? AND undone_at = 0", of.TenantID, of.EntryID, of.AgentID).Order("id DESC").Limit(latest))
}

// Undo takes back a containment or an agent's revert. It skips the entries that have changed since.
func (s *Service) Undo(ctx context.Context, p rbac.Principal, responseID int64) (restored, skipped int64, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return 0, 0, err
	}
	response, err := models.Get[models.Response](s.store.DB.Read(ctx), p.TenantID, responseID, "containment or revert")
	if err != nil {
		return 0, 0, err
	}
	if response.UndoneAt != 0 {
		return 0, 0, fault.Conflict("That has already been undone.").WithCode("ALREADY_UNDONE")
	}
	for after := int64(0); ; {
		var remedies []memory.Remedy
		err := untilFresh(func() error {
			remedies = nil
			err := s.store.DB.Read(ctx).Raw(`SELECT 'undo' AS kind, s.entry_id, e.latest_number AS expected FROM response_steps s
				JOIN entries e ON e.id = s.entry_id
				JOIN versions v ON v.entry_id = s.entry_id AND v.number = s.number AND v.state <> 'reverted'
				WHERE s.response_id = ? AND s.entry_id > ? AND (e.latest_number = s.number OR v.state = 'quarantined' AND NOT EXISTS
					(SELECT 1 FROM versions later WHERE later.entry_id = s.entry_id AND later.number > s.number AND later.state NOT IN ('held', 'reverted')))
				ORDER BY s.entry_id LIMIT ?`, response.ID, after, entriesAtOnce).Scan(&remedies).Error
			if err == nil && len(remedies) > 0 {
				_, err = s.store.Memory.Remediate(ctx, p, remedies, nil)
			}
			return err
		})
		if err != nil {
			return restored, 0, err
		}
		if len(remedies) == 0 {
			break
		}
		restored, after = restored+int64(len(remedies)), remedies[len(remedies)-1].EntryID
	}
	return restored, response.Entries - restored, s.store.DB.Write(ctx, func(tx *database.Tx) error {
		if err := tx.Run("UPDATE responses SET undone_at = ? WHERE id = ?", tx.Now, response.ID); err != nil {
			return err
		}
		return audit.Record(tx, p.Did("response.undo", audit.Target("response", response.ID), fmt.Sprintf("%d entries", restored)))
	})
}

// untilFresh plans and applies again while an agent's write comes between the two.
func untilFresh(attempt func() error) (err error) {
	const attempts = 5
	for range attempts {
		if err = attempt(); fault.From(err) == nil || fault.From(err).Code != staleCode {
			break
		}
	}
	return err
}
