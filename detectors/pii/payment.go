package pii

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/checksum"
)

// An issuerRange holds the cards whose first digits lie between low and high.
type issuerRange struct {
	low, high string
	lengths   []int
	// rare ranges are so wide or so short that only words about cards make them believable.
	rare bool
}

var issuerRanges = []issuerRange{
	{"4", "4", []int{16}, false}, {"4", "4", []int{13, 18, 19}, true}, // Visa
	{"51", "55", []int{16}, false}, {"2221", "2720", []int{16}, false}, // Mastercard
	{"34", "34", []int{15}, false}, {"37", "37", []int{15}, false}, // American Express
	{"6011", "6011", []int{16, 19}, false}, {"644", "659", []int{16, 19}, false}, // Discover
	{"300", "305", []int{14, 16, 19}, false}, {"36", "36", []int{14, 16, 19}, false}, {"38", "39", []int{14, 16}, false}, // Diners
	{"3528", "3589", []int{16, 17, 18, 19}, false}, {"35", "35", []int{16}, true}, // JCB
	{"2131", "2131", []int{15}, true}, {"1800", "1800", []int{15}, true}, // JCB's older cards
	{"62", "62", []int{16, 17, 18, 19}, false}, {"810", "817", []int{16, 17, 18, 19}, true}, // UnionPay
	{"2200", "2204", []int{16}, false},                                                                                   // Mir
	{"50", "50", []int{12, 13, 14, 15, 16, 17, 18, 19}, true}, {"56", "69", []int{12, 13, 14, 15, 16, 17, 18, 19}, true}, // Maestro
}

// testCards are published by payment processors and charge nobody.
var testCards = []string{"4111111111111111", "4242424242424242", "4012888888881881", "4000056655665556", "5555555555554444",
	"5105105105105100", "5200828282828210", "2223003122003222", "378282246310005", "371449635398431", "6011111111111117",
	"6011000990139424", "3530111333300000", "3566002020360505", "30569309025904", "38520000023237"}

func (s *scan) readCard(n number) bool {
	if len(n.digits) < 12 || strings.ContainsAny(n.shape, ".()") || s.before(n.start) == '+' || !checksum.Luhn(n.digits) {
		return false
	}
	grouped := len(n.shape) > len(n.digits)
	if spaced := strings.ReplaceAll(n.shape, "-", " "); grouped && !strings.HasPrefix(spaced, "9999 9999 9999") && !strings.HasPrefix(spaced, "9999 999999 9999") {
		return false
	}
	issuer := slices.IndexFunc(issuerRanges, func(r issuerRange) bool {
		head := n.digits[:len(r.low)]
		return head >= r.low && head <= r.high && slices.Contains(r.lengths, len(n.digits))
	})
	if issuer < 0 || slices.Contains(testCards, n.digits) || strings.Contains(n.digits, "00000000") {
		return false
	}
	named := s.wordsNear(n.start, n.end, "card", "credit", "debit", "visa", "master", "amex", "cc", "cvv", "cvc", "pay", "paid", "charge", "karte", "carte", "tarjeta", "卡", "カード", "карт")
	// One long number in ten passes the check digit, so a bare one needs more to be Confirmed.
	inList := s.before(n.start) == '-' || s.before(n.start) == ' ' &&
		(grouped && ascii.IsDigit(ascii.At(s.text, n.start-2)) || !grouped && ascii.At(s.text, n.start-2) == ',' && ascii.IsDigit(ascii.At(s.text, n.start-3)))
	if !named && (issuerRanges[issuer].rare || inList || s.namedAsSomethingElse(n)) {
		return false
	}
	s.report(&card, n.start, n.end, n.digits, named || grouped, detectors.Signal{Name: "checksum", Detail: "It is in an issuer's range and its check digit is right."})
	return true
}

// ibanLengths gives each country's code and the length of its account numbers.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 ES24 FI18 " +
	"FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 " +
	"MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SE24 SI19 SK24 SM27 ST25 SV28 TL23 " +
	"TN24 TR26 UA29 VA22 VG24 XK20"

// readIBAN reads the account number, if any, whose country code is at text[start].
func (s *scan) readIBAN(start int) (end int, ok bool) {
	if !ascii.IsLetter(ascii.At(s.text, start)) || ascii.IsAlnum(s.before(start)) || !ascii.IsDigit(ascii.At(s.text, start+3)) {
		return 0, false
	}
	entry := strings.Index(ibanLengths, strings.ToUpper(s.text[start:start+2]))
	if entry < 0 {
		return 0, false
	}
	length := int(ibanLengths[entry+2]-'0')*10 + int(ibanLengths[entry+3]-'0')
	compact := make([]byte, 0, 34)
	for end = start; len(compact) < length; end++ {
		switch c := ascii.At(s.text, end); {
		case ascii.IsAlnum(c):
			compact = append(compact, c)
		case c != ' ' && c != '-' || len(compact)%4 != 0 || !ascii.IsAlnum(s.text[end-1]):
			return 0, false
		}
	}
	account := strings.ToUpper(string(compact))
	if ascii.IsAlnum(ascii.At(s.text, end)) || checksum.Mod97(account[4:]+account[:4]) != 1 ||
		account != string(compact) && !s.wordsNear(start, end, "iban", "account", "bank", "transfer") {
		return 0, false
	}
	s.report(&iban, start, end, account, true, detectors.Signal{Name: "checksum", Detail: "It has its country's length and its check digits are right."})
	return end, true
}
