package triage

import (
	"context"

	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Coverage says how far a lack of findings can be trusted.
type Coverage struct {
	HasMemory bool
	// Scan is the latest one. Its ID is zero if there has been none.
	Scan models.Scan
}

// Coverage returns the tenant's coverage.
func (s *Service) Coverage(ctx context.Context, p rbac.Principal) (coverage Coverage, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return coverage, err
	}
	db := s.store.DB.Read(ctx)
	if err := models.Of[models.Scan](db, p.TenantID).Order("id DESC").Limit(1).Find(&coverage.Scan).Error; err != nil {
		return coverage, err
	}
	err = db.Raw(`SELECT EXISTS (SELECT 1 FROM namespaces n WHERE tenant_id = ? AND EXISTS
		(SELECT 1 FROM entries WHERE namespace_id = n.id AND generation = n.generation))`, p.TenantID).Scan(&coverage.HasMemory).Error
	return coverage, err
}
