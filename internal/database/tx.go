package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/models"
)

// A Tx is one transaction. Inside it, use nothing else to write: SQLite has one writer.
type Tx struct {
	*gorm.DB
	SQL      *sql.Tx
	Postgres bool
	// Now is the time of everything that the transaction does.
	Now models.Time

	db         *DB
	statements map[string]*sql.Stmt
	committed  []func()
}

// Context is the context that the transaction runs under.
func (tx *Tx) Context() context.Context { return tx.Statement.Context }

// AfterCommit runs do once the transaction has committed.
func (tx *Tx) AfterCommit(do func()) { tx.committed = append(tx.committed, do) }

// Write runs work in a transaction and commits it durably. If Postgres breaks a deadlock by ending
// the transaction, work runs again.
func (db *DB) Write(ctx context.Context, work func(*Tx) error) error {
	const deadlock, attempts = "40P01", 4
	for attempt := 1; ; attempt++ {
		err := db.writeOnce(ctx, work)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != deadlock || attempt == attempts {
			return err
		}
	}
}

func (db *DB) writeOnce(ctx context.Context, work func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Transactions are short. Interrupting one would cost the writer its connection.
	ctx = context.WithoutCancel(ctx)
	begun, err := db.Writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{DB: db.orm.WithContext(ctx), SQL: begun, Postgres: db.Postgres, Now: models.Now(), db: db, statements: map[string]*sql.Stmt{}}
	tx.Statement.ConnPool = begun
	if err := work(tx); err != nil {
		return err
	}
	if err := begun.Commit(); err != nil {
		return fmt.Errorf("%w: %w", errCommit, err)
	}
	for _, do := range tx.committed {
		do()
	}
	return nil
}

// Lock holds the given keys until the transaction ends. SQLite's one writer already holds them all.
func (tx *Tx) Lock(keys ...int64) error {
	return tx.advise("pg_advisory_xact_lock", keys)
}

// Share holds the given keys against Lock, but not against others who share them.
func (tx *Tx) Share(keys ...int64) error {
	return tx.advise("pg_advisory_xact_lock_shared", keys)
}

func (tx *Tx) advise(function string, keys []int64) error {
	if !tx.Postgres || len(keys) == 0 {
		return nil
	}
	// One order for everyone, so that two transactions never wait for each other.
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	_, err := tx.SQL.ExecContext(tx.Context(), "SELECT "+function+"(key) FROM unnest($1::bigint[]) AS key", keys)
	return err
}

// NextIDs reserves ascending ids for count rows, which the transaction must then insert in table.
func (tx *Tx) NextIDs(table string, count int) (ids []int64, err error) {
	if count == 0 {
		return nil, nil
	}
	if tx.Postgres {
		err = tx.Raw("SELECT nextval(?::text::regclass) FROM generate_series(1, ?) ORDER BY 1", table+"_id_seq", count).Scan(&ids).Error
		return ids, err
	}
	var last int64
	err = tx.Reader().Each("SELECT seq FROM sqlite_sequence WHERE name = ?", []any{table}, func(row *sql.Rows) error { return row.Scan(&last) })
	if err != nil {
		return nil, err
	}
	for range count {
		last++
		ids = append(ids, last)
	}
	return ids, nil
}
