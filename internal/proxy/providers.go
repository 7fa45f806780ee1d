package proxy

import (
	"context"
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Providers keeps each tenant's providers.
type Providers struct {
	db    *database.DB
	box   *keys.Box
	guard *outbound.Guard
}

// NewProviders makes the service. Outside the server there is no guard to ask, and the server's
// decides when it dials.
func NewProviders(store *core.Core, guard *outbound.Guard) *Providers {
	return &Providers{db: store.DB, box: store.Keys.Box("providers"), guard: guard}
}

// A Provider is what may be shown of one. Its URL is empty until it is set.
type Provider struct {
	Kind  Kind
	URL   string
	SetAt models.Time
}

// credentialOwner has the URL in it, so a credential cannot be sent elsewhere by editing the row.
func credentialOwner(row *models.Provider) string {
	return fmt.Sprintf("%d %s %s", row.TenantID, row.Kind, row.URL)
}

// Set stores a provider, in place of any other of its kind.
func (s *Providers) Set(ctx context.Context, p rbac.Principal, upstream Upstream) error {
	if err := rbac.Require(ctx, s.db, p, rbac.Administer); err != nil {
		return err
	}
	if s.guard != nil {
		if _, err := s.guard.CheckURL("url", upstream.URL); err != nil {
			return err
		}
	}
	address, err := outbound.ParseURL("url", upstream.URL)
	if err != nil {
		return err
	}
	row := &models.Provider{TenantID: p.TenantID, Kind: string(upstream.Kind), URL: upstream.URL, SetAt: models.Now()}
	row.Credential = s.box.Seal([]byte(upstream.credential), credentialOwner(row))
	return s.db.Write(ctx, func(tx *database.Tx) error {
		const replace = "ON CONFLICT (tenant_id, kind) DO UPDATE SET url = excluded.url, credential = excluded.credential, set_at = excluded.set_at"
		if err := database.Insert(tx, []*models.Provider{row}, replace); err != nil {
			return err
		}
		return audit.Record(tx, p.Did("provider.set", "provider "+row.Kind, outbound.Origin(address)))
	})
}

// Remove deletes a provider with its credential.
func (s *Providers) Remove(ctx context.Context, p rbac.Principal, kind Kind) error {
	if err := rbac.Require(ctx, s.db, p, rbac.Administer); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *database.Tx) error {
		deleted := tx.Exec("DELETE FROM providers WHERE tenant_id = ? AND kind = ?", p.TenantID, kind)
		if deleted.Error != nil {
			return deleted.Error
		}
		if deleted.RowsAffected == 0 {
			return fault.NotFound("provider")
		}
		return audit.Record(tx, p.Did("provider.removed", "provider "+string(kind), ""))
	})
}

// List returns a provider for each kind, set or not.
func (s *Providers) List(ctx context.Context, p rbac.Principal) ([]Provider, error) {
	rows, err := s.load(ctx, p, rbac.Investigate)
	var providers []Provider
	for _, kind := range Kinds() {
		provider := Provider{Kind: kind}
		if row := ofKind(rows, kind); row != nil {
			provider.URL, provider.SetAt = row.URL, row.SetAt
		}
		providers = append(providers, provider)
	}
	return providers, err
}

// Upstream returns the first of the kinds that is set.
func (s *Providers) Upstream(ctx context.Context, p rbac.Principal, kinds []Kind) (Upstream, error) {
	rows, err := s.load(ctx, p, rbac.UseProxy)
	if err != nil {
		return Upstream{}, err
	}
	for _, kind := range kinds {
		if row := ofKind(rows, kind); row != nil {
			credential, err := s.box.Open(row.Credential, credentialOwner(row))
			return Upstream{kind, row.URL, string(credential)}, err
		}
	}
	return Upstream{}, NoProvider(kinds[0], "An admin can set it on the Proxy page, or with: mnemowatch provider set "+string(kinds[0]))
}

// NoProvider is the error for a call that has nowhere to go. Clients do not retry its status.
func NoProvider(kind Kind, advice string) error {
	return fault.Invalid("provider", "No %s provider is set. %s", kind.Title(), advice).WithCode("PROVIDER_NOT_SET")
}

func (s *Providers) load(ctx context.Context, p rbac.Principal, permission rbac.Permission) ([]*models.Provider, error) {
	if err := rbac.Require(ctx, s.db, p, permission); err != nil {
		return nil, err
	}
	return database.Find[models.Provider](models.Of[models.Provider](s.db.Read(ctx), p.TenantID))
}

func ofKind(rows []*models.Provider, kind Kind) *models.Provider {
	if at := slices.IndexFunc(rows, func(row *models.Provider) bool { return row.Kind == string(kind) }); at >= 0 {
		return rows[at]
	}
	return nil
}
