package credentials

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// PageSize is how many secrets a page lists.
const PageSize = 50

// The bounds on what is loaded for one secret, in a list and alone, and on the reads for all.
const (
	copiesInList = 100
	copiesAlone  = 2000
	mostReads    = 200_000
)

// A Secret is one credential of a tenant.
type Secret struct {
	// ID is its keyed hash.
	ID string `gorm:"column:credential"`
	// These are as in models.Credential.
	Liveness                    models.Liveness
	Note, RotatedBy             string
	CheckedAt, DueAt, RotatedAt models.Time

	Type      string
	Severity  detectors.Severity
	FirstSeen models.Time
	// Versions and Entries count where it is stored. Current counts the entries whose current
	// version holds it: with none, it is removed, which is not the same as rotated.
	Versions, Entries, Current int64

	// Copies run oldest first.
	Copies []Copy `gorm:"-"`
	// Recipients run by name. In a list they leave out those who got only the placeholder.
	Recipients []*Recipient `gorm:"-"`
	// Partial says that there may be more copies or recipients than these.
	Partial bool `gorm:"-"`
}

// Info describes its type, and how to rotate it.
func (s *Secret) Info() detectors.Info {
	info, _ := memory.Describe(s.Type)
	return info
}

// Exposed lists the agents that were given the secret itself.
func (s *Secret) Exposed() []*Recipient {
	return slices.DeleteFunc(slices.Clone(s.Recipients), func(r *Recipient) bool { return !r.Exposed })
}

// A Copy is a version that holds a secret.
type Copy struct {
	EntryID, NamespaceID, VersionID, Number int64
	Namespace, EntityPath, Key, AgentID     string
	// Origin is where it was imported from, or empty.
	Origin           string
	State            models.VersionState
	Current, Masked  bool
	SeenAt, StoredAt models.Time
}

// A Recipient is an agent that read a copy.
type Recipient struct {
	AgentID string
	// Exposed says that it may have got the secret itself, and not only its placeholder.
	Exposed         bool
	Reads           int64
	FirstAt, LastAt models.Time
}

// An Inventory is one page of secrets: live ones first, then the gravest and the newest.
type Inventory struct {
	Secrets []*Secret
	Totals
	Checking Checking
}

// Totals count a tenant's secrets.
type Totals struct{ Unrotated, Rotated, Live int64 }

// Of counts those that were rotated, or those that were not.
func (t Totals) Of(rotated bool) int64 {
	if rotated {
		return t.Rotated
	}
	return t.Unrotated
}

const joinKnown = "LEFT JOIN credentials k ON k.tenant_id = ? AND k.credential = g.credential"

func (s *Service) secrets(ctx context.Context, tenantID int64, among *gorm.DB) *gorm.DB {
	grouped := among.Group("c.credential").Select("c.credential, max(c.severity) AS severity, min(c.seen_at) AS first_seen, count(*) AS versions")
	return s.store.DB.Read(ctx).Table("(?) g", grouped).Joins(joinKnown, tenantID).
		Select(`g.*, coalesce(k.liveness, '') AS liveness, coalesce(k.checked_at, 0) AS checked_at, coalesce(k.note, '') AS note,
			coalesce(k.due_at, 0) AS due_at, coalesce(k.rotated_at, 0) AS rotated_at, coalesce(k.rotated_by, '') AS rotated_by`)
}

// List returns a page of the secrets that were rotated, or of those that were not.
func (s *Service) List(ctx context.Context, p rbac.Principal, rotated bool, offset int) (inventory Inventory, err error) {
	if err := rbac.Require(ctx, s.store.DB, p, rbac.Investigate); err != nil {
		return inventory, err
	}
	db := s.store.DB.Read(ctx)
	if inventory.Checking, err = s.checking(db, p.TenantID); err != nil {
		return inventory, err
	}
	err = db.Table("(?) g", copies(db, p.TenantID).Select("DISTINCT c.credential")).Joins(joinKnown, p.TenantID).
		Select(`count(*) FILTER (WHERE coalesce(k.rotated_at, 0) = 0) AS unrotated, count(*) FILTER (WHERE k.rotated_at > 0) AS rotated,
			count(*) FILTER (WHERE k.rotated_at = 0 AND k.liveness = 'live') AS live`).Scan(&inventory.Totals).Error
	if err != nil {
		return inventory, err
	}
	err = s.secrets(ctx, p.TenantID, copies(db, p.TenantID)).Where("(coalesce(k.rotated_at, 0) > 0) = ?", rotated).
		Order("CASE k.liveness WHEN 'live' THEN 0 WHEN 'dead' THEN 2 ELSE 1 END, g.severity DESC, g.first_seen DESC, g.credential").
		Offset(max(offset, 0)).Limit(PageSize).Scan(&inventory.Secrets).Error
	if err != nil {
		return inventory, err
	}
	return inventory, s.complete(ctx, p.TenantID, inventory.Secrets, copiesInList)
}

// A Dossier is one secret with its findings.
type Dossier struct {
	*Secret
	Findings []*models.Finding
	Checking Checking
}

// Get returns one secret.
func (s *Service) Get(ctx context.Context, p rbac.Principal, id string) (dossier Dossier, err error) {
	if _, err := s.admit(ctx, p, id); err != nil {
		return dossier, err
	}
	db := s.store.DB.Read(ctx)
	dossier.Secret = &Secret{}
	if err := s.secrets(ctx, p.TenantID, copies(db, p.TenantID).Where("c.credential = ?", id)).Scan(dossier.Secret).Error; err != nil {
		return dossier, err
	}
	if dossier.Checking, err = s.checking(db, p.TenantID); err != nil {
		return dossier, err
	}
	if dossier.Findings, err = database.Find[models.Finding](findingsOf(db, p.TenantID, id).Order("id").Limit(copiesAlone)); err != nil {
		return dossier, err
	}
	return dossier, s.complete(ctx, p.TenantID, []*Secret{dossier.Secret}, copiesAlone)
}

func findingsOf(db *gorm.DB, tenantID int64, id string) *gorm.DB {
	return db.Where("tenant_id = ? AND credential = ? AND credential <> '' AND status <> ?", tenantID, id, models.FalsePositive)
}

// complete adds where secrets are, and who read them.
func (s *Service) complete(ctx context.Context, tenantID int64, secrets []*Secret, most int) error {
	var items []memory.Item
	for _, secret := range secrets {
		of := func() *gorm.DB {
			return copies(s.store.DB.Read(ctx), tenantID).Where("c.credential = ?", secret.ID).Joins("JOIN entries e ON e.id = c.entry_id")
		}
		err := cmp.Or(
			of().Select("c.type").Order("c.severity DESC, c.type").Limit(1).Scan(&secret.Type).Error,
			of().Select("count(DISTINCT c.entry_id), count(*) FILTER (WHERE e.current_version_id = c.version_id)").Row().Scan(&secret.Entries, &secret.Current),
			of().Joins("JOIN versions v ON v.id = c.version_id JOIN namespaces n ON n.id = e.namespace_id LEFT JOIN origins o ON o.id = e.origin_id").
				Select(`c.entry_id, c.version_id, c.masked, c.seen_at, e.namespace_id, n.name AS namespace, e.entity_path, e.key, v.number, v.agent_id, v.state,
					v.stored_at, coalesce(o.location, '') AS origin, e.current_version_id = c.version_id AS "current"`).
				Order("c.version_id").Limit(most).Scan(&secret.Copies).Error)
		if err != nil {
			return err
		}
		slices.SortStableFunc(secret.Copies, func(a, b Copy) int { return cmp.Compare(a.SeenAt, b.SeenAt) })
		for _, c := range secret.Copies {
			if most == copiesAlone || !c.Masked {
				entry := &models.Entry{Address: models.Address{Fence: models.Fence{NamespaceID: c.NamespaceID}, EntityPath: c.EntityPath}}
				items = append(items, memory.Item{Entry: entry, Version: &models.Version{ID: c.VersionID, StoredAt: c.StoredAt}})
			}
		}
	}
	// One version may hold several secrets.
	slices.SortFunc(items, func(a, b memory.Item) int { return cmp.Compare(a.Version.ID, b.Version.ID) })
	items = slices.CompactFunc(items, func(a, b memory.Item) bool { return a.Version.ID == b.Version.ID })
	reads, spare, err := respond.ReadsOf(ctx, s.store.DB.Reader(ctx), items, mostReads)
	byVersion := map[int64][]*respond.Runs{}
	for _, runs := range reads {
		byVersion[runs.VersionID] = append(byVersion[runs.VersionID], runs)
	}
	for _, secret := range secrets {
		secret.Recipients, secret.Partial = recipients(secret.Copies, byVersion), spare == 0 || secret.Versions > int64(most)
		if most != copiesAlone {
			secret.Recipients = secret.Exposed()
		}
	}
	return err
}

func recipients(of []Copy, byVersion map[int64][]*respond.Runs) (all []*Recipient) {
	byAgent := map[string]*Recipient{}
	for _, c := range of {
		for _, runs := range byVersion[c.VersionID] {
			r := byAgent[runs.AgentID]
			if r == nil {
				r = &Recipient{AgentID: runs.AgentID, FirstAt: runs.FirstAt}
				byAgent[runs.AgentID], all = r, append(all, r)
			}
			r.Exposed, r.Reads, r.FirstAt, r.LastAt = r.Exposed || !c.Masked, r.Reads+runs.Count, min(r.FirstAt, runs.FirstAt), max(r.LastAt, runs.LastAt)
		}
	}
	slices.SortFunc(all, func(a, b *Recipient) int { return cmp.Compare(a.AgentID, b.AgentID) })
	return all
}
