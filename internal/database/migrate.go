package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/mnemowatch/mnemowatch/migrations"
)

// migrationLock is the advisory lock that nodes take in turn when they start together.
const migrationLock = 0x6d6e656d6f

func (db *DB) migrate(ctx context.Context, config Config) error {
	unlock, err := db.lockSchema(ctx, config)
	if err != nil {
		return err
	}
	defer unlock()

	// Asking goose would leave its table in a database that is not ours.
	if config.Existing && !db.Read(ctx).Migrator().HasTable(goose.DefaultTablename) {
		return errors.New("it holds no mnemowatch store: check --data or --database-url")
	}
	files, err := migrations.For(db.Postgres)
	if err != nil {
		return err
	}
	dialect := goose.DialectSQLite3
	if db.Postgres {
		dialect = goose.DialectPostgres
	}
	schema, err := goose.NewProvider(dialect, db.Writer, files)
	if err != nil {
		return err
	}
	stored, known, err := schema.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("it was written by a newer mnemowatch (format %d; this one reads up to %d) and was left untouched: upgrade mnemowatch", stored, known)
	}
	if stored < known && config.Existing {
		return errors.New("it was written by an older mnemowatch: run this command with that version, or upgrade the store by starting the server")
	}
	if _, err := schema.Up(ctx); err != nil {
		return err
	}
	queue, err := rivermigrate.New(db.Queue, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// lockSchema keeps other processes from migrating. The lock ends with the process.
func (db *DB) lockSchema(ctx context.Context, config Config) (unlock func(), err error) {
	if !db.Postgres {
		lock := flock.New(filepath.Join(config.Dir, "migrate.lock"))
		return func() { _ = lock.Unlock() }, lock.Lock()
	}
	conn, err := db.Writer.Conn(ctx)
	if err != nil {
		return nil, err
	}
	unlock = func() {
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), "SELECT pg_advisory_unlock($1)", migrationLock)
		_ = conn.Close()
	}
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock($1)", migrationLock); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
