package keys_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/keys"
)

func TestOnlyTheRightInstanceKeyOpensAStore(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		db, path := dbtest.Open(t, store), filepath.Join(store.Dir, keys.FileName)
		first, err := keys.Open(t.Context(), db, store.Dir)
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("key file: %v, %v", info, err)
		}
		right, _ := os.ReadFile(path)
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		for key, want := range map[string]string{"": "is missing", "abc": "64 hex digits", strings.Repeat("0", 64): "not this store's"} {
			t.Setenv(keys.Variable, key)
			if _, err := keys.Open(t.Context(), db, store.Dir); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with key %q: got %v, want %q", key, err, want)
			}
		}
		if _, err := os.Stat(path); err == nil {
			t.Error("a failed start made a new key")
		}
		t.Setenv(keys.Variable, string(right))
		again, err := keys.Open(t.Context(), db, store.Dir)
		if err != nil || !bytes.Equal(first.Key("x"), again.Key("x")) {
			t.Fatalf("the right key gave other keys: %v", err)
		}

		box := again.Box("test")
		if _, err := box.Open(box.Seal([]byte("text"), "row 1"), "row 2"); err == nil {
			t.Error("another row opened the box")
		}
		if mac := again.MAC("test"); mac.ID("ab", "c") == mac.ID("a", "bc") {
			t.Error("parts ran together")
		}
	})
}
