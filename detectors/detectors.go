// Package detectors holds what every detector shares: the match they report and the one way to
// redact it. The detectors live in its subpackages, and package engine runs them together.
// Nothing below this package does I/O.
package detectors

// A Detector finds problems in one text. It is safe for concurrent use.
type Detector interface {
	// Detect reports matches in any order. Offsets are bytes of text.
	Detect(text string) []Match
}

// A Match is one problem in a text.
type Match struct {
	Category     Category
	Type         string
	Severity     Severity
	Verification Verification

	// Start and End bound what matched, as written: for an encoded secret, its encoded form.
	// For a secret they cover only the credential, never its label.
	Start, End int

	// Value is what matched, decoded: the credential, or an injection's whole passage. It tells
	// one problem from another wherever it sits. It may be a raw secret: never show or store it.
	Value string

	// Signals say why the match fired.
	Signals []Signal

	// Nearby is the secrets and personal data that the match's excerpt could show, but whose
	// categories were not asked for. The engine sets it for Excerpt. Its offsets count from Start,
	// so they hold when the match is moved.
	Nearby []Match
}

// A Signal is one reason for a match.
type Signal struct {
	// Name is a stable identifier, such as "checksum" or "override".
	Name string `json:"name"`
	// Detail is a sentence for people. It never holds a secret.
	Detail string `json:"detail,omitempty"`
	// Words is the text that fired the signal, decoded if it was hidden, with secrets masked.
	Words string `json:"words,omitempty"`
}

// Sensitive reports whether the matched text itself must not be stored or shown.
func (m Match) Sensitive() bool {
	if m.Category == PII {
		return m.Severity >= High || m.Severity > Informational && m.Verification.Confirmed()
	}
	return m.Category == Secret
}

// Info describes a type of match to the person who has to deal with it.
type Info struct {
	Type     string
	Category Category
	// Severity is the usual one; a match may carry another.
	Severity Severity
	// Title is a short noun phrase: "AWS access key id".
	Title string
	// Why says what is looked for and why it matters.
	Why string
	// Advice says what to do; for a secret, how to rotate it.
	Advice string
}
