package memory

import (
	"maps"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
)

// WholePartition stands for every source of a fence. No version has it as its source id.
const WholePartition = ""

// CredentialSource stands for a credential, in whichever source of a fence it is.
func CredentialSource(credential string) string { return "credential-" + credential }

// graveyard is where a fence's tombstones are. They outlive a partition, so they hold no name of one.
func (s *Service) graveyard(fence models.Fence) models.Fence {
	if fence.UserPartition != "" {
		fence.UserPartition = s.fingerprints.ID("partition", models.Address{Fence: fence}.String())
	}
	return fence
}

// Bury has the gate withhold what sources held up to a time, and refuse the work admitted by then.
// The transaction holds the tenant's lock.
func (s *Service) Bury(tx *database.Tx, fence models.Fence, at models.Time, sources ...string) error {
	fence = s.graveyard(fence)
	var tombstones []*models.Tombstone
	for _, source := range slices.Compact(slices.Sorted(slices.Values(sources))) {
		tombstones = append(tombstones, &models.Tombstone{Fence: fence, SourceID: source, PurgedAt: at})
	}
	return database.Insert(tx, tombstones, `ON CONFLICT (namespace_id, generation, user_partition, source_id)
		DO UPDATE SET purged_at = excluded.purged_at WHERE excluded.purged_at > tombstones.purged_at`)
}

// purgeTimes says when the partition and the sources were purged, for those that were.
func (s *Service) purgeTimes(db database.Reader, fence models.Fence, sources ...string) (map[string]models.Time, error) {
	wanted := map[string]bool{WholePartition: true}
	for _, source := range sources {
		wanted[source] = true
	}
	tombstones, err := database.FindIn[models.Tombstone](s.graveyard(fence).Within(db.DB, "tombstones"), "source_id IN ?", slices.Collect(maps.Keys(wanted)))
	purged := make(map[string]models.Time, len(tombstones))
	for _, tombstone := range tombstones {
		purged[tombstone.SourceID] = tombstone.PurgedAt
	}
	return purged, err
}

func sourcesOf(v *models.Version) []string { return []string{v.SourceID, DigestSource(v)} }

// withheld reports whether a version was stored before a purge that covers it.
func withheld(v *models.Version, purged map[string]models.Time) bool {
	return len(purged) > 0 && max(purged[WholePartition], purged[v.SourceID], purged[DigestSource(v)]) >= v.StoredAt
}

// sources lists the tombstones that could refuse the draft.
func (d *draft) sources() []string {
	sources := sourcesOf(d.Version)
	for _, piece := range d.pieces {
		sources = append(sources, CredentialSource(d.access.s.Credential(d.Entry.TenantID, piece.Value)))
	}
	return sources
}

// buried returns the refusal of a draft that a tombstone stops. Only a source with a name is refused
// for good. A digest also stops imports; otherwise only work that was under way is stopped.
func (d *draft) buried(purged map[string]models.Time) error {
	byDigest := DigestSource(d.Version)
	if d.Version.SourceID != byDigest && purged[d.Version.SourceID] != 0 || purged[byDigest] != 0 && d.Entry.OriginID != 0 {
		return fault.Conflict("This source was deleted, and cannot be stored again until the namespace is cleared.").WithCode(purgedCode)
	}
	return d.access.overtaken(purged, d.sources()...)
}

const purgedCode = "SOURCE_ID_PURGED"

// overtaken refuses work whose partition or sources were purged since it was admitted.
func (a *Access) overtaken(purged map[string]models.Time, sources ...string) error {
	if slices.ContainsFunc(append(sources, WholePartition), func(source string) bool { return purged[source] >= a.admittedAt }) {
		return fault.Conflict("What this request would store was deleted while it was under way. Nothing was stored.").WithCode(purgedCode)
	}
	return nil
}
