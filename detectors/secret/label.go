package secret

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

type labelKind int

const (
	noLabel labelKind = iota
	passwordLabel
	keyLabel
	authorizationLabel
)

// A label is a name, or a phrase's last word, that calls something a secret.
type label struct {
	kind       labelKind
	start, end int
	// words are the name's, in small letters, after those that qualify it in a sentence.
	words []string
	// vague marks a word that often means something else: "key", "pass".
	vague   bool
	foreign bool
}

var foreignPasswordWords = []string{"kennwort", "contraseña", "senha", "wachtwoord", "lösenord", "hasło", "şifre", "khẩu",
	"пароль", "Пароль", "密码", "密碼", "口令", "密钥", "パスワード", "비밀번호"}

var (
	nameBytes   = ascii.Alnum("_-.")
	letterBytes = ascii.Alnum("")

	makesKeySecret = wordSet(`api access secret private auth license licence signing encryption master admin client app application
		service subscription account consumer shared write deploy webhook hmac aes jwt server role integration`)
	makesPublic = wordSet(`public pub publishable cache idempotency partition primary foreign sort row range hash object s3 routing dedup
		dedupe lookup map index unique site page next continuation pagination sync resume cursor csrf xsrf cancel cancellation
		gpg pgp recv host project issue translation message entity item memory lock shard group recaptcha hashed encrypted`)
	describesSecret = wordSet(`id ids hash hashed digest name names url uri path file dir type arn ref length len size count limit policy
		fingerprint thumbprint endpoint prefix version expiry expires header field label address sha checksum pub public salt etag`)
	qualifiesSecret = wordSet(`prod production dev staging stage test live old new current value plain raw admin root user db backup`)
)

// readLabel reads the name around the label word at text[at], and then its value.
func (s *scan) readLabel(at int) {
	const longestName = 64
	if at < s.labelsRead {
		return
	}
	end := nameBytes.End(s.text[:min(len(s.text), at+longestName)], at)
	s.labelsRead = end
	for !ascii.IsAlnum(s.text[end-1]) {
		end--
	}
	start := nameBytes.Start(s.text, at, longestName)
	if start > 0 && start < at {
		if _, width := escapeAt(s.text, start-1); width > 1 {
			return // The line is read again with its escapes undone.
		}
	}
	l := label{start: start, end: end, words: splitName(s.text[start:end])}
	if len(l.words) == 1 {
		l.words = append(wordsBefore(s.text, start), l.words...)
	}
	if l.classify(); l.kind != noLabel {
		s.readValueOf(l)
	}
}

// wordsBefore are the two words, if any, that a sentence has just before text[at].
func wordsBefore(text string, at int) []string {
	from := at
	for range 2 {
		if ascii.At(text, from-1) == ' ' {
			from = letterBytes.Start(text, from-1, 24)
		}
	}
	return splitName(text[from:at])
}

// splitName cuts a name into words in small letters, at punctuation, digits and humps.
func splitName(name string) []string {
	lower, words, start := ascii.Lower(name), make([]string, 0, 4), 0
	for i := 0; i <= len(name); i++ {
		before, c := ascii.At(name, i-1), ascii.At(name, i)
		hump := ascii.IsUpper(c) && (ascii.IsLower(before) || ascii.IsLower(ascii.At(name, i+1)))
		if !ascii.IsAlnum(c) || hump || ascii.IsDigit(c) != ascii.IsDigit(before) {
			if start < i {
				words = append(words, lower[start:i])
			}
			if start = i; !ascii.IsAlnum(c) {
				start++
			}
		}
	}
	return words
}

// classify settles the label's kind from the last of its words that names a secret.
func (l *label) classify() {
	qualified := true
	for i, word := range slices.Backward(l.words) {
		previous := ""
		if i > 0 {
			previous = l.words[i-1]
		}
		kind, vague := kindOfWord(word, previous)
		if kind == noLabel {
			if describesSecret(word) {
				return
			}
			qualified = qualified && (qualifiesSecret(word) || ascii.IsDigit(word[0]))
			continue
		}
		if previous != "hashed" && (kind == passwordLabel || !makesPublic(previous)) {
			l.kind, l.vague = kind, vague || !qualified
		}
		return
	}
}

func kindOfWord(word, previous string) (kind labelKind, vague bool) {
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
	}
	switch word {
	case "pass", "pw", "dbpass", "passwords":
		return passwordLabel, true
	case "pwd", "psw", "pswd", "psk", "passe":
		return passwordLabel, false
	case "authorization", "bearer":
		return authorizationLabel, false
	case "sig": // Of a shared access signature.
		return keyLabel, true
	case "key", "keys":
		return keyLabel, !makesKeySecret(previous)
	case "auth", "credential", "credentials", "creds", "tokens", "secrets":
		return keyLabel, !strings.HasPrefix(word, "cred")
	}
	switch {
	case endsIn("password", "passwd", "passphrase", "passwort", "passcode"):
		return passwordLabel, false
	case endsIn("secret", "token"), endsIn("key") && makesKeySecret(strings.TrimSuffix(word, "key")), endsIn("apikey", "secretkey", "accesskey"):
		return keyLabel, false
	}
	return noLabel, false
}

func (l *label) has(word string) bool { return slices.Contains(l.words, word) }
