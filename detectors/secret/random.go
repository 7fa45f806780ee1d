package secret

import (
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// followers lists, for a to z, the letters that often come next in English words and in code.
var followers = [26]string{
	"bcdfgiklmnprstuvwxy", "aeijlorsuy", "acehiklorstuy", "abdeilorsuy", "abcdefgilmnopqrstvwxy", "aefilortuy",
	"aeghilnorsu", "aeiortuy", "abcdefgklmnoprstvxz", "aeosu", "aeins", "adeilostuy", "abeilmopsu",
	"acdefgiklnopstuvy", "abcdefgiklmnoprstuvwx", "aehiloprstuy", "lu", "acdegiklmnoprstuvy", "acehiklopqstuwy",
	"acehiloprstuy", "abcdefgilmnprst", "aeio", "aehinors", "aceipty", "eilmnopst", "aeio",
}

// A pair says how two neighbouring characters read.
type pair int8

const (
	neutralPair pair = 0 // two digits, or punctuation
	wordPair    pair = -1
	oddPair     pair = 2
)

var followerBits = func() (bits [26]uint32) {
	for i, letters := range followers {
		for _, c := range []byte(letters) {
			bits[i] |= 1 << (c - 'a')
		}
	}
	return bits
}()

func pairOf(a, b byte) pair {
	first, second := a|0x20-'a', b|0x20-'a'
	switch {
	case first < 26 && second < 26:
		if a&^b&0x20 == 0 && followerBits[first]>>second&1 == 1 {
			return wordPair
		}
		return oddPair
	case first < 26 && ascii.IsDigit(b), second < 26 && ascii.IsDigit(a):
		return oddPair
	}
	return neutralPair
}

// hasRandomStretch reports whether some part of text reads less like words than names and paths do.
func hasRandomStretch(text string) bool {
	const enough = 8
	score := 0
	for i := 1; i < len(text); i++ {
		if score = max(0, score+int(pairOf(text[i-1], text[i]))); score >= enough {
			return true
		}
	}
	return false
}

// oddness is the share of neighbours that words would not have: about 0.15 for a camel-case name,
// 0.5 for random small letters, 0.7 for base62 and 0.85 for hex.
func oddness(text string) float64 {
	odd, all := 0, 0
	for i := 1; i < len(text); i++ {
		switch pairOf(text[i-1], text[i]) {
		case oddPair:
			odd++
			all++
		case wordPair:
			all++
		}
	}
	return float64(odd) / float64(max(all, len(text)/4, 1))
}

// looksRandom reports whether a machine, not a person, chose the value.
func looksRandom(value string) bool { return oddness(value) >= 0.4 && ascii.Entropy(value) >= 2.5 }

var (
	hexBytes  = ascii.Of("0123456789abcdefABCDEF")
	uuidBytes = ascii.Of("0123456789abcdefABCDEF-")
)

func isUUID(value string) bool {
	return len(value) == 36 && value[8] == '-' && value[23] == '-' && uuidBytes.All(value)
}

func mixesCaseAndDigits(value string) bool {
	return ascii.Has(value, ascii.IsLower) && ascii.Has(value, ascii.IsUpper) && ascii.Has(value, ascii.IsDigit)
}
