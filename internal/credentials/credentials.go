// Package credentials is the inventory of secrets: each once, however many versions hold it, with
// who was given it, whether it works and whether it was rotated.
package credentials

import (
	"context"
	"regexp"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/liveness"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service serves those who may investigate.
type Service struct {
	store *core.Core
	// client is nil on a server that must not ask vendors.
	client liveness.Client
	// Pace is the least time between two requests to one vendor.
	Pace time.Duration
}

// New makes the service. With a nil client no key is ever sent, whatever a tenant's settings say.
func New(store *core.Core, client liveness.Client) *Service {
	return &Service{store: store, client: client, Pace: 2 * time.Second}
}

// Checking says whether a tenant's keys are checked, and if not, why.
type Checking string

// The states of checking.
const (
	CheckingOn        Checking = "on"
	CheckingOff       Checking = "off"
	CheckingForbidden Checking = "forbidden"
)

func (s *Service) checking(db *gorm.DB, tenantID int64) (Checking, error) {
	if s.client == nil {
		return CheckingForbidden, nil
	}
	decided, err := s.store.Policies.Current(db, tenantID)
	if err != nil || !decided.Liveness {
		return CheckingOff, err
	}
	return CheckingOn, nil
}

// copies starts a query on a tenant's copies, named c, without those marked false positive.
func copies(db *gorm.DB, tenantID int64) *gorm.DB {
	return db.Table("credential_copies c").Where("c.tenant_id = ?", tenantID).
		Where("NOT EXISTS (SELECT 1 FROM findings f WHERE f.entry_id = c.entry_id AND f.credential = c.credential AND f.status = 'false_positive')")
}

var wellFormed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]{1,128}$`) })

// admit authorises work on one credential, and returns its type.
func (s *Service) admit(ctx context.Context, p rbac.Principal, id string) (secretType string, err error) {
	if err := rbac.Require(ctx, s.store.DB, p, rbac.Investigate); err != nil {
		return "", err
	}
	if wellFormed().MatchString(id) {
		err = copies(s.store.DB.Read(ctx), p.TenantID).Where("c.credential = ?", id).Select("c.type").Order("c.severity DESC, c.type").Limit(1).Scan(&secretType).Error
	}
	if err == nil && secretType == "" {
		err = fault.NotFound("secret")
	}
	return secretType, err
}

// lock loads a credential's row for a change, making it if there is none.
func lock(tx *database.Tx, tenantID int64, id string) (*models.Credential, error) {
	row := &models.Credential{TenantID: tenantID, Credential: id, DueAt: tx.Now}
	if err := database.Insert(tx, []*models.Credential{row}, "ON CONFLICT DO NOTHING"); err != nil {
		return nil, err
	}
	return row, models.ForUpdate(models.Of[models.Credential](tx.DB, tenantID)).Where("credential = ?", id).Take(row).Error
}

func save(tx *database.Tx, row *models.Credential) error {
	return tx.Run("UPDATE credentials SET liveness = ?, checked_at = ?, note = ?, due_at = ?, rotated_at = ?, rotated_by = ? WHERE tenant_id = ? AND credential = ?",
		string(row.Liveness), int64(row.CheckedAt), row.Note, int64(row.DueAt), int64(row.RotatedAt), row.RotatedBy, row.TenantID, row.Credential)
}
