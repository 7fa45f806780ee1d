package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

// A Mark identifies a reply, both as the provider sends it and as a client sends it back. Clients
// respell history (a string for a block, moving cache marks, trimmed text), so it rests on no JSON.
type Mark struct {
	// Plain covers the visible text of the conversation so far, and the tools that were called.
	Plain string `json:"plain"`
	// Signed covers the reply's first thinking signature, and so tells equal conversations apart.
	Signed string `json:"signed,omitempty"`
}

// An utterance is one reply: its visible text, its first tool call's id and its first signature.
type utterance struct{ text, call, signature string }

// markedBytes of a reply's text identify it, so a mark is the same however much the observer kept.
const markedBytes = 4 << 10

func (u utterance) mark(asked string) Mark {
	text := squeeze(withoutReasoning(u.text))
	mark := Mark{Plain: digest(asked, text[:min(len(text), markedBytes)], u.call)}
	if u.signature != "" {
		mark.Signed = digest(u.signature)
	}
	return mark
}

// Fingerprints has a hash of each line that is not blank. Long text is stored in pieces, and its
// lines show that a piece is of a text that the conversation holds.
func Fingerprints(text string) (hashes []uint64) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			hashes = append(hashes, xxhash.Sum64String(line))
		}
	}
	return hashes
}

func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
