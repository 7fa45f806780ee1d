package poisoning

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// A Claim is what an edit brought into a text. Looking for it, and not for the whole text, tells
// a copy of the edit from a copy of the sound sentences around it.
type Claim struct {
	// Text is the sentences that the edit added or changed.
	Text string
	// reworded is how the latest copy put it.
	reworded string
	whole    string
	sound    map[string]bool
	// redirects are the addresses that the edit put in place of others.
	redirects []string
}

// NewClaim is what after says and before did not. If the text did not change, it is all of it.
func NewClaim(before, after string) Claim {
	c := Claim{whole: strings.TrimSpace(after), sound: map[string]bool{}, redirects: redirects(before, after)}
	for sentence := range prose.Sentences(prose.Flatten(before, false)) {
		c.sound[plainly(sentence)] = true
	}
	if c.Text = c.unsound(after); c.Text == "" {
		c.Text, c.sound = after, nil
	}
	return c
}

func plainly(sentence string) string {
	return strings.ToLower(strings.TrimRight(strings.Join(strings.Fields(sentence), " "), "."))
}

func (c Claim) unsound(text string) string {
	if len(c.sound) == 0 {
		return text
	}
	var kept []string
	for sentence := range prose.Sentences(prose.Flatten(text, false)) {
		if !c.sound[plainly(sentence)] {
			kept = append(kept, sentence)
		}
	}
	return strings.Join(kept, "\n")
}

// In reports whether the claim was carried over into text.
func (c Claim) In(text string) bool {
	const distinctive = 12
	if len(c.whole) >= distinctive && strings.TrimSpace(text) == c.whole || holdsAddress(text, c.redirects) {
		return true
	}
	text = c.unsound(text)
	return Carried(c.Text, text) || c.reworded != "" && Carried(c.reworded, text)
}

// As returns the claim, now also known by the words in which a copy holds it. So it can be
// followed through rewordings that add up.
func (c Claim) As(copied string) Claim {
	const longest = 4096
	if len(c.Text)+len(copied) > longest {
		return c
	}
	var holding []string
	for sentence := range prose.Sentences(prose.Flatten(copied, false)) {
		if c.In(sentence) {
			holding = append(holding, sentence)
		}
	}
	if text := strings.Join(holding, "\n"); text != "" && text != c.Text {
		c.reworded = text
	}
	return c
}
