package triage

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// An Entry is everything known about one entry.
type Entry struct {
	*memory.Dossier
	Namespace string
	Findings  []*models.Finding
	Readers   []Reader
	// Original is where an imported entry came from, and nil for any other.
	Original *models.Whereabouts
}

// A Reader is an agent that was given one version of an entry.
type Reader struct {
	AgentID string
	Number  int64
	LastAt  models.Time
}

// Entry returns an entry with its versions and findings.
func (s *Service) Entry(ctx context.Context, p rbac.Principal, id int64) (entry Entry, err error) {
	if entry.Dossier, err = s.store.Memory.Dossier(ctx, p, id); err != nil {
		return entry, err
	}
	db := s.store.DB.Read(ctx)
	namespace, err := models.Get[models.Namespace](db, p.TenantID, entry.Entry.NamespaceID, "namespace")
	if err != nil {
		return entry, err
	}
	entry.Namespace = namespace.Name
	if entry.Original, err = models.FindWhereabouts(db, p.TenantID, id); err != nil {
		return entry, err
	}
	err = db.Raw(`SELECT reads.agent_id, number, max(last_at) AS last_at FROM versions JOIN reads ON reads.version_id = versions.id
		WHERE versions.entry_id = ? GROUP BY reads.agent_id, number ORDER BY 3 DESC LIMIT 8`, id).Scan(&entry.Readers).Error
	if err != nil {
		return entry, err
	}
	err = ofTenant(db, p.TenantID).Where("entry_id = ?", id).Order("closed_at > 0, severity DESC, id DESC").Limit(PageSize).Find(&entry.Findings).Error
	return entry, err
}

// A Case is a finding with all that bears on it.
type Case struct {
	*models.Finding
	// In is its entry, whose Findings leave this one out.
	In     Entry
	Events []models.FindingEvent
}

// Case returns a finding's case.
func (s *Service) Case(ctx context.Context, p rbac.Principal, id int64) (c Case, err error) {
	if c.Finding, err = s.Get(ctx, p, id); err != nil {
		return c, err
	}
	if c.In, err = s.Entry(ctx, p, c.EntryID); err != nil {
		return c, err
	}
	c.In.Findings = slices.DeleteFunc(c.In.Findings, func(f *models.Finding) bool { return f.ID == id })
	c.Events, err = s.Events(ctx, p, id)
	return c, err
}

// Remediate applies a remedy, to the entry of its finding if it names one.
func (s *Service) Remediate(ctx context.Context, p rbac.Principal, remedy memory.Remedy) (*memory.Remediation, error) {
	return s.withRemedy(ctx, p, remedy, func(remedy memory.Remedy) ([]*memory.Remediation, error) {
		return s.store.Memory.Remediate(ctx, p, []memory.Remedy{remedy}, nil)
	})
}

// Preview says what Remediate would do.
func (s *Service) Preview(ctx context.Context, p rbac.Principal, remedy memory.Remedy) (*memory.Remediation, error) {
	return s.withRemedy(ctx, p, remedy, func(remedy memory.Remedy) ([]*memory.Remediation, error) {
		return s.store.Memory.Preview(ctx, p, remedy)
	})
}

func (s *Service) withRemedy(ctx context.Context, p rbac.Principal, remedy memory.Remedy, run func(memory.Remedy) ([]*memory.Remediation, error)) (*memory.Remediation, error) {
	if remedy.EntryID == 0 {
		f, err := s.Get(ctx, p, remedy.FindingID)
		if err != nil {
			return nil, err
		}
		remedy.EntryID = f.EntryID
	}
	done, err := run(remedy)
	if err != nil {
		return nil, err
	}
	return done[0], nil
}
