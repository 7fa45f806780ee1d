// Package govern lets people manage a tenant's policy: its rules, allowlist and settings. Every
// change is audited and starts a rescan.
package govern

import (
	"context"
	"errors"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service manages policies.
type Service struct {
	db       *database.DB
	policies *policy.Service
	// private finds what must not be stored or shown.
	private func() *engine.Engine
}

// New makes the service.
func New(store *core.Core) *Service {
	private := sync.OnceValue(func() *engine.Engine { return engine.New(detectors.Secret, detectors.PII) })
	return &Service{store.DB, store.Policies, private}
}

func (s *Service) allow(ctx context.Context, p rbac.Principal) error {
	return rbac.Require(ctx, s.db, p, rbac.Investigate)
}

// change authorises p, then runs edit and records the event that it returns in one transaction.
func (s *Service) change(ctx context.Context, p rbac.Principal, needs rbac.Permission, edit func(*database.Tx) (*models.AuditEvent, error)) error {
	if err := rbac.Require(ctx, s.db, p, needs); err != nil {
		return err
	}
	return s.policies.Change(ctx, p.TenantID, func(tx *database.Tx) error {
		event, err := edit(tx)
		if err != nil {
			return err
		}
		return audit.Record(tx, event)
	})
}

// Explain turns the rules package's complaint about a field into a fault.
func Explain(err error) error {
	if mistake, ok := errors.AsType[*rules.FieldError](err); ok {
		return fault.Invalid(mistake.Field, "%s.", mistake)
	}
	return err
}

// masked is what a person wrote, without the secrets in it.
func (s *Service) masked(text string) string {
	return detectors.Redact(text, s.private().Scan(text), detectors.MaskSensitive)
}

// refuseSecret is for text that masking would break. Only a sure match counts, as a pattern that
// looks for passwords tends to look like one.
func (s *Service) refuseSecret(field, text string) error {
	for _, m := range s.private().Scan(text) {
		if m.Sensitive() && m.Verification.Confirmed() {
			return fault.Invalid(field, "%s: this holds a secret or personal data (%s), which cannot be stored here. It is detected and masked already.", field, m.Type)
		}
	}
	return nil
}
