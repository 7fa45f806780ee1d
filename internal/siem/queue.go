package siem

import (
	"database/sql"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
)

// A filter is the part of an integration that a write needs.
type filter struct {
	id               int64
	minSeverity      detectors.Severity
	includeHeuristic bool
	sender           models.SenderState
}

func (f filter) passes(finding *models.Finding) bool {
	return finding.Severity >= f.minSeverity && (f.includeHeuristic || finding.Verification.Confirmed())
}

// activity is what a change means to a destination, or empty if it is none of its business.
func (f filter) activity(change findings.Change) models.FindingActivity {
	now, before := change.Finding, change.Before
	switch {
	case change.Closed() && f.passes(before):
		return models.FindingClosed
	case now.Status.Active() && !f.passes(now) && before != nil && before.Status.Active() && f.passes(before):
		// The destination hears no more of it, and would otherwise show it as grave for ever.
		return models.FindingDowngraded
	case !now.Status.Active() || !f.passes(now):
		return ""
	case before == nil:
		return models.FindingOpened
	case change.Opened():
		return models.FindingReopened
	case !f.passes(before):
		return models.FindingEscalated
	}
	return ""
}

// Attach makes each change to a finding store its deliveries in the same transaction, and see to it
// that each destination has a job. It needs no server: the next one to run sends them.
func Attach(store *core.Core) {
	store.Findings.Listen(func(tx *database.Tx, changes []findings.Change) error { return queueChanges(tx, store.Jobs, changes) })
}

func queueChanges(tx *database.Tx, queue *jobs.Queue, changes []findings.Change) error {
	byTenant := map[int64][]findings.Change{}
	for _, change := range changes {
		byTenant[change.Finding.TenantID] = append(byTenant[change.Finding.TenantID], change)
	}
	for _, tenantID := range slices.Sorted(maps.Keys(byTenant)) {
		if err := queueForTenant(tx, queue, tenantID, byTenant[tenantID]); err != nil {
			return err
		}
	}
	return nil
}

func queueForTenant(tx *database.Tx, queue *jobs.Queue, tenantID int64, changes []findings.Change) error {
	filters, err := filtersOf(tx, tenantID)
	if err != nil {
		return err
	}
	var deliveries []*models.Delivery
	for _, f := range filters {
		earlier := len(deliveries)
		for _, change := range changes {
			if activity := f.activity(change); activity != "" {
				now := change.Finding
				deliveries = append(deliveries, &models.Delivery{
					TenantID: tenantID, IntegrationID: f.id, FindingID: now.ID, Activity: activity, OccurredAt: tx.Now,
					Status: now.Status, Severity: now.Severity, Verification: now.Verification, State: models.DeliveryQueued,
				})
			}
		}
		if len(deliveries) > earlier && f.sender == models.SenderIdle {
			idle := (&models.Integration{TenantID: tenantID, ID: f.id}).Row(tx.DB).Where("sender = ?", models.SenderIdle)
			if err := nextTurn(tx, queue, idle); err != nil {
				return err
			}
		}
	}
	return database.Insert(tx, deliveries, "")
}

// filtersOf is on the path of every write that has a finding, so it goes around GORM.
func filtersOf(tx *database.Tx, tenantID int64) (filters []filter, err error) {
	query := "SELECT id, min_severity, include_heuristic, sender FROM integrations WHERE tenant_id = ? AND enabled ORDER BY id"
	if tx.Postgres {
		// Writers share this lock. It keeps a job from going idle before it can see our deliveries.
		query += " FOR KEY SHARE"
	}
	err = tx.Reader().Each(query, []any{tenantID}, func(row *sql.Rows) error {
		var f filter
		err := row.Scan(&f.id, &f.minSeverity, &f.includeHeuristic, &f.sender)
		filters = append(filters, f)
		return err
	})
	return filters, err
}

// nextTurn gives the integration that row selects, if any, to a new job that runs at once.
func nextTurn(tx *database.Tx, queue *jobs.Queue, row *gorm.DB) error {
	var taken models.Integration
	result := row.Model(&taken).Clauses(clause.Returning{Columns: []clause.Column{{Name: "id"}, {Name: "tenant_id"}, {Name: "turn"}}}).
		Updates(map[string]any{"sender": models.SenderWorking, "turn": gorm.Expr("turn + 1")})
	if result.Error != nil || result.RowsAffected == 0 {
		return result.Error
	}
	return queue.Enqueue(tx, sendArgs{TenantID: taken.TenantID, IntegrationID: taken.ID, Turn: taken.Turn}, nil)
}
