package secret

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// longestValue bounds the reading after one label, which keeps a text of labels linear.
const longestValue = 2048

// A value is the text that a label may be naming.
type value struct {
	start, end int
	quoted     bool
	// certain means that syntax leaves no doubt that this is the label's value, and a literal one.
	certain bool
	// inSentence means that words, not syntax, tie it to the label.
	inSentence bool
}

var (
	nameCloserBytes = ascii.Of("\"'`*]")
	blankBytes      = ascii.Of(" \t")
	keyBytes        = ascii.Alnum("_-+/=.~:%|!")
	// valueField matches what joins the halves of {"name": "DB_PASSWORD", "value": …}, and a typed declaration.
	valueField = lazyPattern(`^(?:,?\s*["']?[Vv]alue["']? ?[:=]|:? ?&?[Ss]tr(?:ing)? =)`)
	nextField  = lazyPattern(`^[;&,]\w[\w .-]{0,30}[=:]`)
)

func (s *scan) readValueOf(l label) {
	if v, ok := s.assignedValue(l); ok && s.judge(l, v) {
		return
	}
	s.readSentence(l)
}

// assignedValue finds the value after "=", ":" or the like.
func (s *scan) assignedValue(l label) (value, bool) {
	closed := nameCloserBytes.End(s.text[:min(len(s.text), l.end+4)], l.end)
	near := s.text[:min(len(s.text), closed+64)]
	at := blankBytes.End(near, closed)
	operator := operatorAt(near[at:])
	if operator == "" && at == closed {
		return value{}, false
	}
	from := blankBytes.End(near, at+len(operator))
	if strings.HasPrefix(near[from:], "** ") {
		from += len("** ")
	}
	if (operator == ":" || operator == ">") && (ascii.At(near, from) == '\n' || ascii.At(near, from) == '\r') {
		v := s.valueAt(indentBytes.End(near, from), l.kind)
		v.inSentence = true
		return v, ascii.At(s.text, v.end) != ':' && ascii.At(s.text, v.end) != ' '
	}
	if scheme, _, ok := strings.Cut(near[from:], " "); ok && isAuthScheme(ascii.Lower(strings.TrimLeft(scheme, `"'`))) {
		from += len(scheme) + 1
	}
	if strings.HasPrefix(near[from:], "%20") || strings.HasPrefix(near[from:], "%22") {
		return value{}, false // The line is read again with its escapes undone.
	}
	v := s.valueAt(from, l.kind)
	switch operator {
	case "", ",", "|", "(":
		flag := operator == "" && strings.HasPrefix(s.text[l.start:], "--")
		v.inSentence = !flag
		return v, operator != "," && operator != "(" || v.quoted
	case "=":
		v.certain = v.quoted || at == l.end && from == at+1 && !ascii.Has(s.text[l.start:l.end], ascii.IsLower)
	case ">":
		v.certain = strings.HasPrefix(s.text[v.end:], "</")
	default:
		v.certain = v.quoted && s.text[v.start-1] != '`'
	}
	return v, true
}

var isAuthScheme = wordSet("bearer basic token apikey api-key key bot ssws")

func operatorAt(text string) string {
	if head := text[:min(len(text), 32)]; strings.Contains(head, "alue") || strings.Contains(head, "tr") {
		if field := valueField().FindString(text); field != "" {
			return field
		}
	}
	for _, operator := range [...]string{":::=", "::=", ":=", "=>", "==", "?=", ".=", "->", "=", ":", "：", "＝", ">", ",", "|", "("} {
		if strings.HasPrefix(text, operator) {
			return operator
		}
	}
	return ""
}

// valueAt reads the quoted string or bare word at text[from].
func (s *scan) valueAt(from int, kind labelKind) value {
	text := s.text[:min(len(s.text), from+longestValue)]
	if opener, size := utf8.DecodeRuneInString(text[from:]); closers[opener] != "" {
		for at := from + size; at < len(text) && text[at] != '\n'; at++ {
			if strings.HasPrefix(text[at:], closers[opener]) {
				return value{start: from + size, end: at, quoted: true}
			}
			if text[at] == '\\' {
				at++
			}
		}
		from += size
	}
	end := from
	for ; end < len(text) && !endsBareValue(text, from, end, kind); end++ {
	}
	word := strings.TrimRight(text[from:end], ".,;:")
	for _, brackets := range [...]string{"()", "[]", "{}"} {
		if strings.HasSuffix(word, brackets[1:]) && !strings.Contains(word, brackets[:1]) {
			word = strings.TrimRight(word, ".,;:"+brackets[1:])
		}
	}
	if strings.HasPrefix(word, "**") && strings.HasSuffix(word[2:], "**") {
		return value{start: from + 2, end: from + len(word) - 2}
	}
	return value{start: from, end: from + len(word)}
}

var closers = map[rune]string{'"': `"`, '\'': "'", '`': "`", '“': "”", '‘': "’", '「': "」", '«': "»"}

func endsBareValue(text string, from, at int, kind labelKind) bool {
	switch c := text[at]; {
	case c <= ' ' || c == '"' || c == '`' || c == '\\':
		return true
	case c >= utf8.RuneSelf:
		// Accented Latin letters may be part of a password; other scripts are the sentence going on.
		return kind != passwordLabel || c >= 0xC6 || at == from && c < 0xC0
	case c == '\'':
		return !ascii.IsAlnum(ascii.At(text, at+1))
	case c == '<':
		return at > from && (ascii.At(text, at+1) == '/' || kind != passwordLabel)
	case c == ';' || c == '&' || c == ',':
		return kind != passwordLabel || nextField().MatchString(text[at:min(len(text), at+33)])
	case c == '(' || c == '[' || c == '{' || c == '$' || c == '*':
		return false // Read on, so that code and templates are seen for what they are.
	}
	return kind != passwordLabel && !keyBytes[text[at]]
}

// judge reports v if it is a believable value for the label.
func (s *scan) judge(l label, v value) bool {
	text := s.text[v.start:v.end]
	// In "PWD="+dir, the quotation mark closes a string and opens none.
	if len(text) < 4 || v.quoted && strings.ContainsAny(text[:1], "+,) ") && ascii.At(s.text, l.start-1) == s.text[v.start-1] && s.text[l.end] != s.text[v.start-1] {
		return false
	}
	kind, proven := &hardcodedSecret, false
	switch {
	case l.kind == passwordLabel:
		kind = &hardcodedPassword
		if !isPasswordValue(l, v, text) {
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
	case len(text) > longestPassword, l.vague && (v.inSentence || !v.certain && l.end-l.start <= len("pass")):
		return false
	case v.certain && strings.Contains(text, " "):
		// A passphrase, unless it is a form's caption or a message about passwords.
		words := splitName(text)
		stock := 0
		for _, word := range words {
			if isStockWord(word) {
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
		return v.certain && !l.vague && l.has("secret") && len(text) >= 8 && !isExample(text) && !namesSecret(text) && !strings.ContainsAny(text, "-/") && looksLikePassword(text)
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
