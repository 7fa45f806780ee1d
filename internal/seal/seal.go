// Package seal swaps the secrets in a JSON value for placeholders, and back. The value stays valid
// JSON, and revealing every piece gives the bytes that were written.
package seal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/policy"
)

// A Secret is a match that must be sealed.
type Secret struct {
	policy.Problem
	// Value is what matched, decoded.
	Value string `json:"value"`
	// Start and End are bytes of the value's Text.
	Start int `json:"-"`
	End   int `json:"-"`
}

// A Piece is what one placeholder stands for. Its JSON is stored, encrypted.
type Piece struct {
	Secret
	Placeholder string `json:"placeholder"`
	// Raw is the JSON as written: part of a string, or if Bare a whole number or value.
	Raw  string `json:"raw"`
	Bare bool   `json:"bare,omitempty"`
	// Carried marks a piece that was written as its placeholder. It stays sealed wherever the
	// writer put it, so that moving a password away from its label does not reveal it.
	Carried bool `json:"carried,omitempty"`
}

// A Sealer seals with one instance's keys.
type Sealer struct {
	ids *keys.MAC
	box *keys.Box
}

// New makes a sealer.
func New(ring *keys.Ring) *Sealer { return &Sealer{ring.MAC("placeholder"), ring.Box("originals")} }

const idLength = 10

// Mask is the placeholder for some text. The same text in another scope gets another id, so that
// nobody can test a guess by writing it.
func (s *Sealer) Mask(scope, matchType, raw string) string {
	return detectors.Mask(matchType, s.ids.ID(scope, matchType, raw)[:idLength])
}

func (s *Sealer) piece(scope string, secret Secret, raw []byte, bare bool) Piece {
	placeholder := s.Mask(scope+strconv.FormatBool(bare), secret.Type, string(raw))
	return Piece{Secret: secret, Placeholder: placeholder, Raw: string(raw), Bare: bare}
}

// Seal replaces secrets in a valid JSON value. One that crosses strings becomes a piece in each.
// An empty span stands for the whole value.
func (s *Sealer) Seal(scope string, value []byte, secrets []Secret) (sealed []byte, pieces []Piece) {
	if len(secrets) == 0 {
		return value, nil
	}
	if whole := slices.IndexFunc(secrets, func(s Secret) bool { return s.End == 0 }); whole >= 0 {
		piece := s.piece(scope, secrets[whole], value, true)
		return Quote(piece.Placeholder), []Piece{piece}
	}
	secrets = slices.Clone(secrets)
	slices.SortStableFunc(secrets, func(a, b Secret) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })

	var run unit
	copied, known := 0, map[string]bool{}
	endRun := func() {
		if run.end == 0 {
			return
		}
		piece := s.piece(scope, secrets[0], value[run.start:run.end], run.bare)
		sealed = append(sealed, value[copied:run.start]...)
		if run.bare {
			sealed = append(sealed, Quote(piece.Placeholder)...)
		} else {
			sealed = append(sealed, piece.Placeholder...)
		}
		if !known[piece.Placeholder] {
			known[piece.Placeholder], pieces = true, append(pieces, piece)
		}
		copied, run = run.end, unit{}
	}
	for next := range units(value) {
		for len(secrets) > 0 && secrets[0].End <= next.from {
			endRun()
			secrets = secrets[1:]
		}
		switch {
		case len(secrets) == 0:
			return append(sealed, value[copied:]...), pieces
		case next.to <= secrets[0].Start:
		case run.end == next.start && run.end > 0:
			run.end = next.end
		default:
			endRun()
			run = next
		}
	}
	endRun()
	return append(sealed, value[copied:]...), pieces
}

var placeholders = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[REDACTED:[^\]\["\\\s]{1,100}:[0-9a-f]{` + strconv.Itoa(idLength) + `}\]`)
})

// Placeholders returns the bounds of each placeholder in a value or a text.
func Placeholders(value []byte) [][]int {
	if !bytes.Contains(value, []byte("[REDACTED:")) {
		return nil
	}
	return placeholders().FindAllIndex(value, -1)
}

// NoLimit is the limit for revealing a value that was within one when it was stored.
const NoLimit = math.MaxInt

// Reveal puts back the given pieces. It fails if the result would pass limit bytes, which a
// placeholder repeated many times could cause.
func Reveal(value []byte, pieces []Piece, limit int) (revealed []byte, ok bool) {
	if len(pieces) == 0 {
		return value, true
	}
	byPlaceholder := make(map[string]*Piece, len(pieces))
	for i := range pieces {
		byPlaceholder[pieces[i].Placeholder] = &pieces[i]
	}
	return reveal(value, byPlaceholder, limit)
}

func reveal(value []byte, pieces map[string]*Piece, limit int) (revealed []byte, ok bool) {
	copied := 0
	for _, bounds := range Placeholders(value) {
		start, end := bounds[0], bounds[1]
		piece := pieces[string(value[start:end])]
		if piece == nil {
			continue
		}
		// What a rule masked may hold placeholders of its own.
		raw, ok := reveal([]byte(piece.Raw), pieces, limit)
		if piece.Bare && standsAlone(value, start, end) {
			start, end = start-1, end+1
		} else if piece.Bare {
			quoted := Quote(Text(raw))
			raw = quoted[1 : len(quoted)-1]
		}
		revealed, copied = append(append(revealed, value[copied:start]...), raw...), end
		if !ok || len(revealed) > limit {
			return nil, false
		}
	}
	return append(revealed, value[copied:]...), len(revealed)+len(value)-copied <= limit
}

// standsAlone reports whether value[start:end] is all of a string that is not an object's key.
func standsAlone(value []byte, start, end int) bool {
	if start == 0 || end == len(value) || value[start-1] != '"' || value[end] != '"' || start > 1 && value[start-2] == '\\' {
		return false
	}
	return !bytes.HasPrefix(bytes.TrimLeft(value[end+1:], " \t\r\n"), []byte(":"))
}

// Used returns those of the pieces that a value names, directly or through another piece.
func Used(value []byte, pieces []Piece) (used []Piece) {
	unused := make(map[string]Piece, len(pieces))
	for _, piece := range pieces {
		unused[piece.Placeholder] = piece
	}
	for pending := [][]byte{value}; len(pending) > 0; pending = pending[1:] {
		for _, bounds := range Placeholders(pending[0]) {
			if piece, ok := unused[string(pending[0][bounds[0]:bounds[1]])]; ok {
				delete(unused, piece.Placeholder)
				used, pending = append(used, piece), append(pending, []byte(piece.Raw))
			}
		}
	}
	return used
}

// Encrypt stores pieces so that only the same owner opens them. It is nil for none.
func (s *Sealer) Encrypt(pieces []Piece, owner string) []byte {
	if len(pieces) == 0 {
		return nil
	}
	plain, err := json.Marshal(pieces)
	if err != nil {
		panic(err)
	}
	return s.box.Seal(plain, owner)
}

// Decrypt undoes Encrypt.
func (s *Sealer) Decrypt(sealed []byte, owner string) (pieces []Piece, err error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	plain, err := s.box.Open(sealed, owner)
	if err == nil {
		err = json.Unmarshal(plain, &pieces)
	}
	return pieces, err
}
