package keys

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/durable"
)

// Where the instance key is: in the variable if that is set, else in this file of the data directory.
const (
	Variable = "MNEMOWATCH_KEY"
	FileName = "instance.key"
)

const (
	rootPurpose = "root"
	// keysLock makes nodes that start together agree on one root.
	keysLock = 0x6b657973
)

// ErrNoStore says that a database has no keys, so no store was ever opened in it.
var ErrNoStore = errors.New("it holds no mnemowatch store")

type wrappedKey struct {
	Purpose string
	Wrapped []byte
}

// Open unwraps the store's keys. Only a store that has none yet gets new ones.
func Open(ctx context.Context, db *database.DB, dir string) (*Ring, error) {
	ring := &Ring{}
	err := db.Write(ctx, func(tx *database.Tx) (err error) {
		if ring.root, _, err = unwrap(tx, dir); !errors.Is(err, ErrNoStore) {
			return err
		}
		instance, from, err := readInstanceKey(dir)
		if errors.Is(err, os.ErrNotExist) {
			// Unlike a rename, a link never replaces a key that is already there.
			instance = randomKey()
			err = saveKey(instance, from, os.Link)
		}
		if err != nil {
			return err
		}
		ring.root = randomKey()
		return wrap(tx, ring.root, instance)
	})
	return ring, err
}

// Check fails unless the store has keys and the instance key unwraps them.
func Check(ctx context.Context, db *database.DB, dir string) error {
	return db.Write(ctx, func(tx *database.Tx) error {
		_, _, err := unwrap(tx, dir)
		return err
	})
}

// Place says where the instance key is kept: the variable's name, or the file's path.
func Place(dir string) string {
	if os.Getenv(Variable) != "" {
		return Variable
	}
	return filepath.Join(dir, FileName)
}

// unwrap returns the root and the instance key, and keeps others from the keys until tx ends.
func unwrap(tx *database.Tx, dir string) (root, instance []byte, err error) {
	if err := tx.Lock(keysLock); err != nil {
		return nil, nil, err
	}
	stored, err := database.Find[wrappedKey](tx.DB)
	if err != nil {
		return nil, nil, err
	}
	if len(stored) == 0 {
		return nil, nil, ErrNoStore
	}
	instance, from, err := readInstanceKey(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil, fmt.Errorf("this store is encrypted, but its instance key is missing: restore %s or set %s", from, Variable)
	} else if err != nil {
		return nil, nil, err
	}
	for _, one := range stored {
		if root, err := newBox(instance).Open(one.Wrapped, rootPurpose); err == nil {
			return root, instance, nil
		}
	}
	return nil, nil, fmt.Errorf("the instance key in %s is not this store's: give it the key it was made with, or last rotated to; nothing was changed", from)
}

// wrap makes the given instance keys the only ones that open the store. There are two only midway
// through a rotation.
func wrap(tx *database.Tx, root []byte, instances ...[]byte) error {
	purposes := []string{rootPurpose, "next root"}
	rows := make([]*wrappedKey, len(instances))
	for i, instance := range instances {
		rows[i] = &wrappedKey{purposes[i], newBox(instance).Seal(root, rootPurpose)}
	}
	if err := tx.Exec("DELETE FROM wrapped_keys").Error; err != nil {
		return err
	}
	return tx.Create(rows).Error
}

func readInstanceKey(dir string) (key []byte, from string, err error) {
	text, from := os.Getenv(Variable), Place(dir)
	if text == "" {
		content, err := os.ReadFile(from)
		if err != nil {
			return nil, from, err
		}
		text = string(content)
	}
	key, err = parseKey(text, "the instance key in "+from)
	return key, from, err
}

func parseKey(text, what string) ([]byte, error) {
	key, err := hex.DecodeString(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil || len(key) != keyBytes {
		return nil, fmt.Errorf("%s must be 64 hex digits, as `openssl rand -hex 32` prints", what)
	}
	return key, nil
}

// saveKey puts a key on disk, whole and synced, before anything depends on it.
func saveKey(key []byte, path string, put func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), FileName+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintf(file, "%x\n", key)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return durable.Put(file.Name(), path, put)
}

func randomKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key)
	return key
}
