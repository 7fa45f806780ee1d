package secret

import (
	"encoding/base64"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// judge reports v if it is a believable value for the label.
func (s *scan) judge(l label, v value) bool {
	v = s.unmasked(v)
	v, isPhrase := s.wholePhrase(l, v)
	text := s.text[v.start:v.end]
	if len(text) < 4 {
		return false
	}
	kind, proven := &hardcodedSecret, false
	switch {
	case l.kind == passwordLabel:
		kind = &hardcodedPassword
		if !isPhrase && !isPasswordValue(l, v, text) {
			return false
		}
	case l.kind == authorizationLabel:
		kind = &authorizationHeader
		if !isAuthorizationValue(text) || v.inSentence && !l.has("bearer") {
			return false
		}
	case !isKeyValue(l, v, text):
		return false
	case isAWSSecret(text) && l.has("secret") && (l.has("aws") || l.has("access")):
		kind, proven = &awsSecretKey, true
	case len(text) == 88 && strings.HasSuffix(text, "==") && (l.has("account") || l.has("accountkey") || l.has("storage")):
		kind, proven = &azureStorageKey, true
	}
	signal := detectors.Signal{Name: "label", Detail: "It is assigned to a name that means a secret."}
	if v.inSentence {
		signal = detectors.Signal{Name: "sentence", Detail: "The words around it call it a secret."}
	}
	s.report(kind, v.start, v.end, proven, signal)
	// A label word inside a long value is chance, and reading from each would not be linear.
	if len(text) > 128 {
		s.labelsRead = max(s.labelsRead, v.end)
	}
	return true
}

func isPasswordValue(l label, v value, text string) bool {
	const longestPassword = 256
	switch {
	case len(text) > longestPassword:
		return false
	case l.vague && (v.inSentence || !v.quoted && l.end-l.start <= len("pass")):
		return isStrongPassword(text)
	case (v.certain || v.quoted && l.has("passphrase") && !strings.ContainsAny(text, "-$/")) && strings.Contains(text, " "):
		// A passphrase, unless it is a form's caption or a message about passwords.
		words := splitName(text)
		stock := 0
		for i, word := range words {
			if isStockWord(word) && (i > 0 || word != "my" || len(words) < 4) {
				stock++
			}
		}
		return stock == 0 && len(words) >= 2 && len(words) <= 8 && !strings.ContainsAny(text, "+,(") && text[0] != ' ' && !isPlaceholderPassword(text)
	case v.certain && !l.vague:
		return !isPlaceholderPassword(text) && ascii.Has(text, ascii.IsAlnum) && (looksLikePassword(text) || !isCode(text) && !namesSecret(text) || v.quoted && ascii.Has(text, ascii.IsDigit))
	}
	return looksLikePassword(text) && (v.quoted || !namesSecret(text) || strings.ContainsAny(text, "!@#$%") || looksRandom(text))
}

// namesSecret reports whether a value is itself a name for a secret, as in password = newPassword2.
func namesSecret(text string) bool {
	l := label{words: splitName(text)}
	l.classify()
	return l.kind != noLabel
}

func isKeyValue(l label, v value, text string) bool {
	least := 12
	if v.inSentence || l.vague {
		least = 20
	}
	if !looksLikeKey(text, least) {
		// People choose secrets, as they do passwords.
		return !l.vague && l.has("secret") && (v.certain || isStrongPassword(text)) && len(text) >= 8 && !isExample(text) && !namesSecret(text) && !strings.ContainsAny(text, "-/") && looksLikePassword(text)
	}
	if !l.vague {
		return true
	}
	// Keys of maps and rows are random too, but they are hashes, UUIDs, paths or typed ids.
	named := l.end-l.start > len("keys") && !v.inSentence
	return named && !isUUID(text) && !strings.Contains(text, ":") || mixesCaseAndDigits(text) && oddness(text) >= 0.55 && !strings.Contains(text, ":")
}

func isAuthorizationValue(text string) bool {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && isText(decoded) {
		if _, password, ok := strings.Cut(string(decoded), ":"); ok && password != "" {
			return !isPlaceholderPassword(password) && password != "open sesame" // RFC 7617's example.
		}
	}
	return looksLikeKey(text, 12)
}
