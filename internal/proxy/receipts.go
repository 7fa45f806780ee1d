package proxy

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// visibleReceipts are the tenant's for the security team, and otherwise those of the key's
// namespace and, if it is bound to one, of its agent.
func (s *Service) visibleReceipts(ctx context.Context, p rbac.Principal) (*gorm.DB, error) {
	query := models.Of[models.ProxyReceipt](s.db.Read(ctx), p.TenantID)
	if p.Can(rbac.Investigate) {
		return query, nil
	}
	if query = query.Where("namespace_id = ?", p.NamespaceID); p.Agent != "" {
		query = query.Where("agent_id = ?", p.Agent)
	}
	return query, rbac.Require(ctx, s.db, p, rbac.ReadReceipts)
}

// Receipts lists up to limit receipts, newest first, from a cursor. next is 0 on the last page.
func (s *Service) Receipts(ctx context.Context, p rbac.Principal, agentID string, cursor int64, limit int) (page []*models.ProxyReceipt, next int64, err error) {
	query, err := s.visibleReceipts(ctx, p)
	if err != nil {
		return nil, 0, err
	}
	if cursor > 0 {
		query = query.Where("id < ?", cursor)
	}
	if agentID != "" {
		query = query.Where("agent_id = ?", agentID)
	}
	if page, err = database.Find[models.ProxyReceipt](query.Order("id DESC").Limit(limit + 1)); len(page) > limit {
		return page[:limit], page[limit-1].ID, err
	}
	return page, 0, err
}

// Receipt returns one receipt.
func (s *Service) Receipt(ctx context.Context, p rbac.Principal, receiptID string) (*models.ProxyReceipt, error) {
	query, err := s.visibleReceipts(ctx, p)
	if err != nil {
		return nil, err
	}
	found, err := database.Find[models.ProxyReceipt](query.Where("receipt_id = ?", receiptID))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.NotFound("receipt")
	}
	return found[0], nil
}

type tidyArgs struct{}

func (tidyArgs) Kind() string { return "proxy.tidy" }

// RegisterWorkers has the queue run Tidy.
func (s *Service) RegisterWorkers(queue *jobs.Queue) {
	river.AddWorker(queue.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[tidyArgs]) error {
		bounded, cancel := context.WithTimeout(ctx, jobs.Timeout/2)
		defer cancel()
		if err := s.Tidy(bounded, models.Now()); err == nil || bounded.Err() == nil {
			return err
		}
		return river.JobSnooze(0)
	}))
	queue.Every(time.Hour, tidyArgs{})
}

// Tidy deletes receipts past their retention, and the turns of conversations that have ended.
func (s *Service) Tidy(ctx context.Context, now models.Time) error {
	const receipts = "DELETE FROM proxy_receipts WHERE id IN (SELECT id FROM proxy_receipts WHERE ended_at < ? LIMIT ?)"
	if s.RetentionDays > 0 {
		if err := s.deleteBefore(ctx, receipts, now.Add(-time.Duration(s.RetentionDays)*day)); err != nil {
			return err
		}
	}
	return s.deleteBefore(ctx, "DELETE FROM proxy_turns WHERE mark IN (SELECT mark FROM proxy_turns WHERE used_at < ? LIMIT ?)", now.Add(-turnLife))
}

// deleteBefore keeps each transaction short, so that calls do not wait for it.
func (s *Service) deleteBefore(ctx context.Context, statement string, cutoff models.Time) (err error) {
	const batch = 1000
	for deleted := int64(batch); deleted == batch && err == nil; {
		err = s.db.Write(ctx, func(tx *database.Tx) error {
			result := tx.Exec(statement, cutoff, batch)
			deleted = result.RowsAffected
			return result.Error
		})
	}
	return err
}
