package memory

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/models"
)

// Showing returns the ids of those versions of a finding's entry in which its problem is found.
func (s *Service) Showing(ctx context.Context, f *models.Finding, entry *models.Entry, versions []*models.Version) (map[int64]bool, error) {
	showing := map[int64]bool{f.VersionID: true}
	if f.Basis != models.OnValue {
		return showing, nil
	}
	decided, err := s.policies.Current(s.db.Read(ctx), f.TenantID)
	if err != nil {
		return nil, err
	}
	for _, v := range versions {
		item := Item{entry, v}
		if showing[v.ID] || v.State == models.Gone || !s.Intact(item) {
			continue
		}
		seen, err := s.reinspect(item, decided)
		if err != nil {
			return nil, err
		}
		showing[v.ID] = slices.ContainsFunc(seen.found, func(found *models.Finding) bool { return found.Fingerprint == f.Fingerprint })
	}
	return showing, nil
}
