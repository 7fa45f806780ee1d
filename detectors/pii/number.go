package pii

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	digitBytes = ascii.Of("0123456789")
	alnumBytes = ascii.Alnum("")
)

// A number is groups of digits with one separator between each two, such as "4111 1111".
type number struct {
	start, end int
	// shape is the number with each digit written as "9".
	shape  string
	digits string
}

func (s *scan) readNumbers() {
	for at := nextDigit(s.text, 0); at < len(s.text); at = nextDigit(s.text, at+1) {
		previous := s.before(at)
		if !ascii.IsLetter(previous) {
			at = s.readNumber(at) - 1
			continue
		}
		// Digits inside a word matter only as an IBAN's check digits, or after an escape's own.
		if escapeWidth(s.text, at-2) == 6 {
			at += 3
		} else if end, ok := s.readIBAN(at - 2); ok {
			at = end - 1
		} else {
			at = alnumBytes.End(s.text, at) - 1
		}
	}
}

// nextDigit is the offset of the first digit at or after from, or the text's length.
func nextDigit(text string, from int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; from+8 <= len(text); from += 8 {
		// After the XOR a digit is a byte below 10, which borrows in the subtraction.
		word := ascii.Word(text, from) ^ '0'*ones
		if digits := (word - 10*ones) &^ word & tops; digits != 0 {
			return from + bits.TrailingZeros64(digits)/8
		}
	}
	for from < len(text) && !ascii.IsDigit(text[from]) {
		from++
	}
	return from
}

// readNumber reads what begins with the digit at text[start], and returns where to go on.
func (s *scan) readNumber(start int) int {
	const shortest = 7
	groupEnd := digitBytes.End(s.text, start)
	if ascii.IsLetter(ascii.At(s.text, groupEnd)) && ascii.At(s.text, groupEnd) != 'x' {
		return alnumBytes.End(s.text, groupEnd)
	}
	previous := s.before(start)
	if previous == '_' || previous == '.' && ascii.IsDigit(ascii.At(s.text, start-2)) {
		return groupEnd
	}
	if ascii.At(s.text, groupEnd) == '.' {
		if end, ok := s.readIPv4(start); ok {
			return end
		}
	}
	// The tail of a UUID, a date or a serial number is not a number of its own.
	if previous == '-' && ascii.IsAlnum(ascii.At(s.text, start-2)) && !s.wordsNear(start, start, "ssn-", "card-", "tel-") {
		return groupEnd
	}
	// Try the longest reading first: an expiry date or another number may follow a card.
	ends := groupEnds(s.text, start, make([]int, 0, mostGroups))
	for _, end := range slices.Backward(ends) {
		if end-start < shortest {
			break
		}
		if !endsNumber(s.text, end) {
			continue
		}
		n := newNumber(s.text, start, end)
		if s.readCard(n) || s.readSSN(n) || s.readPhone(n) {
			return end
		}
	}
	return groupEnd
}

const mostGroups = 7

// groupEnds appends the end of each group of digits that continues the number at text[start].
func groupEnds(text string, start int, ends []int) []int {
	const longest = 26
	for at := start; len(ends) < mostGroups && ascii.IsDigit(ascii.At(text, at)); {
		if at = digitBytes.End(text, at); at-start > longest {
			break
		}
		ends = append(ends, at)
		for _, separator := range [...]string{" (", ") ", ")-", " ", "-", ".", ")", "(", "\u00a0"} {
			if strings.HasPrefix(text[at:], separator) {
				at += len(separator)
				break
			}
		}
	}
	return ends
}

// endsNumber reports whether a number can end at text[end], and is not the head of something longer.
func endsNumber(text string, end int) bool {
	switch next, after := ascii.At(text, end), ascii.At(text, end+1); next {
	case 'x':
		return ascii.IsDigit(after) // A phone's extension.
	case '-', '_':
		return !ascii.IsAlnum(after)
	case '.', ':':
		return !ascii.IsDigit(after)
	default:
		return !ascii.IsLetter(next)
	}
}

func newNumber(text string, start, end int) number {
	shape, digits := make([]byte, 0, 32), make([]byte, 0, 32)
	for _, c := range []byte(strings.ReplaceAll(text[start:end], "\u00a0", " ")) {
		if ascii.IsDigit(c) {
			digits, c = append(digits, c), '9'
		}
		shape = append(shape, c)
	}
	return number{start: start, end: end, shape: string(shape), digits: string(digits)}
}

// sampleSSNs have been printed in advertisements and manuals.
var sampleSSNs = []string{"078051120", "219099999", "123456789"}

func (s *scan) readSSN(n number) bool {
	if n.shape != "999-99-9999" && n.shape != "999 99 9999" && n.shape != "999999999" {
		return false
	}
	area, group, serial := n.digits[:3], n.digits[3:5], n.digits[5:]
	if area == "000" || area == "666" || area[0] == '9' || group == "00" || serial == "0000" ||
		slices.Contains(sampleSSNs, n.digits) || strings.Count(n.digits, n.digits[:1]) == len(n.digits) {
		return false
	}
	named := s.wordsNear(n.start, n.end, "ssn", "social security", "social_security", "socialsecurity", "ss#", "taxpayer")
	if !named && (n.shape != "999-99-9999" || s.namedAsSomethingElse(n)) {
		return false
	}
	signal := formatSignal
	if named {
		signal = detectors.Signal{Name: "label", Detail: "It could be issued, and the words near it call it a Social Security number."}
	}
	s.report(&ssn, n.start, n.end, n.digits, named, signal)
	return true
}

// namedAsSomethingElse reports whether the words just before a number say that it is not personal.
func (s *scan) namedAsSomethingElse(n number) bool {
	previous := s.before(n.start)
	return previous == '/' || previous == '#' || hasWord(s.text[max(0, n.start-20):n.start], []string{
		"id\"", "id:", "id=", "id ", "ids", "order", "invoice", "ticket", "tracking", "part ", "sku", "serial", "imei", "isbn", "seed",
		"time", "hash", "trace", "size", "offset", "licen", "version", "ref",
	})
}
