package prose

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// quantity reads a number, sum of money, time or date written without spaces.
func (r *reader) quantity(piece string) bool {
	amount, currency := piece, ""
	for _, c := range [...][2]string{{"$", "usd"}, {"€", "eur"}, {"£", "gbp"}, {"%", "percent"}} {
		if trimmed := strings.TrimSuffix(strings.TrimPrefix(amount, c[0]), c[0]); trimmed != amount {
			amount, currency = trimmed, c[1]
		}
	}
	unsigned := strings.TrimLeft(amount, "-+~#")
	if unsigned == "" || !ascii.IsDigit(unsigned[0]) {
		return false
	}
	if date, ok := numericDate(amount); ok {
		r.add(date)
		return true
	}
	digits := strings.TrimRightFunc(unsigned, func(c rune) bool { return unicode.IsLetter(c) || c == '/' || c == '-' })
	text, ok := plainNumber(digits)
	if !ok {
		return false
	}
	if amount[0] == '-' {
		text = "-" + text
	}
	r.add(Word{Text: text, Raw: piece, Kind: Number})
	switch unit := unsigned[len(digits):]; unit {
	case "", "st", "nd", "rd", "th":
	case "s", "am":
		r.add(Word{Text: unit, Raw: unit})
	default:
		r.letters(unit)
	}
	if currency != "" {
		r.add(Word{Text: currency, Raw: currency})
	}
	return true
}

// plainNumber drops thousands separators and trailing zeros, and reads a decimal comma and 09:30.
func plainNumber(digits string) (string, bool) {
	if hour, minute, ok := strings.Cut(digits, ":"); ok {
		h, err := strconv.Atoi(hour)
		return fmt.Sprintf("%d:%s", h, minute), err == nil
	}
	comma := strings.LastIndexByte(digits, ',')
	if comma > strings.LastIndexByte(digits, '.') && len(digits)-comma <= 3 {
		digits = strings.ReplaceAll(digits[:comma], ".", "") + "." + digits[comma+1:]
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	whole = strings.ReplaceAll(strings.ReplaceAll(whole, ",", ""), "_", "")
	if !allDigits(whole) || fraction != "" && !allDigits(fraction) {
		return "", false
	}
	if len(whole) == 2 && whole[0] == '0' {
		whole = whole[1:]
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		return whole + "." + fraction, true
	}
	return whole, true
}

func numericDate(piece string) (Word, bool) {
	day, clock, _ := strings.Cut(piece, "T")
	if len(day) < 8 || len(day) > 10 {
		return Word{}, false
	}
	parts := strings.FieldsFunc(day, func(c rune) bool { return c == '-' || c == '/' || c == '.' })
	if len(parts) != 3 || !allDigits(parts[0]+parts[1]+parts[2]) {
		return Word{}, false
	}
	a, b, c := atoi(parts[0]), atoi(parts[1]), atoi(parts[2])
	var w Word
	switch {
	case len(parts[0]) == 4 && b <= 12 && c <= 31:
		w = dateWord(a, b, c)
	case len(parts[2]) != 4 || a > 31 || b > 31 || min(a, b) > 12:
		return Word{}, false
	case a > 12 || a == b:
		w = dateWord(c, b, a)
	case b > 12:
		w = dateWord(c, a, b)
	default:
		w = Word{Text: fmt.Sprintf("%d/%d/%d", a, b, c), Kind: Date, Also: []string{dateWord(c, a, b).Text, dateWord(c, b, a).Text}}
	}
	if clock != "" {
		w.Text, w.Also = w.Text+"T"+clock, append(w.Also, w.Text)
	}
	w.Raw = piece
	return w, true
}

// dateWord takes 0 for a year or day that is not given.
func dateWord(year, month, day int) Word {
	format := func(year, day int) string { return fmt.Sprintf("%d-%d-%d", year, month, day) }
	w := Word{Text: format(year, day), Kind: Date}
	if year != 0 && day != 0 {
		w.Also = []string{format(0, day), format(year, 0)}
	}
	return w
}

// mergeQuantities joins the words of "March 5, 2026", "5 million", "90 minutes" and "3 pm".
func mergeQuantities(words []Word) []Word {
	merged := words[:0]
	for i := 0; i < len(words); i++ {
		w := words[i]
		if date, size := spelledDate(words[i:]); size > 0 {
			date.Raw, date.Negated, date.Head = joinRaw(words[i:i+size]), w.Negated, w.Head
			w, i = date, i+size-1
		}
		for w.Kind == Number && i+1 < len(words) {
			text, ok := withUnit(w.Text, words[i+1])
			if !ok {
				break
			}
			if strings.HasSuffix(text, "s") {
				w.Also = []string{w.Text} // "timeout: 30" may well mean 30 seconds
			}
			if i++; !strings.HasSuffix(w.Raw, words[i].Raw) {
				w.Raw += " " + words[i].Raw
			}
			w.Text = text
		}
		merged = append(merged, w)
	}
	return merged
}

func withUnit(number string, next Word) (string, bool) {
	unit := strings.ToLower(next.Raw)
	if unit == "am" || unit == "pm" {
		hour, minute, _ := strings.Cut(number, ":")
		h := atoi(hour) % 12
		if unit == "pm" {
			h += 12
		}
		return fmt.Sprintf("%d:%02d", h, atoi(minute)), true
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return "", false
	}
	if next.Kind == Number && !ascii.IsDigit(unit[0]) && len(next.Text) == 1 && value >= 20 && value <= 90 {
		return strconv.Itoa(int(value) + atoi(next.Text)), true // twenty-five
	}
	factor, suffix := unitValue(unit)
	return strconv.FormatFloat(value*factor, 'f', -1, 64) + suffix, factor != 0
}

func unitValue(unit string) (factor float64, suffix string) {
	switch unit {
	case "hundred":
		return 100, ""
	case "k", "thousand":
		return 1e3, ""
	case "million", "mn":
		return 1e6, ""
	case "billion", "bn":
		return 1e9, ""
	case "ms", "millisecond", "milliseconds":
		return 1e-3, "s"
	case "s", "sec", "secs", "second", "seconds":
		return 1, "s"
	case "min", "mins", "minute", "minutes":
		return 60, "s"
	case "h", "hr", "hrs", "hour", "hours":
		return 3600, "s"
	case "d", "day", "days":
		return 86400, "s"
	case "week", "weeks":
		return 7 * 86400, "s"
	}
	return 0, ""
}

// spelledDate reads a date with a month's name at the start of words, and says how many it took.
func spelledDate(words []Word) (Word, int) {
	if len(words) < 2 || words[0].Kind != Number && words[1].Kind != Number {
		return Word{}, 0
	}
	month, number := monthNamed(words[0].Raw), atoi(words[1].Text)
	if month == 0 {
		month, number = monthNamed(words[1].Raw), atoi(words[0].Text)
	}
	switch {
	case month == 0 || number <= 0:
		return Word{}, 0
	case number > 31:
		return dateWord(number, month, 0), 2
	case len(words) > 2 && len(words[2].Text) == 4 && allDigits(words[2].Text):
		return dateWord(atoi(words[2].Text), month, number), 3
	}
	return dateWord(0, month, number), 2
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if name := month.String(); len(word) <= len(name) && strings.EqualFold(name[:len(word)], word) {
			return int(month)
		}
	}
	return 0
}

func isCalendarName(word string) bool {
	return monthNamed(word) != 0 || strings.HasSuffix(strings.TrimSuffix(word, "s"), "day")
}

func joinRaw(words []Word) string {
	raws := make([]string, len(words))
	for i, w := range words {
		raws[i] = w.Raw
	}
	return strings.Join(raws, " ")
}

// atoi gives 0 for what is no number.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
