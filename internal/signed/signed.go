// Package signed makes and checks the documents that outsiders verify offline: receipts and the
// audit log's checkpoints.
//
// A document is a JSON object with its payload's fields and four more: format, kind, key_id and
// signature. The signature is Ed25519 over a fixed prefix and the object without it, in the
// canonical form of RFC 8785, so indenting a document or reordering its fields does not break it.
package signed

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	stdjson "encoding/json"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is the version of the envelope that this program writes.
const Format = 1

const prefix = "mnemowatch signed document\n"

// A Document is signed JSON. It can be stored as bytes, or placed in other JSON.
type Document = stdjson.RawMessage

// An Envelope is what every document says about itself.
type Envelope struct {
	Format    int    `json:"format"`
	Kind      string `json:"kind"`
	KeyID     string `json:"key_id"`
	Signature string `json:"signature,omitempty"`
}

type object map[string]jsontext.Value

// canonical keeps integers as they are written, where RFC 8785 would round large ones.
func (o object) canonical() ([]byte, error) {
	encoded, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(encoded)
	err = value.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return value, err
}

func (o object) add(fields any) error {
	encoded, err := stdjson.Marshal(fields)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, &o)
}

// Sign makes a document of a struct, which must have none of the envelope's fields.
func Sign(key ed25519.PrivateKey, kind string, payload any) (Document, error) {
	fields := object{}
	if err := fields.add(payload); err != nil {
		return nil, err
	}
	for _, name := range []string{"format", "kind", "key_id", "signature"} {
		if fields[name] != nil {
			return nil, fmt.Errorf("a signed %s cannot have a field named %s", kind, name)
		}
	}
	envelope := Envelope{Format: Format, Kind: kind, KeyID: KeyID(key.Public().(ed25519.PublicKey))}
	if err := fields.add(envelope); err != nil {
		return nil, err
	}
	message, err := fields.canonical()
	if err != nil {
		return nil, err
	}
	envelope.Signature = base64.StdEncoding.EncodeToString(ed25519.Sign(key, append([]byte(prefix), message...)))
	if err := fields.add(envelope); err != nil {
		return nil, err
	}
	return fields.canonical()
}

// Verify checks that a document is as the key's holder signed it.
func Verify(key ed25519.PublicKey, document []byte) (envelope Envelope, err error) {
	var fields object
	// A repeated field is refused: readers differ in which of the two they would believe.
	if json.Unmarshal(document, &fields) != nil || json.Unmarshal(fields["format"], &envelope.Format) != nil {
		return envelope, errors.New("it is not a signed document, or is damaged")
	}
	if envelope.Format > Format {
		return envelope, fmt.Errorf("it has format %d, and this mnemowatch reads up to %d: upgrade mnemowatch", envelope.Format, Format)
	}
	altered := errors.New("its signature does not match: it was changed after it was signed")
	if json.Unmarshal(document, &envelope) != nil {
		return envelope, altered
	}
	delete(fields, "signature")
	message, err := fields.canonical()
	signature, misspelt := base64.StdEncoding.Strict().DecodeString(envelope.Signature)
	switch {
	case err == nil && misspelt == nil && ed25519.Verify(key, append([]byte(prefix), message...), signature):
		return envelope, nil
	case envelope.KeyID != KeyID(key):
		return envelope, fmt.Errorf("its signature is by key %.32q, not by the given key %q: fetch /api/v1/signing-key from the server that made it", envelope.KeyID, KeyID(key))
	}
	return envelope, altered
}

// KeyID is a short name for a public key.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:8])
}

// EncodeKey writes a public key as PEM.
func EncodeKey(key ed25519.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), err
}

// DecodeKey reads what EncodeKey wrote.
func DecodeKey(text []byte) (ed25519.PublicKey, error) {
	if block, _ := pem.Decode(bytes.TrimSpace(text)); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(ed25519.PublicKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("it is not an Ed25519 public key in PEM: save what /api/v1/signing-key returns")
}
