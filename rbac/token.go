package rbac

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// KeyPrefix starts every API key, so that scanners recognise a leaked one.
const KeyPrefix = "mwk_"

// NewToken makes the secret of an API key, a session or a link, and the hash to store for it.
func NewToken(prefix string) (token string, hash []byte) {
	random := make([]byte, 24)
	_, _ = rand.Read(random)
	token = prefix + hex.EncodeToString(random)
	return token, HashToken(token)
}

// HashToken needs no salt and no stretching: a token is too long to guess.
func HashToken(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}
