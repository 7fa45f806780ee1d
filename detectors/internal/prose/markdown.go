package prose

import (
	"iter"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// A Line is one line of a note.
type Line struct {
	// Text has no indent, list marker or trailing space. It starts at byte Start of the note.
	Text          string
	Start, Indent int
	Bullet        bool
}

// Lines yields a note's lines, empty ones included, but not its front matter or code blocks.
func Lines(text string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		fence := ""
		at := bodyStart(text)
		for raw := range strings.Lines(text[at:]) {
			line := readLine(raw, at)
			at += len(raw)
			switch {
			case fence != "":
				if strings.HasPrefix(line.Text, fence) && strings.Trim(line.Text, fence[:1]) == "" {
					fence = ""
				}
			case strings.HasPrefix(line.Text, "```") || strings.HasPrefix(line.Text, "~~~"):
				if rest := strings.TrimLeft(line.Text, line.Text[:1]); !strings.Contains(rest, "```") {
					fence = line.Text[:len(line.Text)-len(rest)]
				}
			case line.Indent >= 4 && !line.Bullet && line.Text != "":
			case !yield(line):
				return
			}
		}
	}
}

func readLine(raw string, start int) (line Line) {
	for _, c := range []byte(raw) {
		if c == '\t' {
			line.Indent += 3
		} else if c != ' ' {
			break
		}
		line.Indent++
	}
	end := len(raw)
	for end > 0 && raw[end-1] <= ' ' {
		end--
	}
	line.Text, line.Bullet = CutMarker(strings.TrimSpace(raw[:end]))
	if line.Start = start + end - len(line.Text); end > 0 && raw[end-1] >= 0x80 {
		line.Start = start + strings.LastIndex(raw, line.Text)
	}
	return line
}

// bodyStart skips a byte-order mark and front matter.
func bodyStart(text string) int {
	body := strings.TrimPrefix(text, "\ufeff")
	start := len(text) - len(body)
	for _, fence := range [...]string{"---", "+++"} {
		if strings.HasPrefix(body, fence+"\n") || strings.HasPrefix(body, fence+"\r\n") {
			if end := strings.Index(body, "\n"+fence); end >= 0 {
				return start + end + 1 + len(fence)
			}
		}
	}
	return start
}

// LogOrTurn reports whether a line starts as a log's or a transcript's do: with a time, a level or
// a speaker.
func LogOrTurn(line string) bool {
	line = strings.TrimLeft(line[:min(len(line), 24)], "[(*")
	if len(line) < 6 {
		return false
	}
	if ascii.IsDigit(line[0]) {
		separator := len(line) - len(strings.TrimLeft(line, "0123456789"))
		return separator >= 10 || separator+1 < len(line) && strings.IndexByte("-/:.", line[separator]) >= 0 && ascii.IsDigit(line[separator+1])
	}
	end := 0
	for end < len(line) && ascii.IsLetter(line[end]) {
		end++
	}
	if end == 3 && line[3] == ' ' && (ascii.IsDigit(line[4]) || ascii.IsDigit(line[5])) {
		return monthNamed(line[:3]) != 0
	}
	if end == len(line) || line[end] == ' ' && line[:end] != strings.ToUpper(line[:end]) {
		return false
	}
	switch strings.ToLower(line[:end]) {
	case "info", "debug", "trace", "warn", "warning", "error", "fatal", "level", "time", "ts", "user", "assistant", "human", "ai", "tool":
		return strings.IndexByte(" :]=*[", line[end]) >= 0
	}
	return false
}
