package signed

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"strings"
	"testing"
)

type receipt struct {
	What  string `json:"what"`
	Count int64  `json:"count"`
}

func keyPair(seed byte) (ed25519.PublicKey, ed25519.PrivateKey) {
	private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return private.Public().(ed25519.PublicKey), private
}

func sample(t testing.TB) (ed25519.PublicKey, Document) {
	public, private := keyPair(1)
	document, err := Sign(private, "receipt", receipt{"<é>", 1<<60 + 1})
	if err != nil {
		t.Fatal(err)
	}
	return public, document
}

func TestLayoutDoesNotMatter(t *testing.T) {
	key, document := sample(t)
	indented, _ := json.MarshalIndent(document, "", "\t")
	reordered := `{"what":"<\u00e9>",` + strings.Replace(string(document[1:]), `,"what":"<é>"`, "", 1)
	for _, saved := range []string{string(document), strings.ReplaceAll(string(indented), "\n", "\r\n"), reordered} {
		if envelope, err := Verify(key, []byte(saved)); err != nil || envelope.Kind != "receipt" {
			t.Errorf("%s: %v", saved, err)
		}
	}
}

func TestEveryChangedBitIsCaught(t *testing.T) {
	key, document := sample(t)
	for bit := range len(document) * 8 {
		changed := bytes.Clone(document)
		changed[bit/8] ^= 1 << (bit % 8)
		if _, err := Verify(key, changed); err == nil {
			t.Fatalf("accepted %s", changed)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	key, document := sample(t)
	other, private := keyPair(2)
	if _, err := Verify(other, document); err == nil || !strings.Contains(err.Error(), "not by the given key") {
		t.Errorf("another key: %v", err)
	}
	for changed, want := range map[string]string{
		`{"extra":1,` + string(document[1:]):                             "changed after",
		`{"count":0,` + string(document[1:]):                             "damaged",
		strings.Replace(string(document), `"format":1`, `"format":2`, 1): "upgrade",
		"null": "not a signed document",
	} {
		if _, err := Verify(key, []byte(changed)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", changed, err, want)
		}
	}
	if _, err := Sign(private, "receipt", Envelope{}); err == nil {
		t.Error("a payload overwrote the envelope")
	}
}

func FuzzVerify(f *testing.F) {
	key, document := sample(f)
	f.Add([]byte(document))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := Verify(key, text); err != nil {
			return
		}
		var got receipt
		if json.Unmarshal(text, &got) != nil || got != (receipt{"<é>", 1<<60 + 1}) {
			t.Errorf("accepted %s", text)
		}
	})
}
