package govern

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Settings returns the tenant's settings.
func (s *Service) Settings(ctx context.Context, p rbac.Principal) (policy.Settings, error) {
	if err := s.allow(ctx, p); err != nil {
		return policy.Settings{}, err
	}
	decided, err := s.policies.Current(s.db.Read(ctx), p.TenantID)
	if err != nil {
		return policy.Settings{}, err
	}
	return detached(decided.Settings), nil
}

// detached can be edited without touching the policy that writes are using.
func detached(settings policy.Settings) policy.Settings {
	settings.OnWrite = maps.Clone(settings.OnWrite)
	return settings
}

// ChangeSettings changes the settings as edit says. Only an admin can.
func (s *Service) ChangeSettings(ctx context.Context, p rbac.Principal, edit func(*policy.Settings) error) (settings policy.Settings, err error) {
	err = s.change(ctx, p, rbac.Administer, func(tx *database.Tx) (*models.AuditEvent, error) {
		// Nothing has been changed yet, so this is the committed policy.
		decided, err := s.policies.Current(tx.DB, p.TenantID)
		if err != nil {
			return nil, err
		}
		before := decided.Settings
		if settings, err = edited(before, edit); err != nil {
			return nil, err
		}
		return p.Did("settings.changed", "settings", differences(before, settings)), policy.SaveSettings(tx, p.TenantID, settings)
	})
	return settings, err
}

// SettingsWouldQuarantine counts the entries with open findings that an edit would newly quarantine.
func (s *Service) SettingsWouldQuarantine(ctx context.Context, p rbac.Principal, edit func(*policy.Settings) error) (int64, error) {
	before, err := s.Settings(ctx, p)
	if err != nil {
		return 0, err
	}
	after, err := edited(before, edit)
	if err != nil {
		return 0, err
	}
	var stricter []detectors.Category
	for category, response := range after.OnWrite {
		if response.Action == rules.Quarantine && response != before.OnWrite[category] {
			stricter = append(stricter, category)
		}
	}
	if stricter == nil {
		return 0, nil
	}
	var findings []*models.Finding
	err = models.Of[models.Finding](s.db.Read(ctx), p.TenantID).Select("entry_id, category, severity, verification").
		Where("category IN ? AND status IN ? AND NOT held AND basis <> ?", stricter, models.ActiveStatuses(), models.OnPath).
		Where("severity > ?", detectors.Informational).Find(&findings).Error
	proposed, entries := &policy.Policy{Settings: after}, map[int64]bool{}
	for _, f := range findings {
		if proposed.Action(policy.OfFinding(f)) == rules.Quarantine {
			entries[f.EntryID] = true
		}
	}
	return int64(len(entries)), err
}

func edited(settings policy.Settings, edit func(*policy.Settings) error) (policy.Settings, error) {
	settings = detached(settings)
	if err := edit(&settings); err != nil {
		return settings, err
	}
	for category, response := range settings.OnWrite {
		actions := policy.ActionsFor(category)
		if actions == nil {
			return settings, fault.Invalid("on_write", "on_write: only %v have an action.", GatedCategories())
		}
		if field := "on_write." + string(category); !slices.Contains(actions, response.Action) {
			return settings, fault.Invalid(field, "%s: the action is one of %v.", field, actions)
		}
	}
	return settings, checkThresholds(settings.Thresholds)
}

// GatedCategories lists the categories that have a write policy.
func GatedCategories() []detectors.Category {
	return slices.DeleteFunc(detectors.Categories(), func(c detectors.Category) bool { return policy.ActionsFor(c) == nil })
}

func checkThresholds(t poisoning.Thresholds) error {
	const mostAgents = 10000
	share := func(value float64) bool { return value >= 0 && value <= 1 }
	for _, check := range []struct {
		field   string
		ok      bool
		problem string
	}{
		{"trusted_confidence", share(t.TrustedConfidence), "from 0 to 1"},
		{"inflation_from", share(t.InflationFrom), "from 0 to 1"},
		{"inflation_to", share(t.InflationTo) && t.InflationTo > t.InflationFrom, "above where the inflation starts, and at most 1"},
		{"downgrade_from", share(t.DowngradeFrom), "from 0 to 1"},
		{"downgrade_by", share(t.DowngradeBy) && t.DowngradeBy > 0, "above 0 and at most 1"},
		{"conflict_agents", t.ConflictAgents >= 2 && t.ConflictAgents <= mostAgents, "from 2 to 10,000"},
		{"low_confidence", share(t.LowConfidence), "from 0 to 1"},
		{"spread_readers", t.SpreadReaders >= 1 && t.SpreadReaders <= mostAgents, "from 1 to 10,000"},
		{"wide_spread_readers", t.WideSpreadReaders >= t.SpreadReaders && t.WideSpreadReaders <= mostAgents, "from the count for medium to 10,000"},
	} {
		if !check.ok {
			return fault.Invalid("thresholds."+check.field, "thresholds.%s: give a number %s.", check.field, check.problem)
		}
	}
	return nil
}

// differences says for the audit log what changed.
func differences(before, after policy.Settings) string {
	var changes []string
	for _, category := range GatedCategories() {
		if response := after.OnWrite[category]; response != before.OnWrite[category] {
			changes = append(changes, fmt.Sprintf("%s: %s, potential matches too: %t", category, response.Action, response.Potential))
		}
	}
	if after.Thresholds != before.Thresholds {
		changes = append(changes, fmt.Sprintf("thresholds: %+v", after.Thresholds))
	}
	if after.Liveness != before.Liveness {
		changes = append(changes, fmt.Sprintf("liveness: %t", after.Liveness))
	}
	return strings.Join(changes, "; ")
}
