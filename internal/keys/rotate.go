package keys

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
)

// RotateTo makes a key that the operator already holds the only one that opens the store.
func RotateTo(ctx context.Context, db *database.DB, dir, hexKey string) error {
	next, err := parseKey(hexKey, "the new instance key")
	if err != nil {
		return err
	}
	return settle(ctx, db, dir, func(current []byte) ([]byte, error) {
		if bytes.Equal(current, next) {
			return nil, errors.New("the new instance key is the one in use: make another with `openssl rand -hex 32`")
		}
		return next, nil
	})
}

// RotateFile replaces the key file with a new key, and returns where it kept the old one, which
// earlier backups need. Wherever it is cut off, the key in the file opens the store.
func RotateFile(ctx context.Context, db *database.DB, dir string) (retired string, err error) {
	if err := Check(ctx, db, dir); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "rotate.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	var current []byte
	path, next := filepath.Join(dir, FileName), randomKey()
	err = db.Write(ctx, func(tx *database.Tx) (err error) {
		var root []byte
		if root, current, err = unwrap(tx, dir); err != nil {
			return err
		}
		return wrap(tx, root, current, next)
	})
	if err != nil {
		return "", err
	}
	retired = path + ".until-" + time.Now().UTC().Format("20060102-150405.000")
	if err = saveKey(current, retired, os.Link); err == nil {
		err = saveKey(next, path, os.Rename)
	}
	if err == nil {
		err = settle(context.WithoutCancel(ctx), db, dir, func(inFile []byte) ([]byte, error) { return inFile, nil })
	}
	if err != nil {
		return "", fmt.Errorf("%w; the key in %s still opens the store, and so does the old one until this command has run to its end", err, path)
	}
	return retired, nil
}

// settle leaves the store to one instance key, chosen in view of the one in use.
func settle(ctx context.Context, db *database.DB, dir string, choose func(current []byte) ([]byte, error)) error {
	err := db.Write(ctx, func(tx *database.Tx) error {
		root, current, err := unwrap(tx, dir)
		if err != nil {
			return err
		}
		next, err := choose(current)
		if err != nil {
			return err
		}
		if err := wrap(tx, root, next); err != nil {
			return err
		}
		return audit.RecordForAll(tx, "store.rotate_key")
	})
	if err == nil && !db.Postgres {
		// The files still hold what the old key unwraps. If this fails, later writes overwrite it.
		_, _ = db.Writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return err
}
