// Package keys holds the instance's cryptographic keys.
package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"sync"
)

const keyBytes = 32

// A Ring derives a key for each purpose from one root, which the instance key wraps. Rotating the
// instance key therefore changes no fingerprint and no signature.
type Ring struct {
	root []byte
}

// Key returns the 32-byte key for a purpose. Stored data depends on a purpose's name.
func (r *Ring) Key(purpose string) []byte {
	key, err := hkdf.Expand(sha256.New, r.root, purpose, keyBytes)
	if err != nil {
		panic(err)
	}
	return key
}

// SigningKey signs receipts and audit checkpoints, which outsiders check with its public half.
func (r *Ring) SigningKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(r.Key("ed25519")) }

// A MAC makes keyed hashes for one purpose. It is safe for concurrent use.
type MAC struct{ hashes sync.Pool }

// MAC returns the keyed hash for a purpose. Make it once and keep it.
func (r *Ring) MAC(purpose string) *MAC {
	key := r.Key("mac " + purpose)
	return &MAC{sync.Pool{New: func() any { return hmac.New(sha256.New, key) }}}
}

// Sum hashes parts so that no other way of splitting the same bytes gives the same result.
func (m *MAC) Sum(parts ...[]byte) []byte {
	h := m.hashes.Get().(hash.Hash)
	defer m.hashes.Put(h)
	h.Reset()
	sum := make([]byte, 0, sha256.Size)
	for _, part := range parts {
		h.Write(binary.AppendUvarint(sum, uint64(len(part))))
		h.Write(part)
	}
	return h.Sum(sum)
}

// ID is a keyed hash of parts as 32 hex digits.
func (m *MAC) ID(parts ...string) string {
	raw := make([][]byte, len(parts))
	for i, part := range parts {
		raw[i] = []byte(part)
	}
	return hex.EncodeToString(m.Sum(raw...)[:16])
}

// A Box encrypts for one purpose. It is safe for concurrent use.
type Box struct{ aead cipher.AEAD }

// Box returns the cipher for a purpose. Make it once and keep it.
func (r *Ring) Box(purpose string) *Box { return newBox(r.Key("box " + purpose)) }

func newBox(key []byte) *Box {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err)
	}
	return &Box{aead}
}

// Seal encrypts plain. Only the same owner opens it, so it cannot be moved to another row.
func (b *Box) Seal(plain []byte, owner string) []byte {
	return b.aead.Seal(nil, nil, plain, []byte(owner))
}

// Open decrypts what Seal made.
func (b *Box) Open(sealed []byte, owner string) ([]byte, error) {
	plain, err := b.aead.Open(nil, nil, sealed, []byte(owner))
	if err != nil {
		return nil, errors.New("encrypted data was altered, or belongs to another row")
	}
	return plain, nil
}
