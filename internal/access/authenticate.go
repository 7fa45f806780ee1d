package access

import (
	"context"
	"database/sql"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// findKeyQuery runs on every request, so that no node can miss a revocation or a new generation.
const findKeyQuery = `
SELECT k.id, k.tenant_id, k.namespace_id, n.generation, k.lineage, k.name, k.scopes, k.agent_id,
       k.maker_id, k.expires_at, k.revoked_at, k.last_used_at, COALESCE(m.role, '')
FROM api_keys k
JOIN namespaces n ON n.id = k.namespace_id
LEFT JOIN memberships m ON m.tenant_id = k.tenant_id AND m.user_id = k.maker_id
WHERE k.token_hash = ?`

// noteEvery is how often the use of a key or a session is written down.
const noteEvery = time.Minute

type keyTraffic struct {
	limiter           *rate.Limiter
	usedAt, refusedAt atomic.Int64
}

// InvalidKey is the answer to a key that is missing, unknown, expired or revoked.
func InvalidKey() *fault.Error {
	return fault.New(http.StatusUnauthorized, "Invalid or missing API key").WithCode("invalid_token")
}

// Authenticate returns the caller that an API key stands for, and counts the request against its rate.
func (s *Service) Authenticate(ctx context.Context, token string) (rbac.Principal, error) {
	if !strings.HasPrefix(token, rbac.KeyPrefix) {
		return rbac.Principal{}, InvalidKey()
	}
	var key models.APIKey
	var generation int64
	var makerRole string
	err := s.db.Reader(ctx).Each(findKeyQuery, []any{rbac.HashToken(token)}, func(row *sql.Rows) error {
		return row.Scan(&key.ID, &key.TenantID, &key.NamespaceID, &generation, &key.Lineage, &key.Name, &key.Scopes,
			&key.AgentID, &key.MakerID, &key.ExpiresAt, &key.RevokedAt, &key.LastUsedAt, &makerRole)
	})
	if err == nil && key.ID == 0 {
		err = InvalidKey()
	}
	if err != nil {
		return rbac.Principal{}, err
	}
	p := rbac.Principal{
		TenantID: key.TenantID, Name: key.Name, KeyID: key.ID, KeyLineage: key.Lineage, Scopes: scopesOf(&key, rbac.Role(makerRole)),
		Agent: key.AgentID, NamespaceID: key.NamespaceID, Generation: generation,
	}
	traffic, now := s.trafficOf(key.ID), models.Now()
	if !key.Works(now) {
		if due(&traffic.refusedAt, now) {
			return rbac.Principal{}, rbac.Deny(ctx, s.db, p, audit.Target("revoked or expired key", key.ID), InvalidKey())
		}
		return rbac.Principal{}, InvalidKey()
	}
	if !traffic.limiter.Allow() {
		return rbac.Principal{}, tooMany(time.Second, "This API key is over its limit of %d requests a second (--max-key-rate). Slow down and try again.", s.keyRate)
	}
	if now > key.LastUsedAt.Add(noteEvery) && due(&traffic.usedAt, now) {
		// No request waits for this, and a failure is made good a minute later.
		go s.db.Write(context.WithoutCancel(ctx), func(tx *database.Tx) error { //nolint:errcheck // see above
			return models.Of[models.APIKey](tx.DB, key.TenantID).Where("id = ?", key.ID).Update("last_used_at", now).Error
		})
	}
	return p, nil
}

// scopesOf returns the scopes that a key has now. A maker who may no longer investigate cannot do
// so through a key, while the agents that they set up keep their memory.
func scopesOf(key *models.APIKey, makerRole rbac.Role) []rbac.Permission {
	scopes := make([]rbac.Permission, 0, strings.Count(key.Scopes, " ")+1)
	for scope := range strings.FieldsSeq(key.Scopes) {
		scopes = append(scopes, rbac.Permission(scope))
	}
	if at := slices.Index(scopes, rbac.Investigate); at >= 0 && key.MakerID != 0 && !(rbac.Principal{Role: makerRole}).Can(rbac.Investigate) {
		return slices.Delete(scopes, at, at+1)
	}
	return scopes
}

func (s *Service) trafficOf(keyID int64) *keyTraffic {
	traffic, known := s.traffic.Load(keyID)
	if !known {
		traffic, _ = s.traffic.LoadOrStore(keyID, &keyTraffic{limiter: rate.NewLimiter(rate.Limit(s.keyRate), s.keyRate)})
	}
	return traffic.(*keyTraffic)
}

// due is true for one caller in each noteEvery.
func due(last *atomic.Int64, now models.Time) bool {
	before := last.Load()
	return now > models.Time(before).Add(noteEvery) && last.CompareAndSwap(before, int64(now))
}

// A RateError refuses a caller for now.
type RateError struct {
	error
	RetryAfter time.Duration
}

// Unwrap returns the fault to show.
func (e RateError) Unwrap() error { return e.error }

func tooMany(wait time.Duration, format string, args ...any) error {
	return RateError{fault.New(http.StatusTooManyRequests, format, args...).WithCode("RATE_LIMITED"), wait}
}
