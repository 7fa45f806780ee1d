package backup

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
)

var errOccupied = errors.New("that Postgres database already holds a store, and was left untouched: name an empty one")

// copyStore fills an empty store with what from sees of source, which is on the other database. It
// copies everything or nothing. action, if not empty, goes in the copy's audit log.
func copyStore(ctx context.Context, source *database.DB, from *sql.Tx, target database.Config, action string) (err error) {
	db, err := database.Open(ctx, target)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	queue, err := jobs.New(db)
	if err != nil {
		return err
	}
	return db.Write(ctx, func(tx *database.Tx) error {
		var keys int64
		if err := tx.Table("wrapped_keys").Count(&keys).Error; err != nil || keys > 0 {
			return cmp.Or(err, errOccupied)
		}
		if err := copyTables(ctx, from, tx); err != nil {
			return err
		}
		if err := indexWords(ctx, tx); err != nil {
			return err
		}
		if err := queue.Adopt(ctx, tx, source.Queue, from); err != nil || action == "" {
			return err
		}
		return audit.RecordForAll(tx, action)
	})
}

func copyTables(ctx context.Context, from *sql.Tx, to *database.Tx) error {
	sqlite := to.SQL
	if to.Postgres {
		sqlite = from
	}
	tables, err := listTables(ctx, sqlite)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err = t.copyRows(ctx, from, to); err == nil {
			err = t.copySerial(ctx, from, to)
		}
		if err == nil && to.Postgres {
			// Until then the planner takes the table for empty.
			err = to.Exec("ANALYZE " + quoted(t.name)).Error
		}
		if err != nil {
			return fmt.Errorf("copying the table %s: %w", t.name, err)
		}
	}
	return nil
}

// indexWords builds the full-text index, which has another form on each database.
func indexWords(ctx context.Context, tx *database.Tx) error {
	errEnough := errors.New("the batch is full")
	for after := int64(0); ctx.Err() == nil; {
		var batch []memory.Current
		var size int
		query := tx.Table("entries").Joins(memory.JoinCurrent).Where("entries.id > ?", after).Order("entries.id").Limit(batchRows)
		err := memory.EachItem(query, func(item memory.Item) error {
			batch, after = append(batch, memory.Current{Item: item, New: true}), item.Entry.ID
			if size += len(item.Version.Value); size >= 4*batchBytes {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) || len(batch) == 0 {
			return err
		}
		if err := memory.IndexWords(tx, batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}
