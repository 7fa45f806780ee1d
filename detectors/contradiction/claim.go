// Package contradiction finds one key stored with clearly different values. Extract reads claims
// from texts, in parallel if need be, and a Collector compares them. Give it text whose secrets
// are already masked.
package contradiction

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

const (
	longestKey, mostKeyWords     = 48, 5
	longestValue, mostValueWords = 80, 4
)

// A Claim says that a key has a value. It keeps no reference to the text that it came from.
type Claim struct {
	// Key and Value are as written.
	Key, Value string
	// Start and End bound the statement in its text.
	Start, End int

	// key and subject are hashes. The subject is what the headings above are about, or 0.
	key, subject uint64
}

func hashWords(words []prose.Word) (sum uint64) {
	// A sum, so that "contact for billing" is "billing contact".
	for _, w := range words {
		sum += xxhash.Sum64String(w.Text)
		if w.Head {
			sum++
		}
	}
	return sum
}

// keyWords returns the words of what can be a key with one value, or nil.
func keyWords(key string) []prose.Word {
	if len(key) < 2 || len(key) > longestKey || strings.Count(key, " ") > mostKeyWords+1 || strings.ContainsAny(key, "\",;()[]{}<>|/\\?!=#@$+") {
		return nil
	}
	first, _, _ := strings.Cut(key, " ")
	if opensNoKey(strings.ToLower(first)) {
		return nil
	}
	words := prose.Words(splitIdentifier(key))
	if len(words) == 0 || len(words) > mostKeyWords || takesManyValues(words) {
		return nil
	}
	return words
}

// splitIdentifier puts spaces into billing_contact, billingContact and billing.contact.
func splitIdentifier(key string) string {
	out := make([]byte, 0, len(key)+8)
	for i := range len(key) {
		c := key[i]
		if c == '_' || c == '.' {
			c = ' '
		} else if i > 0 && c >= 'A' && c <= 'Z' && key[i-1] >= 'a' && key[i-1] <= 'z' {
			out = append(out, ' ')
		}
		out = append(out, c)
	}
	return string(out)
}

// bareValue strips a value's quotes, emphasis and trailing remark. It gives nothing for lists, code
// and sentences.
func bareValue(value string) string {
	for _, remark := range [...]string{" (", " #", " //", " <!--"} {
		value, _, _ = strings.Cut(value, remark)
	}
	value = strings.Trim(value, " \t*`\"'“”.!")
	if value == "" || len(value) > longestValue || strings.Count(value, " ") > mostValueWords+1 || strings.HasSuffix(value, ",") || strings.HasSuffix(value, ":") {
		return ""
	}
	if prose.MaskAt(value) == value {
		return value
	}
	if strings.ContainsAny(value, ";()[]{}<>|\\`\"") || strings.Contains(value, ": ") || strings.ContainsAny(value, "=?") && !strings.Contains(value, "://") {
		return ""
	}
	return value
}

// valueWords returns the words of what is one definite value, or nil.
func valueWords(value string) []prose.Word {
	lower := strings.ToLower(value)
	switch lower {
	case "no":
		value = "false"
	case "", "tbd", "todo", "unknown", "n/a", "null", "nil", "none", "string", "int", "bool", "boolean", "number":
		return nil
	}
	words := prose.Words(value)
	isList := strings.Contains(lower, " and ") || strings.Contains(lower, " or ") || strings.Contains(value, ", ") && len(words) > 1
	isChange := strings.HasPrefix(lower, "from ") || len(words) > 1 && strings.Contains(lower, "://")
	hidden := slices.ContainsFunc(words, opaque)
	if len(words) == 0 || len(words) > mostValueWords || isList || hidden || isChange {
		return nil
	}
	return words
}

// opaque is true of a masked secret, a UUID or a hash, each of which stands for another thing.
func opaque(w prose.Word) bool {
	if w.Kind != prose.Code {
		return false
	}
	digits := 0
	for _, c := range []byte(w.Text) {
		if c >= '0' && c <= '9' {
			digits++
		}
	}
	return prose.MaskAt(w.Raw) != "" || len(w.Text) >= 20 && digits >= 4 && !strings.ContainsAny(w.Text, "/.") &&
		(strings.Count(w.Text, "-") < 2 || strings.Trim(w.Text, "0123456789abcdef-") == "")
}

type relation int

const (
	agree relation = iota
	unrelated
	differ
)

// relate says whether two values cannot both be true.
func relate(a, b string) relation {
	if a == b {
		return agree
	}
	first, second := valueWords(a), valueWords(b)
	onlyFirst, onlySecond := without(first, second), without(second, first)
	switch negatedFirst, negatedSecond := negated(first), negated(second); {
	case len(onlyFirst)+len(onlySecond) == 0 && negatedFirst != negatedSecond:
		return differ
	case negatedFirst || negatedSecond:
		return unrelated
	case len(onlyFirst) == 0 || len(onlySecond) == 0:
		return agree
	case sortOf(first) != sortOf(second), sortOf(first) == prose.Number && len(onlyFirst) > 1 && len(onlySecond) > 1:
		// "Mira Holt" and mira@acme.example, or 500 USD and 460 EUR, may be one thing.
		return unrelated
	}
	return differ
}

func negated(words []prose.Word) bool { return len(words) > 0 && words[0].Negated }

func without(words, others []prose.Word) []prose.Word {
	return slices.DeleteFunc(slices.Clone(words), func(w prose.Word) bool {
		return slices.ContainsFunc(others, func(other prose.Word) bool {
			return w.Same(other) || prose.Typo(w, other) || shortens(w, other) || shortens(other, w)
		})
	})
}

// shortens is true of "Mon" for "Monday" and of version 3 for 3.12.
func shortens(short, long prose.Word) bool {
	if short.Literal() || long.Literal() {
		return long.Kind == prose.Code && strings.HasPrefix(long.Text, short.Text+".")
	}
	return len(short.Text) >= 3 && strings.HasPrefix(long.Text, short.Text) && !strings.HasSuffix(long.Text, "script")
}

// sortOf tells quantities, dates and email addresses from other values.
func sortOf(words []prose.Word) prose.Kind {
	switch first := words[0]; {
	case first.Kind == prose.Date, first.Kind == prose.Number:
		return first.Kind
	case first.Kind == prose.Code && first.Text[0] >= '0' && first.Text[0] <= '9':
		return prose.Number
	case first.Kind == prose.Recipient && strings.Contains(first.Text, "@"):
		return prose.Recipient
	}
	return prose.Plain
}
