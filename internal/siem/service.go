// Package siem forwards findings to a team's own tools, as OCSF events, at least once.
//
// A finding's transaction stores one delivery for each destination whose filter it passes. Each
// destination then has one job at a time, which sends its queue in order and in batches.
package siem

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const maxIntegrations = 25

// A Service manages integrations and sends to them.
type Service struct {
	db        *database.DB
	jobs      *jobs.Queue
	box       *keys.Box
	ids       *keys.MAC
	guard     outbound.Guard
	client    *outbound.Client
	publicURL string
}

// New makes the service. Events link back to the dashboard at publicURL.
func New(store *core.Core, guard outbound.Guard, publicURL string) *Service {
	return &Service{
		db: store.DB, jobs: store.Jobs, box: store.Keys.Box("integrations"), ids: store.Keys.MAC("forwarded events"),
		guard: guard, client: guard.Client(), publicURL: strings.TrimRight(publicURL, "/"),
	}
}

// load authorises p, and reads one of its tenant's integrations.
func (s *Service) load(ctx context.Context, p rbac.Principal, id int64) (*models.Integration, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	return models.Get[models.Integration](s.db.Read(ctx), p.TenantID, id, "integration")
}

func audited(tx *database.Tx, p rbac.Principal, action string, i *models.Integration) error {
	detail := fmt.Sprintf("%s at %s, minimum severity %s", i.Kind, i.Origin, i.MinSeverity)
	if i.IncludeHeuristic {
		detail += ", heuristic findings included"
	}
	if !i.Enabled {
		detail += ", paused"
	}
	return audit.Record(tx, p.Did("integration."+action, audit.Target("integration", i.ID), detail))
}

// Create adds an integration. It gets the events that occur from now on.
func (s *Service) Create(ctx context.Context, p rbac.Principal, settings IntegrationSettings) (*Integration, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	var i *models.Integration
	err := s.db.Write(ctx, func(tx *database.Tx) error {
		var count int64
		if err := models.Of[models.Integration](tx.DB, p.TenantID).Count(&count).Error; err != nil {
			return err
		}
		if count >= maxIntegrations {
			return fault.Conflict("A tenant can have %d integrations. Delete one first.", maxIntegrations)
		}
		ids, err := tx.NextIDs("integrations", 1)
		if err != nil {
			return err
		}
		i = &models.Integration{
			ID: ids[0], TenantID: p.TenantID, CreatedAt: tx.Now, Sender: models.SenderIdle,
			MinSeverity: DefaultMinSeverity, RetentionDays: DefaultRetentionDays, Enabled: true,
		}
		if err := s.apply(i, credentials{}, settings); err != nil {
			return err
		}
		if err := tx.Create(i).Error; err != nil {
			return err
		}
		return audited(tx, p, "created", i)
	})
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, i)
}

// Update changes an integration, and tries its queued events at once with the new settings.
func (s *Service) Update(ctx context.Context, p rbac.Principal, id int64, settings IntegrationSettings) (*Integration, error) {
	return s.restart(ctx, p, id, "updated", func(i *models.Integration) error {
		// Credentials that no longer open can still be replaced.
		held, _ := s.credentialsOf(i)
		return s.apply(i, held, settings)
	})
}

// Retry queues an integration's failed deliveries again, or only those named, and sends at once.
func (s *Service) Retry(ctx context.Context, p rbac.Principal, id int64, deliveryIDs ...int64) (*Integration, error) {
	i, err := s.load(ctx, p, id)
	if err != nil {
		return nil, err
	}
	if !i.Enabled {
		return nil, fault.Conflict("This integration is paused. Resume it first.")
	}
	// The bound keeps this from chasing a job that fails them again.
	failed := i.Deliveries(s.db.Read(ctx), models.DeliveryFailed).Where("attempted_at <= ?", models.Now())
	if len(deliveryIDs) > database.MaxList {
		return nil, fault.TooLarge("delivery_ids", "Name at most %d deliveries, or none to retry them all.", database.MaxList)
	} else if len(deliveryIDs) > 0 {
		failed = failed.Where("id IN ?", deliveryIDs)
	}
	// A caller that hangs up must not leave deliveries queued with no job.
	ctx = context.WithoutCancel(ctx)
	err = s.inBatches(ctx, failed.WithContext(ctx), time.Time{}, func(rows *gorm.DB) *gorm.DB { return rows.Update("state", models.DeliveryQueued) })
	if err != nil {
		return nil, err
	}
	return s.restart(ctx, p, id, "retried", func(*models.Integration) error { return nil })
}

// restart changes an integration and gives it to a new job, which knows nothing of earlier waits.
func (s *Service) restart(ctx context.Context, p rbac.Principal, id int64, action string, change func(*models.Integration) error) (*Integration, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	var i *models.Integration
	err := s.db.Write(ctx, func(tx *database.Tx) (err error) {
		if i, err = models.Get[models.Integration](models.ForUpdate(tx.DB), p.TenantID, id, "integration"); err != nil {
			return err
		}
		if err := change(i); err != nil {
			return err
		}
		i.Sender, i.Failures, i.NextAttemptAt, i.AckDeadline = models.SenderWorking, 0, 0, 0
		if err := i.Row(tx.DB).Select("*").Updates(i).Error; err != nil {
			return err
		}
		if err := nextTurn(tx, s.jobs, i.Row(tx.DB)); err != nil {
			return err
		}
		return audited(tx, p, action, i)
	})
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, i)
}

// Delete removes an integration with its credentials, its queue and its log.
func (s *Service) Delete(ctx context.Context, p rbac.Principal, id int64) error {
	i, err := s.load(ctx, p, id)
	if err != nil {
		return err
	}
	log := i.Deliveries(s.db.Read(ctx), models.DeliveryDone, models.DeliveryFailed)
	if err := s.inBatches(ctx, log, time.Time{}, func(rows *gorm.DB) *gorm.DB { return rows.Delete(nil) }); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := i.Row(tx.DB).Delete(nil).Error; err != nil {
			return err
		}
		return audited(tx, p, "deleted", i)
	})
}
