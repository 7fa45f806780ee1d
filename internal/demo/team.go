package demo

import (
	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
)

// The people of the demo.
const (
	Admin   = "admin@example.com"
	Analyst = "analyst@example.com"
)

func (s *script) addRules() error {
	rule := rules.Rule{Name: "Unannounced product", Kind: rules.KindKeyword, Keywords: []string{"Project Larkspur"}, Severity: detectors.Medium, Scope: "**", Action: rules.Flag}
	made := s.now.Add(-span)
	return s.store.Policies.Change(s.ctx, s.p.TenantID, func(tx *database.Tx) error {
		return database.Insert(tx, []*models.Rule{{
			TenantID: s.p.TenantID, Name: rule.Name, Definition: models.JSON[rules.Rule]{V: rule}, Enabled: true, CreatedBy: Admin, CreatedAt: made, UpdatedAt: made,
		}}, "ON CONFLICT DO NOTHING")
	})
}

// triageOlderFindings does what an analyst would have done by now.
func (s *script) triageOlderFindings() error {
	service, analyst := triage.New(s.store), s.p
	analyst.Name = Analyst
	page, err := service.List(s.ctx, analyst, triage.Filter{Status: triage.Active, Severity: triage.AboveInfo}, "", triage.LargestPage)
	if err != nil {
		return err
	}
	for i, f := range page.Findings {
		var decision triage.Decision
		switch age := s.now.Time().Sub(f.FirstSeen.Time()); {
		case age > 45*day && f.Category == detectors.Secret:
			decision = triage.Decision{Status: models.Resolved, Note: "Rotated, and the owning team has been told."}
		case age > 35*day && f.Category == detectors.Anomaly:
			decision = triage.Decision{Status: models.Suppressed, Note: "An export that the agent needs."}
		case age > 20*day && i%2 == 0:
			decision = triage.Decision{Status: models.Triaged, Note: "Asked the team that runs this agent to look."}
		default:
			continue
		}
		if _, err := service.Decide(s.ctx, analyst, triage.Selection{IDs: []int64{f.ID}}, decision); err != nil {
			return err
		}
	}
	return nil
}
