package prose

import (
	"iter"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// Sentences yields the lines of text, cut further at full stops, without list markers.
func Sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			for line, _ = CutMarker(strings.TrimSpace(line)); line != ""; {
				end := SentenceEnd(line)
				if !yield(line[:end]) {
					return
				}
				line = strings.TrimLeft(line[end:], " ")
			}
		}
	}
}

// SentenceEnd is the length of the first sentence in line.
func SentenceEnd(line string) int {
	for at := 0; ; {
		stop := strings.Index(line[at:], ". ")
		if stop < 0 {
			return len(line)
		}
		at += stop + 1
		if next := line[min(at+1, len(line)-1)]; (next < 'a' || next > 'z') && !abbreviated(line[:at-1]) {
			return at
		}
	}
}

func abbreviated(before string) bool {
	before = before[max(0, len(before)-6):]
	word := before[strings.LastIndexByte(before, ' ')+1:]
	switch word {
	case "Mr", "Mrs", "Ms", "Dr", "St", "No", "no", "vs", "e.g", "i.e":
		return true
	}
	return len(word) == 3 && word != "May" && monthNamed(word) != 0
}

// CutMarker removes a bullet or a list's number from the start of a trimmed line.
func CutMarker(line string) (rest string, found bool) {
	at := 0
	for at < len(line) && at < 3 && ascii.IsDigit(line[at]) {
		at++
	}
	switch {
	case at+1 >= len(line):
		return line, false
	case line[at+1] == ' ' && (at == 0 && (line[0] == '-' || line[0] == '*' || line[0] == '+') || at > 0 && (line[at] == '.' || line[at] == ')')):
		return strings.TrimLeft(line[at+2:], " "), true
	}
	return strings.CutPrefix(line, "• ")
}
