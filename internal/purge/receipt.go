package purge

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/signed"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const receiptKind = "deletion receipt"

// NotReached says where a deletion may leave copies.
func NotReached(postgres bool) []string {
	places := []string{"Backups, and snapshots or freed blocks of the disk"}
	if postgres {
		places = append(places, "Postgres's write-ahead log, dead tuples, planner statistics and replicas")
	}
	return append(places,
		"Model and embeddings providers, and SIEM destinations, that were sent any of it",
		"The files and stores that it was imported from",
		"Copies elsewhere: what agents have read, and other entries that they wrote from it")
}

// flush clears SQLite's log of what was removed, then signs the receipt.
func (r *run) flush(ctx context.Context) (change, error) {
	check := models.PurgeCheck{Result: "clean", DataFiles: "not_reached"}
	if !r.store.DB.Postgres {
		if done, err := emptyLog(ctx, r.store.DB); !done {
			// Writes wait during each try, so they get their turn between them.
			time.Sleep(4 * readerPatience)
			return nil, err
		}
		check.DataFiles = "scrubbed"
	}
	return func(tx *database.Tx) error {
		report := &r.purge.Report.V
		report.CompletedAt, report.Recheck, report.NotReached = models.Now().Time(), check, NotReached(tx.Postgres)
		receipt, err := signed.Sign(r.key, receiptKind, report)
		if err != nil {
			return err
		}
		r.purge.Receipt = string(receipt)
		r.enter(models.Purged)
		detail := fmt.Sprintf("receipt %s, %d versions, %d findings", report.ID, r.counts.Versions+r.counts.VersionsRewritten, r.counts.Findings)
		return audit.Record(tx, &models.AuditEvent{TenantID: r.purge.TenantID, Actor: report.RequestedBy, Action: "deletion.done", Target: auditTarget(r.purge), Detail: detail})
	}, nil
}

// Receipt returns a deletion made in the principal's namespace.
func (s *Service) Receipt(ctx context.Context, p rbac.Principal, receiptID string) (*models.Purge, error) {
	if err := rbac.Require(ctx, s.store.DB, p, rbac.ReadReceipts); err != nil {
		return nil, err
	}
	query := s.store.DB.Read(ctx)
	if !p.Can(rbac.Investigate) {
		query = query.Where("namespace_id = ?", p.NamespaceID)
	}
	return byReceiptID(query, p.TenantID, receiptID)
}

// Get returns any deletion of the principal's tenant.
func (s *Service) Get(ctx context.Context, p rbac.Principal, receiptID string) (*models.Purge, error) {
	if err := rbac.Require(ctx, s.store.DB, p, rbac.Investigate); err != nil {
		return nil, err
	}
	return byReceiptID(s.store.DB.Read(ctx), p.TenantID, receiptID)
}

func byReceiptID(query *gorm.DB, tenantID int64, receiptID string) (*models.Purge, error) {
	id, err := uuid.Parse(receiptID)
	if err != nil {
		return nil, fault.NotFound("receipt")
	}
	found, err := database.Find[models.Purge](query.Where("tenant_id = ? AND receipt_id = ?", tenantID, id.String()))
	if len(found) == 0 {
		return nil, cmp.Or(err, error(fault.NotFound("receipt")))
	}
	return found[0], nil
}

// List returns a page of the tenant's deletions, newest first, and the before of the next page or 0.
func (s *Service) List(ctx context.Context, p rbac.Principal, before int64) (purges []*models.Purge, next int64, err error) {
	const page = 50
	if err := rbac.Require(ctx, s.store.DB, p, rbac.Investigate); err != nil {
		return nil, 0, err
	}
	query := s.store.DB.Read(ctx).Where("tenant_id = ?", p.TenantID)
	if before != 0 {
		query = query.Where("id < ?", before)
	}
	if purges, err = database.Find[models.Purge](query.Order("id DESC").Limit(page + 1)); len(purges) > page {
		return purges[:page], purges[page-1].ID, err
	}
	return purges, 0, err
}
