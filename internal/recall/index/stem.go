package index

import "strings"

// stem takes the inflection off an English word. Derived words ("adopt", "adoption") keep stems of
// their own, and are matched by their spelling at a lower weight.
func stem(word string) string {
	if base, irregular := lexicon().bases[word]; irregular {
		word = base
	}
	return regularStem(word)
}

func regularStem(word string) string {
	if len(word) < 3 || !isPlainWord(word) {
		return word
	}
	if n := len(word); n > 3 && word[n-1] == 's' && !strings.Contains("sui", word[n-2:n-1]) {
		word = word[:n-1]
	}
	for _, ending := range [...]string{"ing", "ed"} {
		base, cut := strings.CutSuffix(word, ending)
		if !cut || len(base) < 2 || !strings.ContainsAny(base, "aeiouy") || strings.HasSuffix(word, "eed") {
			continue
		}
		// "hoping" is of "hope", and "hopping" of "hop".
		if word = base; isShort(base) {
			return base + "e"
		}
		break
	}
	switch n := len(word); {
	case n > 3 && word[n-1] == 'e' && !isShort(word[:n-1]):
		return word[:n-1]
	case n > 2 && word[n-1] == 'y' && !isVowel(word[n-2]):
		return word[:n-1] + "i"
	case n > 3 && word[n-1] == word[n-2] && !isVowel(word[n-1]) && word[n-1] != 's':
		return word[:n-1]
	}
	return word
}

// isShort reports whether a word is one syllable that ends in a single vowel and a consonant.
func isShort(word string) bool {
	n := len(word)
	return n >= 2 && !strings.Contains("aeiouwxy", word[n-1:]) && isVowel(word[n-2]) && !strings.ContainsAny(word[:n-2], "aeiou")
}

func isVowel(c byte) bool { return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' }

func isPlainWord(word string) bool {
	for i := range len(word) {
		if word[i] < 'a' || word[i] > 'z' {
			return false
		}
	}
	return true
}
