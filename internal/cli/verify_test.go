package cli

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mnemowatch/mnemowatch/internal/signed"
)

func TestVerifyReadsReceiptsAsPeopleSaveThem(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	key, keyErr := signed.EncodeKey(public)
	document, signErr := signed.Sign(private, "receipt", struct{ Versions int }{3})
	utf16, encodeErr := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(document) + "\r\n")
	command := verifyCommand{File: filepath.Join(t.TempDir(), "receipt.json"), PublicKey: filepath.Join(t.TempDir(), "key.pem")}
	if err := errors.Join(keyErr, signErr, encodeErr, os.WriteFile(command.PublicKey, key, 0o600)); err != nil {
		t.Fatal(err)
	}
	receipt := string(document)
	for saved, want := range map[string]string{
		receipt: "Valid: a receipt",
		utf16:   "Valid: a receipt",
		`{"status": "deleted", "receipt": ` + receipt + "}": `Valid: the "receipt" field, and only that`,
		strings.Replace(receipt, ":3,", ":4,", 1):           "changed after it was signed",
		receipt + "{}":             "follows the document",
		receipt[:len(receipt)/2]:   "sound JSON",
		`{"detail": "Not found"}`:  "not a signed document",
		strings.Repeat("[", 1<<20): "sound JSON",
	} {
		if err := os.WriteFile(command.File, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := command.Run(&console{Out: &out}); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("%.80s: got %q, want %q", saved, out.String(), want)
		}
	}
}
