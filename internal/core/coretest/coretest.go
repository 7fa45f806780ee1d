// Package coretest gives tests an open store with a tenant.
package coretest

import (
	"log/slog"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Store is an open store, and an operator in its default tenant and namespace.
type Store struct {
	*core.Core
	Config database.Config
	Admin  rbac.Principal
	t      testing.TB
}

// Each runs test once on each database.
func Each(t *testing.T, test func(t *testing.T, store *Store)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, config database.Config) { test(t, Open(t, config)) })
}

// Open opens a store until the test ends.
func Open(t testing.TB, config database.Config) *Store {
	t.Helper()
	opened, err := core.Open(t.Context(), config, limits.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	store := &Store{Core: opened, Config: config, t: t}
	store.Admin = store.In(models.DefaultName, models.DefaultName)
	return store
}

// In returns an operator in any tenant and namespace.
func (s *Store) In(tenant, namespace string) rbac.Principal {
	s.t.Helper()
	p, err := s.Operator(s.t.Context(), tenant, namespace)
	if err != nil {
		s.t.Fatal(err)
	}
	return p
}

// Work runs the registered workers until the test ends.
func (s *Store) Work() {
	s.t.Helper()
	stop, err := s.Jobs.Start(s.t.Context(), slog.New(slog.NewTextHandler(s.t.Output(), nil)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(stop)
}
