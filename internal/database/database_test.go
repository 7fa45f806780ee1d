package database_test

import (
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/models"
)

func TestRowsComeBackAsInserted(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		db := dbtest.Open(t, store)
		var want []*models.Version
		err := db.Write(t.Context(), func(tx *database.Tx) error {
			ids, err := tx.NextIDs("versions", 250)
			for _, id := range ids {
				want = append(want, &models.Version{
					ID: id, TenantID: 1, EntryID: id, State: models.Held, Confidence: new(0.0), WrittenAt: tx.Now,
					Digest: []byte{0}, Signature: []byte{0xff}, Value: []byte("\x00\xff"),
				})
			}
			return errors.Join(err, database.Insert(tx, want, ""))
		})
		if err != nil {
			t.Fatal(err)
		}
		got, err := database.Find[models.Version](models.Of[models.Version](db.Read(t.Context()), 1).Order("id"))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestOneBadItemDoesNotFailItsGroup(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		db := dbtest.Open(t, store)
		group := database.NewGroup(db, func(tx *database.Tx, events []*models.AuditEvent) error {
			for _, event := range events {
				if event.Denied {
					panic("bad item")
				}
			}
			return database.Insert(tx, events, "")
		})
		var writers sync.WaitGroup
		for i := range 100 {
			writers.Go(func() {
				bad := i%10 == 0
				if err := group.Commit(&models.AuditEvent{TenantID: 1, Denied: bad}); (err != nil) != bad {
					t.Errorf("item %d: %v", i, err)
				}
			})
		}
		writers.Wait()
		var stored int64
		if err := models.Of[models.AuditEvent](db.Read(t.Context()), 1).Count(&stored).Error; err != nil || stored != 90 {
			t.Fatalf("stored %d of 90: %v", stored, err)
		}
	})
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		var nodes sync.WaitGroup
		for range 3 {
			nodes.Go(func() {
				db, err := database.Open(t.Context(), store)
				if err != nil {
					t.Error(err)
					return
				}
				_ = db.Close()
			})
		}
		nodes.Wait()
	})
}

func TestANewerStoreIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		err := dbtest.Open(t, store).Write(t.Context(), func(tx *database.Tx) error {
			return tx.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)").Error
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := database.Open(t.Context(), store); err == nil || !strings.Contains(err.Error(), "newer mnemowatch") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestAnotherProgramsDatabaseIsLeftAlone(t *testing.T) {
	store := dbtest.Postgres(t)
	theirs, err := sql.Open("pgx", store.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	if _, err := theirs.ExecContext(t.Context(), "CREATE TABLE orders (id int)"); err != nil {
		t.Fatal(err)
	}
	if _, err := database.Open(t.Context(), store); err == nil || !strings.Contains(err.Error(), "unset DATABASE_URL") {
		t.Fatalf("got %v", err)
	}
	var tables int
	if err := theirs.QueryRowContext(t.Context(), "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").Scan(&tables); err != nil || tables != 1 {
		t.Fatalf("it now has %d tables: %v", tables, err)
	}
}
