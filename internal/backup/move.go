package backup

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"github.com/libtnb/sqlite"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// Move copies the SQLite store in target.Dir to the empty Postgres database at target.URL. It then
// marks the old store, which stays, so that nothing uses it by mistake.
func Move(ctx context.Context, target database.Config) error {
	return toPostgres(ctx, target.Dir, target, "store.move", func() error {
		return os.WriteFile(filepath.Join(target.Dir, database.MovedFileName), []byte("The SQLite store here is out of date. Use --database-url.\n"), 0o600)
	})
}

// toPostgres copies the SQLite store in dir, and shuts every other process out of it until done has run.
func toPostgres(ctx context.Context, dir string, target database.Config, action string, done func() error) error {
	source, err := database.Open(ctx, database.Config{Dir: dir, Existing: true})
	if err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(dir, database.FileName))
	if err := errors.Join(err, source.Close()); err != nil {
		return err
	}
	alone, err := sql.Open(sqlite.DriverName, database.FileURL(path)+"?_pragma=busy_timeout(1000)&_pragma=locking_mode(exclusive)&_txlock=exclusive")
	if err != nil {
		return err
	}
	defer alone.Close()
	from, err := alone.BeginTx(ctx, nil)
	if database.SQLiteCode(err) == database.SQLiteBusy {
		return errors.New("the store is in use, and later writes would be left behind: stop the server and any `import --watch` or `mcp`, then move it")
	} else if err != nil {
		return err
	}
	defer func() { _ = from.Rollback() }()
	if err := copyStore(ctx, source, from, target, action); err != nil {
		return err
	}
	return done()
}
