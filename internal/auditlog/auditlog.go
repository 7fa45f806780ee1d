// Package auditlog makes the audit log tamper-evident, and lets people read, export and verify it.
// Package audit writes its events; a job chains them afterwards, so that writers share no lock.
package auditlog

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service seals and reads the audit log.
type Service struct {
	db  *database.DB
	key ed25519.PrivateKey
	log *slog.Logger
	// reached is the furthest that this process has seen the log sealed.
	reached atomic.Int64
}

// New makes the service.
func New(store *core.Core, log *slog.Logger) *Service {
	return &Service{db: store.DB, key: store.Keys.SigningKey(), log: log}
}

// PublicKey checks what this server signs.
func (s *Service) PublicKey() ed25519.PublicKey { return s.key.Public().(ed25519.PublicKey) }

// A Filter chooses events. Its zero value chooses all.
type Filter struct {
	Actor string
	// Action is a whole action, or the part before its dot.
	Action string
	// Search looks in every field, ignoring case.
	Search string
	// People leaves out what API keys did.
	People, Denied bool
	Since, Until   time.Time
	// Before is the id of the last event on the page before.
	Before int64
}

// List returns up to limit events, newest first, and the Before of the next page, if there is one.
func (s *Service) List(ctx context.Context, p rbac.Principal, filter Filter, limit int) (events []*models.AuditEvent, next int64, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, 0, err
	}
	query := models.Of[models.AuditEvent](s.db.Read(ctx), p.TenantID)
	where := func(wanted bool, condition string, args ...any) {
		if wanted {
			query = query.Where(condition, args...)
		}
	}
	literal := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace
	actor, action, search := strings.TrimSpace(filter.Actor), strings.TrimSpace(filter.Action), strings.TrimSpace(filter.Search)
	where(actor != "", "actor = ?", actor)
	where(action != "", `(action = ? OR action LIKE ? ESCAPE '\')`, action, literal(action)+".%")
	where(search != "", `LOWER(actor || ' ' || action || ' ' || target || ' ' || detail) LIKE LOWER(?) ESCAPE '\'`, "%"+literal(search)+"%")
	// These two are spelled as in their indexes.
	where(filter.People, "substr(actor, 1, 4) <> 'key:'")
	where(filter.Denied, "denied")
	where(!filter.Since.IsZero(), "at >= ?", models.At(filter.Since))
	where(!filter.Until.IsZero(), "at < ?", models.At(filter.Until))
	where(filter.Before != 0, "id < ?", filter.Before)
	if events, err = database.Find[models.AuditEvent](query.Order("id DESC").Limit(limit + 1)); len(events) > limit {
		return events[:limit], events[limit-1].ID, err
	}
	return events, 0, err
}

// Latest returns the tenant's newest checkpoint, which is zero if there is none.
func (s *Service) Latest(ctx context.Context, p rbac.Principal) (Checkpoint, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return Checkpoint{}, err
	}
	return latest(s.db.Read(ctx), p.TenantID)
}

// latest returns the newest checkpoint that a query finds, or else the start of the tenant's chain.
func latest(query *gorm.DB, tenantID int64) (checkpoint Checkpoint, err error) {
	var documents []string
	if err := models.Of[models.AuditCheckpoint](query, tenantID).Order("last_event_id DESC").Limit(1).Pluck("document", &documents).Error; err != nil {
		return checkpoint, err
	}
	// A damaged checkpoint must not stop sealing: verifying reports it.
	if len(documents) > 0 && json.Unmarshal([]byte(documents[0]), &checkpoint) == nil {
		return checkpoint, nil
	}
	err = query.Session(&gorm.Session{NewDB: true}).Raw("SELECT name FROM tenants WHERE id = ?", tenantID).Scan(&checkpoint.Tenant).Error
	return checkpoint, err
}
