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
)

// Where the instance key is: in the variable if that is set, else in this file of the data directory.
const (
	Variable = "MNEMOWATCH_KEY"
	FileName = "instance.key"
)

const (
	rootPurpose = "root"
	// firstStartLock makes nodes that start together agree on one root.
	firstStartLock = 0x6b657973
)

type wrappedKey struct {
	Purpose string
	Wrapped []byte
}

// Open unwraps the store's keys. Only a store that has none yet gets new ones.
func Open(ctx context.Context, db *database.DB, dir string) (*Ring, error) {
	ring := &Ring{}
	err := db.Write(ctx, func(tx *database.Tx) error {
		if err := tx.Lock(firstStartLock); err != nil {
			return err
		}
		var stored wrappedKey
		found := tx.Where("purpose = ?", rootPurpose).Limit(1).Find(&stored)
		if found.Error != nil {
			return found.Error
		}
		instance, from, err := readInstanceKey(dir)
		firstStart := found.RowsAffected == 0
		if errors.Is(err, os.ErrNotExist) {
			if !firstStart {
				return fmt.Errorf("this store is encrypted, but its instance key is missing: restore %s or set %s", from, Variable)
			}
			instance, err = makeInstanceKey(from)
		}
		if err != nil {
			return err
		}
		if firstStart {
			ring.root = randomKey()
			return tx.Create(&wrappedKey{rootPurpose, newBox(instance).Seal(ring.root, rootPurpose)}).Error
		}
		if ring.root, err = newBox(instance).Open(stored.Wrapped, rootPurpose); err != nil {
			return fmt.Errorf("the instance key in %s is not this store's: give it the key it was made with; nothing was changed", from)
		}
		return nil
	})
	return ring, err
}

func readInstanceKey(dir string) (key []byte, from string, err error) {
	text, from := os.Getenv(Variable), Variable
	if text == "" {
		from = filepath.Join(dir, FileName)
		content, err := os.ReadFile(from)
		if err != nil {
			return nil, from, err
		}
		text = string(content)
	}
	if key, err = hex.DecodeString(strings.TrimSpace(text)); err != nil || len(key) != keyBytes {
		return nil, from, fmt.Errorf("the instance key in %s must be 64 hex digits, as `openssl rand -hex 32` prints", from)
	}
	return key, from, nil
}

// makeInstanceKey puts a new key on disk, whole and synced, before anything depends on it.
func makeInstanceKey(path string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), FileName+".*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	key := randomKey()
	_, err = fmt.Fprintf(file, "%x\n", key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	// Unlike a rename, a link never replaces a key that is already there.
	return key, os.Link(file.Name(), path)
}

func randomKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key)
	return key
}
