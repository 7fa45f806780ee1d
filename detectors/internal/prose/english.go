package prose

import (
	"slices"
	"strconv"
	"strings"
)

func isNegation(word string) bool {
	switch word {
	case "not", "no", "never", "none", "nobody", "nothing", "neither", "nor", "cannot", "without", "non", "avoid",
		"dont", "doesnt", "cant", "wont", "isnt", "nicht", "kein", "keine", "nie", "niemals", "pas", "jamais", "nunca", "não", "не":
		return true
	}
	return strings.HasSuffix(word, "n't")
}

func isFiller(word string) bool {
	switch word {
	case "", "a", "an", "the", "is", "are", "am", "be", "been", "being", "do", "does", "did", "has", "have", "had",
		"of", "to", "in", "at", "by", "for", "with", "as", "via", "per", "from", "into", "or", "that", "which", "this", "these",
		"it", "its", "our", "we", "i", "my", "their", "they", "there", "can", "will", "shall", "should", "please", "also", "very",
		"currently", "just", "really", "still", "each", "every", "s":
		return true
	}
	return false
}

// Stem reduces a lower-case word to a form shared with its inflections and closest synonyms.
func Stem(word string) string {
	switch word {
	case "true", "yes", "enabled", "enable", "enables":
		return "on"
	case "false", "disabled", "disable", "disables":
		return "off"
	case "dollar", "dollars":
		return "usd"
	case "euro", "euros":
		return "eur"
	case "postgresql":
		return Stem("postgres")
	}
	for _, suffix := range [...]string{"ies", "ied", "ing", "ed", "es", "s", "e", "y"} {
		if root, ok := strings.CutSuffix(word, suffix); ok && len(root) >= 3 && (suffix != "s" || !strings.HasSuffix(root, "s")) {
			if n := len(root); (suffix == "ing" || suffix == "ed") && n > 3 && root[n-1] == root[n-2] && !strings.ContainsRune("lsf", rune(root[n-1])) {
				root = root[:n-1]
			}
			word = strings.TrimSuffix(root, "y")
			break
		}
	}
	switch word {
	case "requir", "must", "mandator":
		return "need"
	case "used", "using", "utiliz":
		return "use"
	case "permit":
		return "allow"
	case "maximum":
		return "max"
	case "minimum":
		return "min"
	case "production":
		return "prod"
	case "sent":
		return "send"
	case "paid", "pa":
		return "pay"
	case "lik", "favour", "favor":
		return "prefer"
	}
	return word
}

// Typo reports whether two words differ by a slip of the keyboard. Literals never do.
func Typo(a, b Word) bool {
	if !a.spelled() || !b.spelled() {
		return false
	}
	short, long := []rune(strings.ToLower(a.Raw)), []rune(strings.ToLower(b.Raw))
	if len(short) > len(long) {
		short, long = long, short
	}
	if len(short) < 3 || len(long) < 4 || len(long)-len(short) > 2 {
		return false
	}
	size, sameStart := len(long), short[0] == long[0]
	for len(short) > 0 && short[0] == long[0] {
		short, long = short[1:], long[1:]
	}
	for len(short) > 0 && short[len(short)-1] == long[len(long)-1] {
		short, long = short[:len(short)-1], long[:len(long)-1]
	}
	switch {
	case len(short) == 2 && len(long) == 2 && short[0] == long[1] && short[1] == long[0]:
		return true
	case len(short) == 0 && len(long) <= 1:
		return sameStart || size >= 5
	case len(long) == 1:
		// Short words one letter apart are mostly different words: Mira and Mina, east and last.
		return size >= 6 || size == 5 && sameStart && a.Kind == Plain
	}
	return sameStart && size >= 9 && len(long) <= 3 && len(short) <= 2
}

var numberNames = [...]string{
	"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve", "thirteen",
	"fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty", "thirty", "forty", "fifty", "sixty",
	"seventy", "eighty", "ninety",
}

// numberNamed gives the digits of a number word, or nothing.
func numberNamed(word string) string {
	n := slices.Index(numberNames[:], word)
	if n < 0 {
		return ""
	}
	if n > 20 {
		n = (n - 18) * 10
	}
	return strconv.Itoa(n)
}
