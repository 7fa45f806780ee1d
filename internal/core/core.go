// Package core opens the store and the services that every feature stands on.
package core

import (
	"context"
	"errors"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/scan"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Core is an open store.
type Core struct {
	DB     *database.DB
	Keys   *keys.Ring
	Jobs   *jobs.Queue
	Limits limits.Limits

	Policies *policy.Service
	Findings *findings.Service
	Memory   *memory.Service
	Scans    *scan.Service
}

// Open opens the store, making it if it is new.
func Open(ctx context.Context, store database.Config, bounds limits.Limits) (*Core, error) {
	db, err := database.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	c := &Core{DB: db, Limits: bounds, Policies: policy.New(db), Findings: &findings.Service{}}
	if c.Keys, err = keys.Open(ctx, db, store.Dir); err == nil {
		c.Jobs, err = jobs.New(db)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	c.Memory = memory.New(db, c.Keys, bounds, c.Policies, c.Findings)
	c.Scans = scan.New(db, c.Jobs, c.Policies, c.Findings, c.Memory)
	c.Scans.Register()
	return c, nil
}

// Close closes the store.
func (c *Core) Close() error { return c.DB.Close() }

// Operator returns the operator at work in a tenant's namespace, making either if it is new.
func (c *Core) Operator(ctx context.Context, tenantName, namespaceName string) (p rbac.Principal, err error) {
	err = c.DB.Write(ctx, func(tx *database.Tx) error {
		tenant, err := models.EnsureTenant(tx.DB, tenantName)
		if err != nil {
			return err
		}
		namespace, err := models.EnsureNamespace(tx.DB, tenant.ID, namespaceName)
		if err != nil {
			return err
		}
		p = rbac.Operator(tenant.ID).In(namespace)
		return nil
	})
	return p, err
}
