package rbac

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// MinPasswordLength is the fewest characters in a password.
const MinPasswordLength = 8

const (
	maxPasswordBytes = 1024
	argonKiB         = 19 * 1024
	argonPasses      = 2
)

// hashing bounds the memory that a flood of sign-ins can take.
var hashing = make(chan struct{}, 4)

// HashPassword checks a new password and returns what to store for it.
func HashPassword(password string) (string, error) {
	if utf8.RuneCountInString(password) < MinPasswordLength {
		return "", fault.Invalid("password", "The password needs at least %d characters.", MinPasswordLength)
	}
	if len(password) > maxPasswordBytes {
		return "", fault.Invalid("password", "The password can have at most %d bytes.", maxPasswordBytes)
	}
	return argonHash(password, []byte(rand.Text())), nil
}

// PasswordMatches takes as long with no stored hash as with one, so that timing tells nobody
// which accounts exist.
func PasswordMatches(stored, password string) bool {
	if len(password) > maxPasswordBytes {
		return false
	}
	var salt []byte
	if fields := strings.Split(stored, "$"); len(fields) == 6 {
		salt, _ = base64.RawStdEncoding.DecodeString(fields[4])
	}
	return subtle.ConstantTimeCompare([]byte(argonHash(password, salt)), []byte(stored)) == 1
}

func argonHash(password string, salt []byte) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	// Keyboards differ in how they spell an accented letter.
	sum := argon2.IDKey(norm.NFC.Bytes([]byte(password)), salt, argonPasses, argonKiB, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=%d$m=%d,t=%d,p=1$%s$%s", argon2.Version, argonKiB, argonPasses, encode(salt), encode(sum))
}
