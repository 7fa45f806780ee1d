package pii

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// phoneShapes are written for nothing but phone numbers.
var phoneShapes = []string{"999) 999-9999", "999)999-9999", "999) 999 9999", "999-999-9999", "999.999.9999", "9-999-999-9999", "9 (999) 999-9999", "999-999-999-9999"}

var phoneWords = []string{"phone", "tel:", "tel.", "tel ", "telephon", "telefon", "téléphone", "teléfono", "mobile", "cell", "fax", "call me", "call us", "call him", "call her",
	"call them", "whatsapp", "sms", "text me", "reach me", "contact", "my number", "电话", "手机", "電話", "телефон"}

func (s *scan) readPhone(n number) bool {
	if len(n.digits) < 7 || len(n.digits) > 15 || strings.Count(n.digits, n.digits[len(n.digits)-1:]) >= len(n.digits)-1 {
		return false
	}
	start, opened, closed := n.start, strings.IndexByte(n.shape, '('), strings.IndexByte(n.shape, ')')
	if closed >= 0 && opened < 0 {
		if start--; ascii.At(s.text, start) != '(' {
			return false
		}
	} else if opened > closed {
		return false
	}
	international := ascii.At(s.text, start-1) == '+' && !ascii.IsAlnum(s.before(start-1))
	switch {
	case international:
		start--
		if len(n.digits) < 9 || n.digits[0] == '0' || strings.Count(n.shape, ".") == 1 && n.shape[1] != '.' {
			return false
		}
	case isDate(n.shape) || isYears(n) || strings.Count(n.shape, ".") == 1 || s.namedAsSomethingElse(n):
		return false
	case slices.Contains(phoneShapes, n.shape), isNational(n) && !ascii.IsDigit(ascii.At(s.text, start-2)):
	case !s.wordsNear(n.start, n.end, phoneWords...):
		return false
	}
	s.report(&phone, start, n.end, n.digits, false, formatSignal)
	return true
}

// isNational reports whether a number is dialled with a leading 0 and set in groups, as in most countries.
func isNational(n number) bool {
	groups := strings.Fields(n.shape)
	return n.digits[0] == '0' && n.digits[1] != '0' && len(n.digits) >= 10 && len(n.digits) <= 11 &&
		len(groups) >= 3 && len(groups[0]) >= 3 && !slices.Contains(groups, "9")
}

func isYears(n number) bool {
	isYear := func(digits string) bool { return digits >= "1900" && digits <= "2099" }
	return strings.HasPrefix(n.shape, "9999-9999") && isYear(n.digits[:4]) && isYear(n.digits[4:8])
}

func isDate(shape string) bool {
	shape = strings.ReplaceAll(shape, ".", "-")
	return strings.HasPrefix(shape+" ", "9999-99-99 ") || strings.HasPrefix(shape+" ", "99-99-9999 ")
}
