package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/literal"
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func lazyKeywords(words ...string) func() *literal.Set {
	return sync.OnceValue(func() *literal.Set { return literal.New(words...) })
}

// wordSet makes a test for membership among space-separated words.
func wordSet(words string) func(string) bool {
	load := sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(words) {
			set[word] = true
		}
		return set
	})
	return func(word string) bool { return load()[word] }
}

// These are too long to turn up in a random token by chance.
var exampleWords = lazyKeywords("example", "placeholder", "redacted", "changeme", "change_me", "change-me", "your_", "your-",
	"yourapi", "yourkey", "yourtoken", "yoursecret", "yourpass", "_here", "-here", "replace", "insert_", "insert-", "notreal",
	"not-a-real", "not_a_real", "dummy_", "dummy-", "sample_", "sample-", "deadbeefdead", "xxxxxx", "***", "...", "•••", "…", "🔒")

// isExample reports whether a token is one that documentation would show: worded, masked or counted off.
func isExample(value string) bool {
	patterned := 0
	for i := 2; i < len(value); i++ {
		if step := value[i] - value[i-1]; step <= 1 && value[i-1]-value[i-2] == step {
			patterned++
		}
	}
	return patterned*2 >= len(value) || isWordedExample(value)
}

func isWordedExample(value string) bool {
	return exampleWords().In(value) && (len(value) < 80 || !looksRandom(value) || strings.Contains(value, "EXAMPLE"))
}

// reference matches what points to a secret, or computes one, without being one.
var reference = lazyPattern(`^(?:\$[({]|\$[A-Za-z_][A-Za-z_:]*\d?$|\$\d$|\{\{|#\{|%\(|<%|%\w+%$|%[a-z]$|@\w+@$|__\w+__$` +
	`|<.*>$|\[.*\]$|\{.*\}$|\(.*\)$|<[A-Za-z_/-]+$|\[REDACTED|ENC\[|!(?:vault|secret|Ref)|\$(?:2[abxy]?|argon2\w*|[156y]|apr1|pbkdf2[\w-]*|scrypt)\$` +
	`|[a-z][a-z0-9+]*://|arn:|(?:vault|env|file|secret|ref|sha\d+|md5):|(?:~|\.\.?)/|/(?:[a-z._-]{2,}|Users)/|[A-Z]:\\|--?[a-z][a-z-]*$` +
	`|[\w./-]+\.(?:json|ya?ml|txt|pem|key|env|md|go|py|js|ts|crt|toml|conf|com|org|io|net|html)$)|\$\{|\{\{`)

func isReference(value string) bool {
	// Base64 can begin as a path does.
	return reference().MatchString(value) && (len(value) < 32 || !pemBytes.All(value) || oddness(value) < 0.55)
}

// code matches a call, an index, a member or a constant's name.
var code = lazyPattern(`^[&*!@]?(?:[A-Za-z_][\w.:>-]*[(\[{<]|[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+!?$|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$)|^[&*][A-Za-z_]+$|^\[\d*\]`)

func isCode(value string) bool {
	return !strings.ContainsAny(value[1:], "#%^~@") && code().MatchString(value) && (len(value) < 12 || oddness(value) < 0.5) &&
		(!chosenByHand().MatchString(value) || namesSecret(value) || strings.HasPrefix(value, "map["))
}

// chosenByHand matches what people do to a password and code does not: text right after a closing
// bracket, a year at the end, or dotted words with a number.
var chosenByHand = lazyPattern(`^\w+[(\[{]\w+[)\]}]\w+[!?*]?$|(?:19|20)\d\d!?$|^[A-Z][a-z]+(?:\.[A-Z]?[a-z]+)+\d+!?$`)

var isStockWord = wordSet(`password passwords passwd pass pwd pw passphrase secret secrets token key my your the a an some our
	user username admin root test testing demo dummy fake sample foo bar baz qux foobar xxx xxxx xxxxx abc xyz new old db
	very strong secure default value string str text bytes int bool boolean null nil none undefined true false yes no
	empty blank required optional hidden masked removed unset unknown todo tbd fixme change me changeit here goes is not set
	wrong invalid incorrect correct valid bad good plain plaintext hashed hash encrypted enter type input prompt ask confirm reset
	postgres postgresql mysql redis mongo guest rabbitmq minioadmin local dev api access client app auth name login on off any
	mypassword mypass mysecret mysecretpassword secretpassword newpassword oldpassword testpass testpassword
	dbpassword dbpass userpassword somepassword thepassword mypwd nopassword n same as above with expired forgot include omit`)

// isStockPassword reports whether a password is only the words that manuals use for one.
func isStockPassword(value string) bool {
	if strings.HasPrefix("1234567890", value) || strings.Count(value, value[:1]) == len(value) {
		return true
	}
	return !ascii.Has(value, func(c byte) bool { return c >= utf8.RuneSelf }) &&
		!slices.ContainsFunc(splitName(value), func(word string) bool { return !isStockWord(word) })
}

// jargon matches words with digits in them that follow "the password is" in honest sentences.
var jargon = lazyPattern(`(?i)^(?:(?:sha|md|aes|utf|base|pbkdf|argon|oauth|x\.?|rfc|rot|pkcs|ipv|tls|ssl|u?int|iso|rsa|ed|hs|rs|fido|scram-sha|hmac-sha|ntlmv|wpa)[-#]?\d+[a-z]{0,3}(?:[-/].*)?` +
	`|\d+\+?-?(?:char|day|bit|byte|digit|word|hour|min|month|year|sec)[a-z-]*|v?\d+(?:[.:/-]\d+)+\w*|1password|[\w.+-]+@[a-z0-9-]+\.[a-z.]+|[A-Z]{2,8}-\d+|#\d+)$`)

func isPlaceholderPassword(value string) bool {
	return len(value) < 4 || isStockPassword(value) || isWordedExample(value) || isReference(value)
}

// looksLikePassword reports whether a word could not be an ordinary one.
func looksLikePassword(value string) bool {
	if len(value) < 6 || strings.ContainsAny(value, " \t") || isPlaceholderPassword(value) || isCode(value) || jargon().MatchString(value) {
		return false
	}
	if ascii.Has(value, ascii.IsDigit) || strings.ContainsAny(strings.TrimRight(value, "!?*@"), "!@#$%^&*+") {
		return true
	}
	return len(value) >= 10 && (oddness(value) >= 0.45 || hasRandomCase(value)) || strings.Count(value, "-") >= 3 || len(value) >= 20 && isPlainWord(value)
}

// hasRandomCase reports whether a word has more capitals among its letters than a name in code has.
func hasRandomCase(value string) bool {
	capitals, small := 0, 0
	for _, c := range []byte(strings.TrimRight(value, "!?*@")) {
		switch {
		case c >= 'A' && c <= 'Z':
			capitals++
		case c >= 'a' && c <= 'z':
			small++
		default:
			return false
		}
	}
	return small >= 1 && capitals >= 5 && 2*capitals > small
}

// isStrongPassword reports whether a word is a password even under a label that is in doubt.
func isStrongPassword(value string) bool {
	return len(value) >= 8 && ascii.Has(value, ascii.IsDigit) && ascii.Has(value, ascii.IsLetter) && !strings.ContainsAny(value, "/:") &&
		(strings.ContainsAny(value, "!@#$%^&*") || mixesCaseAndDigits(value) && oddness(value) >= 0.55) && looksLikePassword(value)
}

// looksLikeKey reports whether a value could be a machine's credential.
func looksLikeKey(value string, least int) bool {
	return len(value) >= least && !strings.ContainsAny(value, " \t") && looksRandom(value) &&
		(len(value) >= 20 || ascii.Has(value, ascii.IsDigit)) &&
		!isExample(value) && !isPublic(value) && !isReference(value) && !isCode(value) && (len(value) >= 32 || !jargon().MatchString(value))
}

var public = lazyPattern(`^(?:pk_(?:live|test)_|pk\.eyJ|sb_publishable_|ssh-|AAAA[BCE][23]|age1|0x[0-9a-fA-F]{40}$|sha\d+-|h1:|MIIBIjAN|MII.{5}[A-Za-z]{2}gAwIBAg|MFkwEw)`)

// isPublic reports whether a value is a key or digest that is meant to be published.
func isPublic(value string) bool { return public().MatchString(value) }
