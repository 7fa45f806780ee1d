package purge

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Target is what the security team asks to have deleted. Only the fields of its kind count.
type Target struct {
	Kind          models.PurgeKind `json:"kind" form:"kind" enum:"source,entry,partition,namespace,credential"`
	Namespace     string           `json:"namespace,omitempty" form:"namespace" doc:"Required, except for a credential or an entry_id."`
	UserPartition string           `json:"user_partition,omitempty" form:"user_partition"`
	SourceID      string           `json:"source_id,omitempty" form:"source_id"`
	EntryID       int64            `json:"entry_id,omitempty" form:"entry_id" doc:"In place of namespace, entity_path and key."`
	EntityPath    string           `json:"entity_path,omitempty" form:"entity_path"`
	Key           string           `json:"key,omitempty" form:"key"`
	Credential    string           `json:"credential,omitempty" form:"credential" doc:"The credential's id, never the secret."`
}

// A subject is a target with its names looked up. A credential's fence has only the tenant.
type subject struct {
	Kind models.PurgeKind
	models.Address
	SourceID   string
	EntryID    int64
	Credential string
	// Secret is the credential itself, kept to find the copies that no detector recognised.
	Secret string
}

func (s *Service) resolve(ctx context.Context, p rbac.Principal, target Target) (subject, error) {
	what, db := subject{Kind: target.Kind}, s.store.DB.Read(ctx)
	for _, permission := range []rbac.Permission{rbac.Investigate, rbac.DeleteMemory} {
		if err := rbac.Require(ctx, s.store.DB, p, permission); err != nil {
			return what, err
		}
	}
	switch what.TenantID, what.UserPartition = p.TenantID, target.UserPartition; target.Kind {
	case models.PurgeCredential:
		what.Credential, what.UserPartition = target.Credential, ""
		return what, nil
	case models.PurgeEntry:
		if what.EntryID = target.EntryID; what.EntryID != 0 {
			return what, nil
		}
		what.EntityPath, what.Key = target.EntityPath, target.Key
	case models.PurgeSource:
		what.SourceID = target.SourceID
	case models.PurgeNamespace:
		if target.UserPartition != "" {
			return what, fault.Invalid("user_partition", "A namespace is cleared with all its partitions. To erase only one, set kind to partition.")
		}
	case models.PurgePartition:
	default:
		return what, fault.Invalid("kind", "kind must be source, entry, partition, namespace or credential.")
	}
	if err := s.checkName("namespace", target.Namespace, true); err != nil {
		return what, err
	}
	found, err := database.Find[models.Namespace](db.Where("tenant_id = ? AND name = ?", p.TenantID, target.Namespace))
	if err != nil || len(found) == 0 {
		return what, cmp.Or(err, error(fault.NotFound("namespace")))
	}
	what.NamespaceID, what.Generation = found[0].ID, found[0].Generation
	return what, nil
}

func (s *Service) checkName(field, text string, required bool) error {
	switch {
	case required && text == "":
		return fault.Invalid(field, "%s is required.", field)
	case len(text) > s.store.Limits.NameBytes:
		return fault.TooLarge(field, "%s is %d bytes; the limit is %d (--max-name-bytes).", field, len(text), s.store.Limits.NameBytes)
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return fault.Invalid(field, "%s must be UTF-8 text with no NUL.", field)
	}
	return nil
}

func (s *Service) checkNames(what subject) error {
	byName := what.Kind == models.PurgeEntry && what.EntryID == 0
	return cmp.Or(
		s.checkName("user_partition", what.UserPartition, what.Kind == models.PurgePartition),
		s.checkName("source_id", what.SourceID, what.Kind == models.PurgeSource),
		s.checkName("entity_path", what.EntityPath, byName), s.checkName("key", what.Key, byName),
		s.checkName("credential", what.Credential, what.Kind == models.PurgeCredential),
	)
}

// locate gives an entry both its id and its address, if it exists.
func (what *subject) locate(db *gorm.DB) error {
	if what.Kind != models.PurgeEntry {
		return nil
	}
	query := db.Where("tenant_id = ? AND id = ?", what.TenantID, what.EntryID)
	if what.EntryID == 0 {
		query = what.Within(db, "entries").Where("entity_path = ? AND key = ?", what.EntityPath, what.Key)
	}
	found, err := database.Find[models.Entry](query)
	if len(found) > 0 {
		what.EntryID, what.Address = found[0].ID, found[0].Address
	}
	return err
}

// wholesale says that a whole fence goes, with everything that was done in it.
func (what subject) wholesale() bool {
	return what.Kind == models.PurgeNamespace || what.Kind == models.PurgePartition
}

// scope limits a query on a table with a fence's columns to the fences that the subject is in.
func (what subject) scope(db *gorm.DB, table string) *gorm.DB {
	switch what.Kind {
	case models.PurgeCredential:
		return db.Where(table+".tenant_id = ?", what.TenantID)
	case models.PurgeNamespace:
		return db.Where(table+".namespace_id = ? AND "+table+".generation <= ?", what.NamespaceID, what.Generation)
	}
	return what.Within(db, table)
}

// versions joins the entries and versions that hold the subject. Blank versions hold nothing.
func (what subject) versions(db *gorm.DB) *gorm.DB {
	// CROSS JOIN makes SQLite start from the first table.
	from := "entries CROSS JOIN versions"
	switch what.Kind {
	case models.PurgeSource:
		from, db = "versions CROSS JOIN entries", db.Where("versions.source_id = ?", what.SourceID)
	case models.PurgeEntry:
		db = db.Where("entries.id = ?", what.EntryID)
	case models.PurgeCredential:
		from = "credential_copies copies CROSS JOIN versions CROSS JOIN entries"
		db = db.Where("copies.tenant_id = ? AND copies.credential = ? AND versions.id = copies.version_id", what.TenantID, what.Credential)
	}
	return what.scope(db.Table(from), "entries").Where("versions.entry_id = entries.id AND versions.state <> 'gone'")
}
