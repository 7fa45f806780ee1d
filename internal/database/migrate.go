package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"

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
	if err := db.refuseAnothersTables(ctx); err != nil {
		return err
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

// refuseAnothersTables keeps a store out of an application's database, which a DATABASE_URL left in
// the shell may well name. The two would mix their tables, and their migrations and jobs too if it
// uses goose or River.
func (db *DB) refuseAnothersTables(ctx context.Context) error {
	// Tables of extensions, and goose's from a first start that was cut off, are nobody's data.
	const query = `SELECT relname FROM pg_class
		WHERE relkind IN ('r', 'p') AND relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relname <> ?
		AND NOT EXISTS (SELECT 1 FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e') ORDER BY 1`
	if !db.Postgres {
		return nil
	}
	var tables []string
	if err := db.Read(ctx).Raw(query, goose.DefaultTablename).Scan(&tables).Error; err != nil || len(tables) == 0 || slices.Contains(tables, "wrapped_keys") {
		return err
	}
	return fmt.Errorf("it holds another program's tables, such as %q, and was left untouched: name an empty database with --database-url, or unset DATABASE_URL to use SQLite", tables[0])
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
