package access

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A ListedKey is a key as the Access page shows it.
type ListedKey struct {
	models.APIKey
	Namespace  string
	MakerEmail string
	MakerRole  rbac.Role
}

// Effective returns the scopes that the key has now.
func (k *ListedKey) Effective() []rbac.Permission { return scopesOf(&k.APIKey, k.MakerRole) }

// Maker names whoever made the key.
func (k *ListedKey) Maker() string {
	if k.MakerID == 0 {
		return "the operator"
	}
	return cmp.Or(k.MakerEmail, "someone who was removed")
}

// State is "active", "rotating" during an overlap, "rotated", "revoked" or "expired".
func (k *ListedKey) State() string {
	works := k.Works(models.Now())
	switch {
	case works && k.RotatedAt != 0:
		return "rotating"
	case works:
		return "active"
	case k.RotatedAt != 0:
		return "rotated"
	case k.RevokedAt != 0:
		return "revoked"
	}
	return "expired"
}

// Keys lists the tenant's keys, newest first.
func (s *Service) Keys(ctx context.Context, p rbac.Principal) (keys []ListedKey, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Administer); err != nil {
		return nil, err
	}
	err = models.Of[models.APIKey](s.db.Read(ctx), p.TenantID).
		Select("api_keys.*, n.name AS namespace, COALESCE(u.email, '') AS maker_email, COALESCE(m.role, '') AS maker_role").
		Joins("JOIN namespaces n ON n.id = api_keys.namespace_id").
		Joins("LEFT JOIN users u ON u.id = api_keys.maker_id").
		Joins("LEFT JOIN memberships m ON m.tenant_id = api_keys.tenant_id AND m.user_id = api_keys.maker_id").
		Order("api_keys.id DESC").Scan(&keys).Error
	return keys, err
}

// KeyNamed returns the id of the key with this id, or of the one working key with this name.
func (s *Service) KeyNamed(ctx context.Context, p rbac.Principal, idOrName string) (int64, error) {
	keys, err := s.Keys(ctx, p)
	if err != nil {
		return 0, err
	}
	var ids []int64
	for _, key := range keys {
		if strconv.FormatInt(key.ID, 10) == idOrName {
			return key.ID, nil
		}
		if key.Name == idOrName && key.Works(models.Now()) {
			ids = append(ids, key.ID)
		}
	}
	switch len(ids) {
	case 0:
		return 0, fault.New(http.StatusNotFound, "No working key in this tenant has that id or name. See `mnemowatch key list`.")
	case 1:
		return ids[0], nil
	}
	return 0, fault.Conflict("Keys %v all have that name. Give one of these ids.", ids)
}
