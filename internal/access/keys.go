package access

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	maxLabelLength = 200
	hintLength     = 4
	// MaxOverlap is the longest that a rotated key may go on working.
	MaxOverlap = 30 * 24 * time.Hour
)

// A KeyRequest describes a new API key.
type KeyRequest struct {
	Name   string
	Scopes []rbac.Permission
	// Namespace is made if it is new. Empty means the default one.
	Namespace string
	// Agent, if set, is the only agent that the key may act as.
	Agent string
	// ExpiresAt is zero for a key that never expires.
	ExpiresAt time.Time
}

// A NewKey is a key with its token, which is never available again.
type NewKey struct {
	*models.APIKey
	Token string
}

// Check reports what is wrong with the request.
func (r KeyRequest) Check() error {
	if strings.TrimSpace(r.Name) == "" {
		return fault.Invalid("name", "Give the key a name, such as the agent or service that will use it.")
	}
	if err := checkLabel("name", r.Name); err != nil {
		return err
	}
	if err := checkLabel("agent", r.Agent); err != nil {
		return err
	}
	if len(r.Scopes) == 0 || slices.ContainsFunc(r.Scopes, func(scope rbac.Permission) bool { return !slices.Contains(rbac.Scopes(), scope) }) {
		return fault.Invalid("scopes", "Choose one or more scopes from %s.", join(rbac.Scopes(), ", "))
	}
	if !r.ExpiresAt.IsZero() && r.ExpiresAt.Before(time.Now()) {
		return fault.Invalid("expires", "The expiry is in the past. Choose a later one, or none.")
	}
	return nil
}

func checkLabel(field, label string) error {
	if !utf8.ValidString(label) || utf8.RuneCountInString(label) > maxLabelLength || strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fault.Invalid(field, "The %s can have up to %d printable characters.", field, maxLabelLength)
	}
	if slices.ContainsFunc(engine.New(detectors.Secret).Scan(label), detectors.Match.Sensitive) {
		return fault.Invalid(field, "The %s looks like a secret, and would be shown on pages and in the audit log. Choose another.", field)
	}
	// A key's name stands in for the agent when a caller names none.
	if strings.EqualFold(strings.TrimSpace(label), models.RemediationAgent) {
		return fault.Invalid(field, "The %s %s is reserved. Choose another.", field, models.RemediationAgent)
	}
	return nil
}

// CreateKey makes an API key in p's tenant. Only admins do, so none outranks its maker.
func (s *Service) CreateKey(ctx context.Context, p rbac.Principal, request KeyRequest) (made NewKey, err error) {
	err = s.administer(ctx, p, func(tx *database.Tx) error {
		if err := request.Check(); err != nil {
			return err
		}
		name := strings.TrimSpace(request.Namespace)
		if name == "" {
			name = models.DefaultName
		}
		namespace, err := models.EnsureNamespace(tx.DB, p.TenantID, name)
		if err != nil {
			return err
		}
		scopes := slices.DeleteFunc(rbac.Scopes(), func(scope rbac.Permission) bool { return !slices.Contains(request.Scopes, scope) })
		made, err = issue(tx, p, models.APIKey{
			NamespaceID: namespace.ID, Name: strings.TrimSpace(request.Name), Scopes: join(scopes, " "),
			AgentID: strings.TrimSpace(request.Agent), ExpiresAt: models.At(request.ExpiresAt),
		})
		if err != nil {
			return err
		}
		return audit.Record(tx, p.Did("key.created", audit.Target("key", made.ID), fmt.Sprintf("%s in namespace %s: %s", made.Name, name, made.Scopes)))
	})
	return made, err
}

func issue(tx *database.Tx, maker rbac.Principal, key models.APIKey) (NewKey, error) {
	ids, err := tx.NextIDs("api_keys", 1)
	if err != nil {
		return NewKey{}, err
	}
	token, hash := rbac.NewToken(rbac.KeyPrefix)
	key.ID, key.TenantID, key.MakerID, key.CreatedAt = ids[0], maker.TenantID, maker.UserID, tx.Now
	key.TokenHash, key.Hint = hash, token[len(token)-hintLength:]
	if key.Lineage == 0 {
		key.Lineage = key.ID
	}
	return NewKey{&key, token}, tx.Create(&key).Error
}

// RotateKey replaces a key with one of the same lineage, settings and length of life. The old one
// goes on working for overlap.
func (s *Service) RotateKey(ctx context.Context, p rbac.Principal, id int64, overlap time.Duration) (made NewKey, err error) {
	err = s.administer(ctx, p, func(tx *database.Tx) error {
		if overlap < 0 || overlap > MaxOverlap {
			return fault.Invalid("overlap", "The overlap must be between 0 and 30 days.")
		}
		old, err := models.Get[models.APIKey](models.ForUpdate(tx.DB), p.TenantID, id, "API key")
		if err != nil {
			return err
		}
		if old.RevokedAt != 0 || old.RotatedAt != 0 {
			return fault.Conflict("This key was already revoked or rotated. Rotate its replacement, or make a new key.")
		}
		next := models.APIKey{NamespaceID: old.NamespaceID, Lineage: old.Lineage, Name: old.Name, Scopes: old.Scopes, AgentID: old.AgentID}
		ends := tx.Now.Add(overlap)
		if old.ExpiresAt != 0 {
			next.ExpiresAt = tx.Now + old.ExpiresAt - old.CreatedAt
			ends = min(ends, old.ExpiresAt)
		}
		if made, err = issue(tx, p, next); err != nil {
			return err
		}
		ending := models.APIKey{RotatedAt: tx.Now, ExpiresAt: ends}
		if overlap == 0 {
			// An expiry would depend on each node's clock.
			ending.RevokedAt = tx.Now
		}
		if err := tx.Model(old).Updates(ending).Error; err != nil {
			return err
		}
		return audit.Record(tx, p.Did("key.rotated", audit.Target("key", id), fmt.Sprintf("%s, replaced by key %d with an overlap of %s", old.Name, made.ID, overlap)))
	})
	return made, err
}

// RevokeKey stops a key from the next request on. Revoking it again changes nothing.
func (s *Service) RevokeKey(ctx context.Context, p rbac.Principal, id int64) error {
	return s.administer(ctx, p, func(tx *database.Tx) error {
		key, err := models.Get[models.APIKey](tx.DB, p.TenantID, id, "API key")
		if err != nil || key.RevokedAt != 0 {
			return err
		}
		return revoke(tx, p, key)
	})
}

func revoke(tx *database.Tx, p rbac.Principal, key *models.APIKey) error {
	if err := tx.Model(key).Update("revoked_at", tx.Now).Error; err != nil {
		return err
	}
	return audit.Record(tx, p.Did("key.revoked", audit.Target("key", key.ID), key.Name))
}

// AgentKeys lists the working keys that are an agent's own: bound to it, or unbound and named after it.
func (s *Service) AgentKeys(ctx context.Context, p rbac.Principal, agent string) (keys []*models.APIKey, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	err = models.AgentKeys(s.db.Read(ctx), p.TenantID, agent).Find(&keys).Error
	return keys, err
}

// RevokeAgentKeys revokes the keys that AgentKeys lists, and returns them. It is part of
// containing an agent, so the security role is enough.
func (s *Service) RevokeAgentKeys(ctx context.Context, p rbac.Principal, agent string) (keys []*models.APIKey, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	err = s.changePeople(ctx, func(tx *database.Tx) error {
		if err := models.AgentKeys(tx.DB, p.TenantID, agent).Find(&keys).Error; err != nil {
			return err
		}
		for _, key := range keys {
			if err := revoke(tx, p, key); err != nil {
				return err
			}
		}
		return nil
	})
	return keys, err
}
