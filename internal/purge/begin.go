package purge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// An order is an authorised request to delete something.
type order struct {
	subject
	by rbac.Principal
	// agent, if set, may delete only what is shared or its own.
	agent          string
	idempotencyKey string
}

// denial is a refusal that the audit log records, once the transaction has been rolled back.
type denial struct{ shown *fault.Error }

func (d denial) Error() string { return d.shown.Message }

// begin sets the fence and returns the purge, or returns the purge that this is a retry of.
func (s *Service) begin(ctx context.Context, o order) (purge *models.Purge, err error) {
	if err := cmp.Or(s.checkNames(o.subject), s.checkName("idempotency_key", o.idempotencyKey, false)); err != nil {
		return nil, err
	}
	err = s.store.DB.Write(ctx, func(tx *database.Tx) error {
		o := o
		purge = &models.Purge{TenantID: o.TenantID, ReceiptID: uuid.NewString(), RequestKey: s.requestKey(o), TargetKey: s.targetKey(o.subject)}
		if err := tx.Lock(models.TenantLock(o.TenantID)); err != nil {
			return err
		}
		if err := o.locate(tx.DB); err != nil {
			return err
		}
		newest, err := o.newest(tx.DB)
		if err != nil {
			return err
		}
		if earlier, err := retried(tx, purge, o.Kind, newest); earlier != nil || err != nil {
			purge = earlier
			return err
		}
		// Another node's clock may be ahead of this one's.
		purge.FencedAt = max(models.Now(), newest)
		return s.start(tx, o, purge)
	})
	if denied, ok := errors.AsType[denial](err); ok {
		return nil, rbac.Deny(ctx, s.store.DB, o.by, "deleting what is not its own", denied.shown)
	}
	return purge, err
}

// targetKey is the same whenever a thing is named in the same way, in whichever generation.
func (s *Service) targetKey(what subject) string {
	what.Generation = 0
	return s.hashes.ID("target", string(what.Kind), what.String(), what.SourceID, fmt.Sprint(what.EntryID), what.Credential)
}

func (s *Service) requestKey(o order) string {
	if o.idempotencyKey == "" {
		return ""
	}
	// A source id is free again after a clear, and so is the key that deleted it.
	if o.wholesale() {
		o.Generation = 0
	}
	return s.hashes.ID("request", fmt.Sprint(o.Fence, o.by.KeyLineage, o.by.UserID), o.idempotencyKey)
}

// newest is when the last of the subject was stored, or 0 if there is none of it.
func (what subject) newest(db *gorm.DB) (models.Time, error) {
	var version, activity models.Time
	if what.Kind == models.PurgeNamespace {
		return models.Now(), nil
	}
	err := what.versions(db).Select("coalesce(max(versions.stored_at), 0)").Row().Scan(&version)
	if err == nil && what.wholesale() {
		err = what.scope(db.Table("activities"), "activities").Select("coalesce(max(created_at), 0)").Row().Scan(&activity)
	}
	return max(version, activity), err
}

// retried finds the purge with the same idempotency key, or one that covers all there is to delete.
func retried(tx *database.Tx, purge *models.Purge, kind models.PurgeKind, newest models.Time) (*models.Purge, error) {
	same, err := database.Find[models.Purge](tx.Where("request_key = ? AND request_key <> ''", purge.RequestKey))
	switch {
	case err != nil:
		return nil, err
	case len(same) > 0 && same[0].TargetKey != purge.TargetKey:
		return nil, fault.Conflict("This idempotency_key was used to delete something else. Nothing was deleted: send a new key.").WithCode("IDEMPOTENCY_KEY_REUSED")
	case len(same) > 0:
		return same[0], nil
	case kind == models.PurgeNamespace || kind == models.PurgePartition && purge.RequestKey != "":
		// Even with nothing stored, the fence stops what is on its way.
		return nil, nil
	}
	last, err := database.Find[models.Purge](tx.Where("target_key = ?", purge.TargetKey).Order("id DESC").Limit(1))
	switch {
	case len(last) > 0 && (newest == 0 || last[0].Stage != models.Purged && newest <= last[0].FencedAt):
		return last[0], nil
	case err == nil && newest == 0:
		return nil, fault.NotFound(string(kind))
	}
	return nil, err
}

func (s *Service) start(tx *database.Tx, o order, purge *models.Purge) error {
	target := models.PurgeTarget{Kind: o.Kind, SourceID: o.SourceID, EntryID: o.EntryID, Credential: o.Credential}
	if o.Kind != models.PurgeCredential {
		namespace, err := models.Get[models.Namespace](tx.DB, o.TenantID, o.NamespaceID, "namespace")
		if err != nil {
			return err
		}
		if o.wholesale() {
			o.Generation = namespace.Generation
		}
		target.Namespace, target.Generation = namespace.Name, o.Generation
	}
	if o.UserPartition+o.Key != "" {
		sum := sha256.Sum256([]byte(strings.Join([]string{purge.ReceiptID, o.UserPartition, o.EntityPath, o.Key}, "\x00")))
		target.NamesSHA256 = hex.EncodeToString(sum[:])
	}
	if err := o.checkOwnership(tx.DB); err != nil {
		return err
	}
	if err := s.fence(tx, &o.subject, purge.FencedAt); err != nil {
		return err
	}
	report := &purge.Report.V
	*report = models.PurgeReport{ID: purge.ReceiptID, Target: target, RequestedBy: o.by.Actor(), AgentID: o.agent, RequestedAt: tx.Now.Time()}
	if err := tx.Raw("SELECT name FROM tenants WHERE id = ?", o.TenantID).Row().Scan(&report.Tenant); err != nil {
		return err
	}
	encoded, err := json.Marshal(o.subject)
	if err != nil {
		return err
	}
	purge.NamespaceID, purge.Subject, purge.Stage = o.NamespaceID, s.box.Seal(encoded, purge.ReceiptID), models.Striking
	if o.wholesale() {
		purge.Stage = models.Removing
	}
	if err := tx.Create(purge).Error; err != nil {
		return err
	}
	if err := s.store.Jobs.Enqueue(tx, purgeArgs{purge.ID}, nil); err != nil {
		return err
	}
	return audit.Record(tx, o.by.Did("deletion."+string(o.Kind), auditTarget(purge), "receipt "+purge.ReceiptID))
}

func auditTarget(purge *models.Purge) string {
	switch target := purge.Report.V.Target; target.Kind {
	case models.PurgeEntry:
		return audit.Target("entry", target.EntryID)
	case models.PurgeCredential:
		return "credential " + target.Credential
	}
	return audit.Target("namespace", purge.NamespaceID)
}

// checkOwnership refuses to delete what the caller could not have read.
func (o order) checkOwnership(db *gorm.DB) error {
	if o.Kind == models.PurgeNamespace && !o.by.Can(rbac.UsePartitions) && !o.by.Can(rbac.Investigate) {
		partitioned, err := exists(o.scope(db.Table("entries"), "entries").Where("user_partition > ''"))
		if err != nil || partitioned {
			return cmp.Or(err, error(denial{fault.Forbidden("The namespace has user partitions, so clearing it also needs the %s scope.", rbac.UsePartitions)}))
		}
	}
	if o.agent == "" {
		return nil
	}
	var writers []*models.Version
	if err := o.versions(db).Distinct("versions.shared", "versions.agent_id", "versions.remedy").Scan(&writers).Error; err != nil {
		return err
	}
	foreign := 0
	for _, v := range writers {
		if !v.Shared && memory.Owner(v) != o.agent {
			foreign++
		}
	}
	switch {
	case foreign == 0:
		return nil
	case foreign == len(writers) && !o.wholesale():
		return denial{fault.NotFound(string(o.Kind))}
	}
	return denial{fault.Forbidden("This %s holds memory that another agent has not shared, so nothing was deleted. Ask the security team to delete it.", o.Kind)}
}

func exists(query *gorm.DB) (bool, error) {
	var found []int
	err := query.Select("1").Limit(1).Scan(&found).Error
	return len(found) > 0, err
}

// fence takes the subject out of agents' reach, and refuses work under way that would store it.
func (s *Service) fence(tx *database.Tx, what *subject, at models.Time) (err error) {
	switch what.Kind {
	case models.PurgeNamespace:
		return tx.Exec("UPDATE namespaces SET generation = generation + 1 WHERE id = ?", what.NamespaceID).Error
	case models.PurgePartition:
		return s.store.Memory.Bury(tx, what.Fence, at, memory.WholePartition)
	case models.PurgeSource:
		return s.store.Memory.Bury(tx, what.Fence, at, what.SourceID)
	case models.PurgeCredential:
		if what.Secret, err = s.secretOf(tx, *what); err != nil {
			return err
		}
	}
	var held []struct {
		models.Fence
		Digest []byte
	}
	err = what.versions(tx.DB).Distinct("entries.tenant_id", "entries.namespace_id", "entries.generation", "entries.user_partition", "versions.digest").Scan(&held).Error
	if err != nil {
		return err
	}
	sources := map[models.Fence][]string{}
	for _, one := range held {
		sources[one.Fence] = append(sources[one.Fence], memory.DigestSource(&models.Version{Digest: one.Digest}))
	}
	for fence, digests := range sources {
		if err := s.store.Memory.Bury(tx, fence, at, digests...); err != nil {
			return err
		}
	}
	if what.Kind == models.PurgeCredential {
		return nil
	}
	// A source that lives in this entry alone goes with it. An imported file may grow new records.
	var alone []string
	elsewhere := what.Within(tx.Table("versions other CROSS JOIN entries its"), "its").Select("1").
		Where("other.source_id = versions.source_id AND other.entry_id <> versions.entry_id AND its.id = other.entry_id")
	if err := what.versions(tx.DB).Where("entries.origin_id = 0 AND NOT EXISTS (?)", elsewhere).Distinct().Pluck("versions.source_id", &alone).Error; err != nil {
		return err
	}
	return s.store.Memory.Bury(tx, what.Fence, at, alone...)
}
