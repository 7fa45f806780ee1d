package purge

import (
	"cmp"
	"context"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A DeletionPreview says what a deletion would take, as things stand.
type DeletionPreview struct {
	Entries  int64 `json:"entries"`
	Versions int64 `json:"versions"`
	Findings int64 `json:"findings"`
	// Activities are those that cite the versions, or all those of a partition or a namespace.
	Activities int64 `json:"traces_and_outcomes"`
	// Imported says that some of it is also in an outside store.
	Imported bool           `json:"imported"`
	Sample   []PreviewEntry `json:"sample"`
	// NotReached is what the receipt will say.
	NotReached []string `json:"not_reached"`
}

// A PreviewEntry is one of the entries that a deletion would change.
type PreviewEntry struct {
	ID         int64  `json:"id"`
	Namespace  string `json:"namespace"`
	EntityPath string `json:"entity_path"`
	Key        string `json:"key"`
	Versions   int64  `json:"versions"`
}

// Preview says what Purge would take. It changes nothing.
func (s *Service) Preview(ctx context.Context, p rbac.Principal, target Target) (*DeletionPreview, error) {
	const sampled = 10
	db := s.store.DB.Read(ctx)
	what, err := s.resolve(ctx, p, target)
	if err == nil {
		err = s.checkNames(what)
	}
	if err == nil {
		err = what.locate(db)
	}
	if err != nil {
		return nil, err
	}
	preview := &DeletionPreview{Sample: []PreviewEntry{}, NotReached: NotReached(s.store.DB.Postgres)}
	versions := what.versions(db).Session(&gorm.Session{})
	findings := versions.Joins("JOIN findings ON findings.entry_id = versions.entry_id AND findings.version_id = versions.id")
	activities := versions.Joins("JOIN citations ON citations.entry_id = versions.entry_id AND citations.version_id = versions.id").Distinct("citations.activity_id")
	switch {
	case what.wholesale():
		activities = what.scope(db.Table("activities"), "activities")
	case what.Kind == models.PurgeCredential:
		findings, activities = findings.Where("findings.credential = ?", what.Credential), activities.Where("false")
	}
	err = cmp.Or(
		versions.Select("count(DISTINCT entries.id), count(*), coalesce(max(entries.origin_id), 0) > 0").Row().Scan(&preview.Entries, &preview.Versions, &preview.Imported),
		findings.Count(&preview.Findings).Error,
		activities.Count(&preview.Activities).Error,
		versions.Select("entries.id, (SELECT name FROM namespaces WHERE id = entries.namespace_id) AS namespace, entries.entity_path, entries.key, count(*) AS versions").
			Group("entries.id").Order("entries.id").Limit(sampled).Scan(&preview.Sample).Error,
	)
	if err == nil && preview.Versions+preview.Activities == 0 && what.Kind != models.PurgeNamespace {
		err = fault.NotFound(string(what.Kind))
	}
	return preview, err
}

// Namespaces lists those that the principal could delete from.
func (s *Service) Namespaces(ctx context.Context, p rbac.Principal) ([]models.Namespace, error) {
	if err := rbac.Require(ctx, s.store.DB, p, rbac.Investigate); err != nil {
		return nil, err
	}
	return models.Namespaces(s.store.DB.Read(ctx), p.TenantID)
}
