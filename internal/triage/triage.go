// Package triage is the analyst's work on findings: listing, counting, deciding and exporting them.
package triage

import (
	"context"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service serves those who may investigate.
type Service struct{ store *core.Core }

// New makes the service.
func New(store *core.Core) *Service { return &Service{store} }

func (s *Service) authorise(ctx context.Context, p rbac.Principal) error {
	return rbac.Require(ctx, s.store.DB, p, rbac.Investigate)
}

// Get returns one finding.
func (s *Service) Get(ctx context.Context, p rbac.Principal, id int64) (*models.Finding, error) {
	if err := s.authorise(ctx, p); err != nil {
		return nil, err
	}
	return models.Get[models.Finding](s.store.DB.Read(ctx), p.TenantID, id, "finding")
}
