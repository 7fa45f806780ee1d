// Package backup copies whole stores. A backup of either database is one SQLite file, so that it
// can go back into either, and later releases upgrade it as they would a store.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/durable"
)

// Take writes the store, as it is at one moment, to a new file. Servers may keep running.
func Take(ctx context.Context, store database.Config, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and a backup never replaces a file: choose another name", path)
	}
	store.Existing = true
	db, err := database.Open(ctx, store)
	if err != nil {
		return err
	}
	defer db.Close()
	work, err := newWorkspace(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer work.remove()
	if db.Postgres {
		err = copyPostgres(ctx, db, work)
	} else if err = os.WriteFile(work.file(), nil, 0o600); err == nil {
		_, err = db.Writer.ExecContext(ctx, "VACUUM INTO ?", work.file())
	}
	if err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	return work.keep(path)
}

func copyPostgres(ctx context.Context, db *database.DB, work workspace) error {
	moment, err := db.Writer.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = moment.Rollback() }()
	return copyStore(ctx, db, moment, database.Config{Dir: string(work)}, "")
}

// A workspace is a private folder in which a SQLite store is made, so that one cut off midway never
// has the name of a whole one.
type workspace string

func newWorkspace(parent string) (workspace, error) {
	parent, err := filepath.Abs(parent)
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "mnemowatch-unfinished-")
	return workspace(dir), err
}

func (w workspace) file() string { return filepath.Join(string(w), database.FileName) }

func (w workspace) remove() { _ = os.RemoveAll(string(w)) }

// keep gives the closed store its name.
func (w workspace) keep(path string) error {
	// Closing moves the log into the file, and says nothing if there is no room for that.
	if log, err := os.Stat(w.file() + "-wal"); err == nil && log.Size() > 0 {
		return errors.New("the copy could not be finished, and was removed: it needs free space of twice the store's size")
	}
	return durable.Put(w.file(), path, os.Rename)
}
