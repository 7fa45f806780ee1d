package credentials

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/liveness"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	recheckLive    = 24 * time.Hour
	recheckUnknown = 6 * time.Hour
	// recheckLimited is also how long a vendor that limits requests is left alone.
	recheckLimited = 10 * time.Minute
)

// Round asks each vendor whose turn it is about one key that is due. It returns how long to wait
// before the next round, or 0 if nothing is waiting.
func (s *Service) Round(ctx context.Context) (wait time.Duration, err error) {
	var all, tenants []int64
	db := s.store.DB.Read(ctx)
	if err := db.Table("tenants").Pluck("id", &all).Error; err != nil {
		return 0, err
	}
	for _, id := range all {
		if checking, err := s.checking(db, id); err != nil {
			return 0, err
		} else if checking == CheckingOn {
			tenants = append(tenants, id)
		}
	}
	if len(tenants) == 0 {
		return 0, nil
	}
	vendors := liveness.Vendors()
	busy, failures := make([]bool, len(vendors)), make([]error, len(vendors))
	var asking sync.WaitGroup
	for i, vendor := range vendors {
		asking.Go(func() { busy[i], failures[i] = s.askNext(ctx, vendor, tenants) })
	}
	if asking.Wait(); cmp.Or(busy...) {
		wait = max(s.Pace, time.Millisecond)
	}
	return wait, errors.Join(append(failures, s.confirmCopies(ctx, tenants))...)
}

type credentialRef struct {
	TenantID   int64
	Credential string
}

// confirmCopies confirms the new findings of keys that are already known to work.
func (s *Service) confirmCopies(ctx context.Context, tenants []int64) error {
	var behind []credentialRef
	err := s.store.DB.Read(ctx).Raw(`SELECT tenant_id, credential FROM credentials k WHERE tenant_id IN ? AND liveness = 'live' AND rotated_at = 0
		AND EXISTS (SELECT 1 FROM findings f WHERE f.tenant_id = k.tenant_id AND f.credential = k.credential AND f.credential <> ''
			AND f.verification <> 'confirmed' AND f.status <> 'false_positive') LIMIT 100`, tenants).Scan(&behind).Error
	for _, ref := range behind {
		err = errors.Join(err, s.store.DB.Write(ctx, func(tx *database.Tx) error {
			row, err := lock(tx, ref.TenantID, ref.Credential)
			if err != nil {
				return err
			}
			return s.align(tx, row, "", "The same key is known to work.", nil)
		}))
	}
	return err
}

// askNext checks the vendor's key that is most due, and reports whether it is worth coming back soon.
func (s *Service) askNext(ctx context.Context, vendor liveness.Vendor, tenants []int64) (again bool, err error) {
	var due credentialRef
	db, now := s.store.DB.Read(ctx), models.Now()
	var turn models.Time
	if err := db.Raw("SELECT next_at FROM vendor_turns WHERE vendor = ?", vendor.Name).Scan(&turn).Error; err != nil || turn > now {
		return turn <= now.Add(s.Pace), err
	}
	// An allowlisted key has no finding, and a dismissed one is not a key to send anywhere.
	err = db.Raw(`SELECT f.tenant_id, f.credential FROM findings f LEFT JOIN credentials k ON k.tenant_id = f.tenant_id AND k.credential = f.credential
		WHERE f.tenant_id IN ? AND f.category = 'secret' AND f.credential <> '' AND f.type IN ? AND f.status NOT IN ('false_positive', 'suppressed')
			AND (k.due_at IS NULL OR k.due_at BETWEEN 1 AND ?) ORDER BY coalesce(k.due_at, 2), f.id DESC LIMIT 1`, tenants, vendor.Types, now).Scan(&due).Error
	if err != nil || due.Credential == "" {
		return false, err
	}
	if mine, err := s.takeTurn(ctx, vendor, due); !mine || err != nil {
		return true, err
	}
	key, err := s.open(ctx, due)
	if err != nil {
		return true, err
	}
	answer := liveness.Answer{Liveness: models.Unknown, Note: "No stored copy of it could be opened.", Unsent: true}
	if key != "" {
		answer = vendor.Ask(ctx, s.client, key)
	}
	return true, s.record(context.WithoutCancel(ctx), vendor, due, answer)
}

// takeTurn claims the vendor's next request. It is stored before the key is sent, with the audit
// record, so that neither a crash nor a second node can send faster than the pace.
func (s *Service) takeTurn(ctx context.Context, vendor liveness.Vendor, ref credentialRef) (mine bool, err error) {
	err = s.store.DB.Write(ctx, func(tx *database.Tx) error {
		if checking, err := s.checking(tx.DB, ref.TenantID); checking != CheckingOn {
			return err
		}
		claim := tx.Exec(`INSERT INTO vendor_turns (vendor, next_at) VALUES (?, ?)
			ON CONFLICT (vendor) DO UPDATE SET next_at = excluded.next_at WHERE vendor_turns.next_at <= ?`, vendor.Name, tx.Now.Add(s.Pace), tx.Now)
		if mine = claim.RowsAffected > 0; !mine {
			return claim.Error
		}
		row, err := lock(tx, ref.TenantID, ref.Credential)
		if err != nil {
			return err
		}
		row.DueAt = tx.Now.Add(recheckLimited)
		event := &models.AuditEvent{TenantID: ref.TenantID, Actor: "liveness", Action: "secret.liveness", Target: "credential " + ref.Credential, Detail: vendor.Host}
		return cmp.Or(save(tx, row), audit.Record(tx, event))
	})
	return mine, err
}

// open returns the secret itself, from the first copy that holds it.
func (s *Service) open(ctx context.Context, ref credentialRef) (string, error) {
	const tried = 5
	items, err := memory.Items(copies(s.store.DB.Read(ctx), ref.TenantID).Where("c.credential = ?", ref.Credential).
		Joins("JOIN versions ON versions.id = c.version_id JOIN entries ON entries.id = c.entry_id").Limit(tried))
	for _, item := range items {
		pieces, _ := s.store.Memory.Pieces(item)
		for _, piece := range pieces {
			if s.store.Memory.Credential(ref.TenantID, piece.Value) == ref.Credential {
				return piece.Value, nil
			}
		}
	}
	return "", err
}

func (s *Service) record(ctx context.Context, vendor liveness.Vendor, ref credentialRef, answer liveness.Answer) error {
	return s.store.DB.Write(ctx, func(tx *database.Tx) error {
		row, err := lock(tx, ref.TenantID, ref.Credential)
		if err != nil {
			return err
		}
		// An unclear answer does not take back a clear one.
		clear := answer.Liveness == models.Live || answer.Liveness == models.Dead
		if row.Note = answer.Note; clear || row.Liveness != models.Live && row.Liveness != models.Dead {
			row.Liveness, row.CheckedAt = answer.Liveness, tx.Now
		}
		var reopen func(*models.Finding)
		// A key that still works was not rotated, whoever said so.
		if was := row.RotatedAt; answer.Liveness == models.Live && was != 0 {
			row.RotatedAt, row.RotatedBy, row.Note, reopen = 0, "", "It was marked rotated, but it still works.", reopening(was)
		}
		switch {
		case answer.SlowDown:
			row.DueAt = tx.Now.Add(recheckLimited)
			if err := tx.Run("UPDATE vendor_turns SET next_at = ? WHERE vendor = ?", int64(row.DueAt), vendor.Name); err != nil {
				return err
			}
		case answer.Liveness == models.Live:
			row.DueAt = tx.Now.Add(recheckLive)
		case answer.Liveness == models.Unknown && !answer.Unsent && row.RotatedAt == 0:
			row.DueAt = tx.Now.Add(recheckUnknown)
		default:
			row.DueAt = 0
		}
		if err := save(tx, row); err != nil || !clear {
			return err
		}
		return s.align(tx, row, "", vendor.Name+" says that this key is "+string(answer.Liveness)+".", reopen)
	})
}
