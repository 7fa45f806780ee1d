// Package dbtest gives tests empty stores, on SQLite and on a real Postgres.
package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// PostgresVariable names the server on which tests may make and drop databases.
const PostgresVariable = "MNEMOWATCH_TEST_POSTGRES"

// Each runs test once on each database.
func Each(t *testing.T, test func(t *testing.T, store database.Config)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns the place of a new SQLite store.
func SQLite(t testing.TB) database.Config { return database.Config{Dir: t.TempDir()} }

// Postgres returns a new Postgres database, and skips the test if there is no server.
func Postgres(t testing.TB) database.Config {
	t.Helper()
	server := os.Getenv(PostgresVariable)
	if server == "" {
		t.Skip("no Postgres: set " + PostgresVariable + " to a server's URL")
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatalf("%s is not a URL", PostgresVariable)
	}
	name := "mnemowatch_test_" + strings.ToLower(rand.Text())
	administer(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { administer(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = name
	return database.Config{Dir: t.TempDir(), URL: address.String()}
}

func administer(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}

// Open opens a store until the test ends.
func Open(t testing.TB, store database.Config) *database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
