package govern

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// ExportRules returns the tenant's rules as a YAML file.
func (s *Service) ExportRules(ctx context.Context, p rbac.Principal) ([]byte, error) {
	if err := s.allow(ctx, p); err != nil {
		return nil, err
	}
	file, _, err := export(s.db.Read(ctx), p.TenantID)
	return file, err
}

func export(db *gorm.DB, tenantID int64) (file []byte, count int, err error) {
	stored, err := loadRules(db, tenantID)
	if err != nil {
		return nil, 0, err
	}
	plain := make([]rules.Rule, len(stored))
	for i, rule := range stored {
		plain[i] = rule.Rule
	}
	file, err = rules.Write(plain)
	return file, len(plain), err
}

// checkSize keeps the rules within what one file holds, so that every export can be imported.
func checkSize(tx *database.Tx, tenantID int64) error {
	file, count, err := export(tx.DB, tenantID)
	if count > rules.MostRules || len(file) > rules.LargestFile {
		return fault.TooLarge("", "A tenant has at most %d rules, of 1 MiB in all. Delete some first.", rules.MostRules)
	}
	return err
}

// ParseRules reads a rules file. Its faults are on the field "file".
func ParseRules(file []byte) ([]rules.Rule, error) {
	parsed, err := rules.Parse(file)
	if err != nil {
		return nil, fault.Invalid("file", "Nothing was imported: %s.", err)
	}
	return parsed, nil
}

// Imported counts what an import did.
type Imported struct{ Added, Replaced int }

// ImportRules adds rules and replaces those of the same name, all or none. Other rules stay.
func (s *Service) ImportRules(ctx context.Context, p rbac.Principal, imported []rules.Rule) (done Imported, err error) {
	err = s.change(ctx, p, rbac.Investigate, func(tx *database.Tx) (*models.AuditEvent, error) {
		stored, err := loadRules(tx.DB, p.TenantID)
		if err != nil {
			return nil, err
		}
		byName := map[string]Rule{}
		for _, rule := range stored {
			byName[rule.Name] = rule
		}
		done = Imported{}
		for i, definition := range imported {
			rule, replaces := byName[s.masked(definition.Name)]
			definition.ID = rule.ID
			rule.Rule = definition
			if _, err := s.saveRule(tx, p, rule); fault.From(err) != nil {
				return nil, fault.Invalid("file", "Nothing was imported: rule %d: %s", i+1, err)
			} else if err != nil {
				return nil, err
			}
			if replaces {
				done.Replaced++
			} else {
				done.Added++
			}
		}
		return p.Did("rules.imported", "rules", fmt.Sprintf("%d added, %d replaced", done.Added, done.Replaced)), checkSize(tx, p.TenantID)
	})
	return done, err
}
