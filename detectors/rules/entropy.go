package rules

import (
	"iter"
)

// shortestToken is the least length that an entropy rule looks at.
const shortestToken = 20

func (c *compiled) setEntropy(bits float64) error {
	// Tokens are drawn from about 64 characters.
	const highest = 6
	if !(bits > 0 && bits <= highest) {
		return invalid("min_entropy", "give bits per character, above 0 and at most %d; 4.5 finds random keys and passes over words", highest)
	}
	c.MinEntropy = bits
	return nil
}

// tokens yields the bounds of long runs of the characters that keys are made of.
func tokens(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start := 0
		for at := 0; at <= len(text); at++ {
			if at < len(text) && inToken(text[at]) {
				continue
			}
			if at-start >= shortestToken && !yield(start, at) {
				return
			}
			start = at + 1
		}
	}
}

func inToken(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '+' || c == '/' || c == '_' || c == '-'
}
