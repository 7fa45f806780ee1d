package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Service loads policies and keeps the last of each tenant. Callers read the revision from the
// store, so a change on one node holds on the others at once.
type Service struct {
	db      *database.DB
	loaded  sync.Map
	changed []func(tx *database.Tx, tenantID int64) error
}

// New makes the service.
func New(db *database.DB) *Service { return &Service{db: db} }

// Current returns a tenant's policy as it is now.
func (s *Service) Current(db *gorm.DB, tenantID int64) (*Policy, error) {
	var revision int64
	if err := db.Raw("SELECT policy_revision FROM tenants WHERE id = ?", tenantID).Scan(&revision).Error; err != nil {
		return nil, err
	}
	return s.Since(db, tenantID, revision)
}

// Since returns a tenant's policy at the given revision or a later one.
func (s *Service) Since(db *gorm.DB, tenantID, revision int64) (*Policy, error) {
	if known, ok := s.loaded.Load(tenantID); ok && known.(*Policy).Revision >= revision {
		return known.(*Policy), nil
	}
	policy, err := load(db, tenantID)
	if err == nil {
		s.loaded.Store(tenantID, policy)
	}
	return policy, err
}

// load reads the revision first, so that a change meanwhile makes the result look old, never new.
func load(db *gorm.DB, tenantID int64) (*Policy, error) {
	var tenant models.Tenant
	if err := db.Where("id = ?", tenantID).Take(&tenant).Error; err != nil {
		return nil, err
	}
	policy := &Policy{Revision: tenant.PolicyRevision, Settings: DefaultSettings(), ruleActions: map[int64]rules.Action{}}
	if err := json.Unmarshal([]byte(tenant.Settings), &policy.Settings); err != nil {
		return nil, fmt.Errorf("reading the tenant's settings: %w", err)
	}
	if err := models.Of[models.AllowlistEntry](db, tenantID).Find(&policy.allowlist).Error; err != nil {
		return nil, err
	}
	var stored []models.Rule
	if err := models.Of[models.Rule](db, tenantID).Where("enabled").Order("id").Find(&stored).Error; err != nil {
		return nil, err
	}
	var all, masks []rules.Rule
	for _, row := range stored {
		rule := row.Definition.V
		rule.ID, rule.Name = row.ID, row.Name
		policy.ruleActions[rule.ID] = rule.Action
		if all = append(all, rule); rule.Action == rules.Mask {
			masks = append(masks, rule)
		}
	}
	var err error
	if policy.Rules, err = rules.Compile(all); err == nil {
		policy.Masks, err = rules.Compile(masks)
	}
	return policy, err
}

// OnChange registers what follows a change, in its transaction. Call it before serving.
func (s *Service) OnChange(follow func(tx *database.Tx, tenantID int64) error) {
	s.changed = append(s.changed, follow)
}

// Change runs a transaction that alters a tenant's settings, rules or allowlist. edit must not ask
// this service for the policy, which would keep one that may never be committed.
func (s *Service) Change(ctx context.Context, tenantID int64, edit func(*database.Tx) error) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := tx.Lock(models.TenantLock(tenantID)); err != nil {
			return err
		}
		if err := edit(tx); err != nil {
			return err
		}
		if err := tx.Run("UPDATE tenants SET policy_revision = policy_revision + 1 WHERE id = ?", tenantID); err != nil {
			return err
		}
		for _, follow := range s.changed {
			if err := follow(tx, tenantID); err != nil {
				return err
			}
		}
		return nil
	})
}

// SaveSettings stores a tenant's settings, inside Change.
func SaveSettings(tx *database.Tx, tenantID int64, settings Settings) error {
	return tx.Exec("UPDATE tenants SET settings = ? WHERE id = ?", models.JSON[Settings]{V: settings}, tenantID).Error
}
