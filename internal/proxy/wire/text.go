package wire

import (
	"regexp"
	"strings"
	"sync"
)

// MaxTextBytes is the most that is captured of one question or reply.
const MaxTextBytes = 256 << 10

const reasoningTag = `(?:think|thinking|thought|reasoning)>`

var (
	taggedReasoning = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)<` + reasoningTag + `.*?(?:</` + reasoningTag + `|$)`)
	})
	reasoningEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)</` + reasoningTag) })
)

// withoutReasoning removes what some models put in tags among their visible text.
func withoutReasoning(text string) string {
	if !strings.Contains(text, "<") {
		return text
	}
	// An end with no start: the server's prompt template opened the tag.
	pieces := reasoningEnd().Split(taggedReasoning().ReplaceAllString(text, ""), -1)
	if len(pieces) == 0 {
		return ""
	}
	return pieces[len(pieces)-1]
}

// Clip cuts text to MaxTextBytes, and says whether that lost any.
func Clip(text string) (string, bool) {
	if len(text) <= MaxTextBytes {
		return text, false
	}
	return toLastBreak(text[:MaxTextBytes]), true
}

// toLastBreak drops the end of a text that was cut: half a secret would not be recognised.
func toLastBreak(text string) string {
	for _, gap := range []string{"\n\n", "\n"} {
		if at := strings.LastIndex(text, gap); at > len(text)/2 {
			return text[:at]
		}
	}
	return text[:max(0, strings.LastIndexAny(text, " \n"))]
}
