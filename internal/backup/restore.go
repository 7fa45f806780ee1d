package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/keys"
)

// Restore makes a store from a backup, where there is none. It first checks that the backup is
// whole and that the target's instance key opens it.
func Restore(ctx context.Context, path string, target database.Config) error {
	file := filepath.Join(target.Dir, database.FileName)
	// A log left by another database would be replayed into this one.
	for _, taken := range []string{file, file + "-wal"} {
		if _, err := os.Lstat(taken); err == nil && target.URL == "" {
			return fmt.Errorf("%s exists, and a restore never replaces a store: stop the server and move %s* away, or name another folder with --data", taken, file)
		}
	}
	work, err := newWorkspace(target.Dir)
	if err != nil {
		return err
	}
	defer work.remove()
	if err := copyFile(path, work.file()); err != nil {
		return err
	}
	if err := prepare(ctx, work, target.Dir); err != nil {
		return fmt.Errorf("%s was not restored: %w", path, err)
	}
	if target.URL == "" {
		return work.keep(file)
	}
	return toPostgres(ctx, string(work), target, "", func() error { return nil })
}

// prepare checks and upgrades a copy of a backup.
func prepare(ctx context.Context, work workspace, keyDir string) (err error) {
	db, err := database.Open(ctx, database.Config{Dir: string(work)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := keys.Check(ctx, db, keyDir); err != nil {
		return err
	}
	var verdict string
	if err := db.Writer.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("the file is damaged (%s): use another copy", verdict)
	}
	return db.Write(ctx, func(tx *database.Tx) error { return audit.RecordForAll(tx, "store.restore") })
}

func copyFile(from, to string) error {
	if log, err := os.Stat(from + "-wal"); err == nil && log.Size() > 0 {
		return fmt.Errorf("%s is a store whose newest writes are in another file: run `mnemowatch backup` on it, and restore that", from)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
