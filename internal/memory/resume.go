package memory

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// An Admission is when an Access was given. Keep it where the caller cannot change it.
type Admission struct {
	Generation int64
	At         models.Time
}

// Admission lets work that spans requests, or nodes, go on under this Access by way of Resume.
func (a *Access) Admission() Admission { return Admission{a.Fence.Generation, a.admittedAt} }

// Resume is Admit as of an earlier admission: a clear or purge since then refuses the work.
func (s *Service) Resume(ctx context.Context, caller Caller, permission rbac.Permission, admitted Admission) (*Access, error) {
	caller.Generation = admitted.Generation
	access, err := s.Admit(ctx, caller, permission)
	if err != nil {
		return nil, err
	}
	access.admittedAt = admitted.At
	return access, nil
}

// VersionItems loads versions that were served earlier, for Access.Pass to judge again.
func VersionItems(db *gorm.DB, versionIDs []int64) (items []Item, err error) {
	for some := range slices.Chunk(versionIDs, database.MaxList) {
		found, err := Items(db.Table("versions").Joins("JOIN entries ON entries.id = versions.entry_id").Where("versions.id IN ?", some))
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, nil
}

// StillPass fails if any of the versions was purged or withdrawn since it was served. A write that
// restates them calls it in its transaction.
func (a *Access) StillPass(tx *database.Tx, versionIDs []int64) error {
	versionIDs = slices.Compact(slices.Sorted(slices.Values(versionIDs)))
	items, err := VersionItems(tx.DB, versionIDs)
	if err != nil || len(versionIDs) == 0 {
		return err
	}
	var sources []string
	for _, item := range items {
		sources = append(sources, sourcesOf(item.Version)...)
	}
	purged, err := a.s.purgeTimes(tx.Reader(), a.Fence, sources...)
	if err == nil && (len(items) < len(versionIDs) || slices.ContainsFunc(items, func(item Item) bool {
		return a.objection(item) != "" || withheld(item.Version, purged)
	})) {
		return fault.Conflict("Memory that this rests on was deleted or withdrawn. Nothing was stored.")
	}
	return err
}
