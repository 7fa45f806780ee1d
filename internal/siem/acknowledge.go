package siem

import (
	"cmp"
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

const unacknowledged = "Splunk received the events but did not confirm that it indexed them, so they are sent again."

// confirm asks after the events that await an acknowledgement. It clears to.AckDeadline once they
// are delivered, or queued again because none came.
func (s *Service) confirm(ctx context.Context, to *destination) error {
	// Asking and sending may fall in one turn, which has time for only one slow request.
	asking, cancel := context.WithTimeout(ctx, requestTimeout/5)
	defer cancel()
	indexed, result := splunkIndexed(asking, to, to.AckID)
	now := models.Now()
	waited := to.AckDeadline.Add(-splunkAckWait).Time()
	health := map[string]any{"ack_deadline": 0}
	var deliveries map[string]any
	switch {
	case indexed:
		deliveries = map[string]any{"state": models.DeliveryDone}
		health["last_delivered_at"], health["failures"], health["failing_since"], health["problem"] = now, 0, 0, ""
	case now > to.AckDeadline || result.verdict == rejected:
		deliveries = map[string]any{"state": models.DeliveryQueued, "problem": unacknowledged}
		health["failures"], health["failing_since"], health["problem"] = to.Failures+1, cmp.Or(to.FailingSince, now), unacknowledged
	case time.Since(waited) < turnLength && result.verdict == accepted:
		return nil
	default:
		// It is slow to come, so ask less often.
		return s.db.Write(ctx, func(tx *database.Tx) error {
			return to.thisTurn(tx).Update("next_attempt_at", now.Add(max(turnLength, result.retryAfter))).Error
		})
	}
	to.AckDeadline = 0
	return s.db.Write(context.WithoutCancel(ctx), func(tx *database.Tx) error {
		if updated := to.thisTurn(tx).Updates(health); updated.Error != nil || updated.RowsAffected == 0 {
			return updated.Error
		}
		return to.Deliveries(tx.DB, models.DeliveryUnconfirmed).Updates(deliveries).Error
	})
}

// requeueOrphans queues the events whose acknowledgement was forgotten when the settings changed.
func (s *Service) requeueOrphans(ctx context.Context, to *destination) error {
	if to.AckDeadline != 0 {
		return nil
	}
	orphans := to.Deliveries(s.db.Read(ctx), models.DeliveryUnconfirmed)
	return s.inBatches(ctx, orphans, time.Time{}, func(rows *gorm.DB) *gorm.DB { return rows.Update("state", models.DeliveryQueued) })
}
