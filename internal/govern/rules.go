package govern

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Rule is a stored rule.
type Rule struct {
	rules.Rule
	CreatedBy            string
	CreatedAt, UpdatedAt models.Time
}

func ruleOf(row *models.Rule) Rule {
	rule := Rule{row.Definition.V, row.CreatedBy, row.CreatedAt, row.UpdatedAt}
	rule.ID, rule.Name, rule.Disabled = row.ID, row.Name, !row.Enabled
	return rule
}

func loadRules(db *gorm.DB, tenantID int64) ([]Rule, error) {
	var rows []*models.Rule
	err := models.Of[models.Rule](db, tenantID).Order("id").Find(&rows).Error
	loaded := make([]Rule, len(rows))
	for i, row := range rows {
		loaded[i] = ruleOf(row)
	}
	return loaded, err
}

// Rules lists the tenant's rules, oldest first.
func (s *Service) Rules(ctx context.Context, p rbac.Principal) ([]Rule, error) {
	if err := s.allow(ctx, p); err != nil {
		return nil, err
	}
	return loadRules(s.db.Read(ctx), p.TenantID)
}

// Rule returns one rule.
func (s *Service) Rule(ctx context.Context, p rbac.Principal, id int64) (Rule, error) {
	if err := s.allow(ctx, p); err != nil {
		return Rule{}, err
	}
	row, err := models.Get[models.Rule](s.db.Read(ctx), p.TenantID, id, "rule")
	if err != nil {
		return Rule{}, err
	}
	return ruleOf(row), nil
}

// CreateRule adds a rule.
func (s *Service) CreateRule(ctx context.Context, p rbac.Principal, rule rules.Rule) (made Rule, err error) {
	err = s.change(ctx, p, rbac.Investigate, func(tx *database.Tx) (*models.AuditEvent, error) {
		rule.ID = 0
		made, err = s.saveRule(tx, p, Rule{Rule: rule})
		return ruleEvent(p, "rule.created", made), cmp.Or(err, checkSize(tx, p.TenantID))
	})
	return made, err
}

// UpdateRule changes a rule as edit says.
func (s *Service) UpdateRule(ctx context.Context, p rbac.Principal, id int64, edit func(*rules.Rule) error) (rule Rule, err error) {
	err = s.change(ctx, p, rbac.Investigate, func(tx *database.Tx) (*models.AuditEvent, error) {
		row, err := models.Get[models.Rule](tx.DB, p.TenantID, id, "rule")
		if err != nil {
			return nil, err
		}
		rule = ruleOf(row)
		if err := edit(&rule.Rule); err != nil {
			return nil, Explain(err)
		}
		rule.ID = id
		rule, err = s.saveRule(tx, p, rule)
		return ruleEvent(p, "rule.changed", rule), cmp.Or(err, checkSize(tx, p.TenantID))
	})
	return rule, err
}

// DeleteRule removes a rule. The rescan resolves its findings and releases what it held.
func (s *Service) DeleteRule(ctx context.Context, p rbac.Principal, id int64) error {
	return s.change(ctx, p, rbac.Investigate, func(tx *database.Tx) (*models.AuditEvent, error) {
		row, err := models.Get[models.Rule](tx.DB, p.TenantID, id, "rule")
		if err != nil {
			return nil, err
		}
		return ruleEvent(p, "rule.deleted", ruleOf(row)), tx.Delete(row).Error
	})
}

// ruleEvent leaves out what the rule looks for, which may be the very thing that must not spread.
func ruleEvent(p rbac.Principal, action string, rule Rule) *models.AuditEvent {
	detail := fmt.Sprintf("%s rule, %s, %s", rule.Kind, rule.Severity, rule.Action)
	if rule.Disabled {
		detail += ", disabled"
	}
	return p.Did(action, audit.Target("rule", rule.ID), detail)
}

// check returns the rule as it would be stored.
func (s *Service) check(rule rules.Rule) (rules.Rule, error) {
	rule, err := rules.Check(rule)
	if err != nil {
		return rule, Explain(err)
	}
	rule.Name = s.masked(rule.Name)
	err = cmp.Or(s.refuseSecret("scope", rule.Scope), s.refuseSecret("pattern", rule.Pattern), s.refuseSecret("keywords", strings.Join(rule.Keywords, "\n")))
	for i, condition := range rule.Conditions {
		err = cmp.Or(err, s.refuseSecret(fmt.Sprintf("conditions[%d].value", i), condition.Operand()))
	}
	return rule, err
}

// saveRule inserts a rule that has no id, and otherwise overwrites one loaded from p's tenant.
func (s *Service) saveRule(tx *database.Tx, p rbac.Principal, rule Rule) (Rule, error) {
	checked, err := s.check(rule.Rule)
	if err != nil {
		return rule, err
	}
	var namesakes int64
	if err := models.Of[models.Rule](tx.DB, p.TenantID).Where("name = ? AND id <> ?", checked.Name, rule.ID).Count(&namesakes).Error; err != nil {
		return rule, err
	}
	if namesakes > 0 {
		taken := fault.Conflict("name: another rule has this name.")
		taken.Field = "name"
		return rule, taken
	}
	row := &models.Rule{
		ID: rule.ID, TenantID: p.TenantID, Name: checked.Name, Definition: models.JSON[rules.Rule]{V: checked}, Enabled: !checked.Disabled,
		CreatedBy: cmp.Or(rule.CreatedBy, p.Actor()), CreatedAt: cmp.Or(rule.CreatedAt, tx.Now), UpdatedAt: tx.Now,
	}
	err = tx.Save(row).Error
	return ruleOf(row), err
}
