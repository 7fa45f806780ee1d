// Package access manages who may call: people, their roles and sessions, and API keys.
package access

import (
	"context"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// peopleLock orders changes to accounts and roles, so that two admins cannot each remove the other.
const peopleLock = 0x70656f706c65

// A Service admits callers and changes what they may do.
type Service struct {
	// PasswordsOff leaves single sign-on as the only way in. Set it before serving.
	PasswordsOff bool

	db       *database.DB
	attempts *keys.MAC
	keyRate  int
	// traffic holds a *keyTraffic for each key that was seen.
	traffic sync.Map
}

// New makes the service.
func New(store *core.Core) *Service {
	return &Service{db: store.DB, attempts: store.Keys.MAC("sign-in attempts"), keyRate: store.Limits.KeyRate}
}

// administer runs an admin's change.
func (s *Service) administer(ctx context.Context, p rbac.Principal, change func(*database.Tx) error) error {
	if err := rbac.Require(ctx, s.db, p, rbac.Administer); err != nil {
		return err
	}
	return s.changePeople(ctx, change)
}

func (s *Service) changePeople(ctx context.Context, change func(*database.Tx) error) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := tx.Lock(peopleLock); err != nil {
			return err
		}
		return change(tx)
	})
}

// first returns the first row of a query, or nil.
func first[T any](query *gorm.DB) (*T, error) {
	var row T
	if found := query.Limit(1).Find(&row); found.Error != nil || found.RowsAffected == 0 {
		return nil, found.Error
	}
	return &row, nil
}

func checkRole(role rbac.Role) error {
	if !slices.Contains(rbac.Roles(), role) {
		return fault.Invalid("role", "The role must be one of %s.", join(rbac.Roles(), ", "))
	}
	return nil
}

func join[S ~string](words []S, separator string) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, separator)
}
