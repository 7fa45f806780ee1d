// Package pii finds personal data: email and IP addresses, phone numbers, IBANs, US Social Security
// numbers and payment cards.
package pii

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/overlap"
)

const (
	keepIfNeeded = "Keep it only if the agent needs it and its owner would expect that."
	erase        = "Remove it from memory and its history, and find out why the agent kept it."
)

var (
	email = info("email", detectors.Informational, "Email address", "An email address identifies a person.", keepIfNeeded)
	ipv4  = info("ipv4", detectors.Informational, "IPv4 address", "An IP address can identify a person or map a private network.", keepIfNeeded)
	ipv6  = info("ipv6", detectors.Informational, "IPv6 address", ipv4.Why, keepIfNeeded)
	phone = info("phone", detectors.Informational, "Phone number", "A phone number identifies a person.", keepIfNeeded)
	iban  = info("iban", detectors.High, "Bank account number (IBAN)", "The number has its country's length and the right check digits.", erase)
	ssn   = info("ssn", detectors.High, "US Social Security number", "The number is one that could be issued, and enables identity theft.", erase)
	card  = info("credit_card", detectors.High, "Payment card number", "The number is in an issuer's range and has the right check digit.",
		erase+" If others could read it, have the card replaced.")
)

func info(matchType string, severity detectors.Severity, title, why, advice string) detectors.Info {
	return detectors.Info{Type: matchType, Category: detectors.PII, Severity: severity, Title: title, Why: why, Advice: advice}
}

// Types describes the kinds of personal data.
func Types() []detectors.Info { return []detectors.Info{email, ipv4, ipv6, phone, iban, ssn, card} }

type detector struct{}

// New makes the detector. Its matches are ordered by Start and never overlap.
func New() detectors.Detector { return detector{} }

type scan struct {
	text    string
	matches []detectors.Match
}

func (detector) Detect(text string) []detectors.Match {
	s := scan{text: text}
	s.readEmails()
	s.readIPv6()
	s.readNumbers()
	return overlap.Resolve(s.matches, func(m detectors.Match) int { return int(m.Severity) })
}

// report adds text[start:end], whose one spelling is value.
func (s *scan) report(kind *detectors.Info, start, end int, value string, proven bool, signal detectors.Signal) {
	verification := detectors.Heuristic
	if proven {
		verification = detectors.Structural
	}
	s.matches = append(s.matches, detectors.Match{
		Category: detectors.PII, Type: kind.Type, Severity: kind.Severity, Verification: verification,
		Start: start, End: end, Value: value, Signals: []detectors.Signal{signal},
	})
}

var formatSignal = detectors.Signal{Name: "format", Detail: "It has the form of this kind of data."}

// escapeWidth is the length of the JSON escape that starts at text[at], or 0.
func escapeWidth(text string, at int) int {
	if ascii.At(text, at) != '\\' {
		return 0
	}
	switch ascii.At(text, at+1) {
	case 'n', 'r', 't':
		return 2
	case 'u':
		return 6
	}
	return 0
}

// before is the byte before text[at]; an escape such as \n counts as a space.
func (s *scan) before(at int) byte {
	if escapeWidth(s.text, at-2) == 2 || escapeWidth(s.text, at-6) == 6 {
		return ' '
	}
	return ascii.At(s.text, at-1)
}

// wordsNear reports whether one of the words begins a word shortly before or after text[start:end].
func (s *scan) wordsNear(start, end int, words ...string) bool {
	return hasWord(s.text[max(0, start-48):start], words) || hasWord(s.text[end:min(len(s.text), end+16)], words)
}

func hasWord(text string, words []string) bool {
	lower := ascii.Lower(text)
	for _, word := range words {
		for from := 0; ; from++ {
			distance := strings.Index(lower[from:], word)
			if distance < 0 {
				break
			}
			from += distance
			previous := ascii.At(text, from-1)
			if !ascii.IsLetter(previous) || ascii.IsUpper(text[from]) && ascii.IsLower(previous) || ascii.At(text, from-2) == '\\' {
				return true
			}
		}
	}
	return false
}
