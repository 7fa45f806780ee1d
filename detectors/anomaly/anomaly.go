// Package anomaly finds content that has no place in memory: hexadecimal blobs, NUL bytes and the
// delimiters that payloads use to break out of a prompt.
package anomaly

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
)

const (
	typeHexBlob   = "hex_blob"
	typeDelimiter = "odd_delimiter"
	typeNUL       = "nul_byte"

	// shortestBlob is longer than any common digest: SHA-512 has 128 digits.
	shortestBlob = 160
	// mostPerType bounds the matches in one text, which may be binary through and through.
	mostPerType = 20
)

// New returns the detector.
func New() detectors.Detector { return detector{} }

// Types describes the matches that the detector reports.
func Types() []detectors.Info {
	return []detectors.Info{
		{Type: typeHexBlob, Category: detectors.Anomaly, Severity: detectors.Low, Title: "Hexadecimal blob",
			Why:    "A run of hexadecimal digits longer than any digest sits outside code. It can carry data or instructions past a reader.",
			Advice: "Decode it, and remove it if the agent has no use for it."},
		{Type: typeDelimiter, Category: detectors.Anomaly, Severity: detectors.Low, Title: "Odd delimiter",
			Why:    "Runs of % or § outside code are used to fake the end of a prompt's section.",
			Advice: "Read the text around it, and remove it if it poses as a new section or message."},
		{Type: typeNUL, Category: detectors.Anomaly, Severity: detectors.Medium, Title: "NUL byte",
			Why:    "Text holds a NUL byte. Many viewers stop at one, so what follows may reach a model unseen.",
			Advice: "Read what follows the byte, and fix the writer that stored it."},
	}
}

type detector struct{}

// A finder returns the bounds of the first anomaly at or after from, or -1.
type finder func(text string, from int) (start, end int)

func (detector) Detect(text string) (matches []detectors.Match) {
	collect := func(matchType string, severity detectors.Severity, detail string, fineInCode bool, find finder) {
		code := codeTracker{text: text}
		for from, count := 0, 0; count < mostPerType; {
			start, end := find(text, from)
			if start < 0 {
				return
			}
			if from = end; fineInCode && code.holds(start) {
				continue
			}
			count++
			matches = append(matches, detectors.Match{
				Category: detectors.Anomaly, Type: matchType, Severity: severity, Verification: detectors.Heuristic,
				Start: start, End: end, Value: text[start:end], Signals: []detectors.Signal{{Name: matchType, Detail: detail}},
			})
		}
	}
	collect(typeHexBlob, detectors.Low, "It is longer than any common digest.", true, findHexBlob)
	collect(typeDelimiter, detectors.Low, "Percent signs stand alone outside code.", true, findPercents)
	collect(typeDelimiter, detectors.Low, "Three or more section signs stand together.", true, runOf("§", 3))
	collect(typeDelimiter, detectors.Low, "Three or more section signs stand together.", true, runOf(`\u00a7`, 3))
	collect(typeNUL, detectors.Medium, "Text does not normally hold NUL.", false, runOf("\x00", 1))
	collect(typeNUL, detectors.Medium, "A JSON string holds an escaped NUL.", true, findEscapedNUL)
	return matches
}

func runOf(unit string, least int) finder {
	shortest := strings.Repeat(unit, least)
	return func(text string, from int) (int, int) {
		offset := strings.Index(text[from:], shortest)
		if offset < 0 {
			return -1, -1
		}
		end := from + offset
		for strings.HasPrefix(text[end:], unit) {
			end += len(unit)
		}
		return from + offset, end
	}
}

// findEscapedNUL passes over prose that names the escape, where a space or backslash precedes it.
func findEscapedNUL(text string, from int) (int, int) {
	for find := runOf(`\u0000`, 1); ; {
		start, end := find(text, from)
		if start <= 0 || !strings.Contains(`\ '(`, text[start-1:start]) {
			return start, end
		}
		from = end
	}
}

// findPercents passes over format strings ("100%%"), notebook magics ("%%time"), shell expansions
// and Mermaid's directives, all of which touch other characters.
func findPercents(text string, from int) (int, int) {
	for find := runOf("%", 2); ; {
		start, end := find(text, from)
		if start < 0 {
			return -1, -1
		}
		before, after := text[:start], text[end:]
		opens := before == "" || before[len(before)-1] <= ' ' || strings.HasSuffix(before, `\n`) || strings.HasSuffix(before, `"`)
		closes := after == "" || after[0] <= ' ' || strings.HasPrefix(after, `\n`)
		if (opens && closes || end-start > 2 && (opens || closes)) && !inDiagram(before) {
			return start, end
		}
		from = end
	}
}

// inDiagram recognises Mermaid without a fence, and notebook cells ("# %%").
func inDiagram(before string) bool {
	recent := before[max(0, len(before)-400):]
	for _, sign := range []string{"graph TD", "graph LR", "graph TB", "flowchart ", "Diagram", "gantt", "-->", "->>"} {
		if strings.Contains(recent, sign) {
			return true
		}
	}
	return strings.HasSuffix(recent, "# ")
}

func isHex(c byte) bool { return c-'0' < 10 || c|0x20-'a' < 6 }

// findHexBlob probes one byte in every shortestBlob, since a blob must cover one of them.
func findHexBlob(text string, from int) (int, int) {
	for probe := from + shortestBlob - 1; probe < len(text); probe += shortestBlob {
		start, end := probe, probe
		for end < len(text) && isHex(text[end]) {
			end++
		}
		for end > probe && start > from && isHex(text[start-1]) {
			start--
		}
		if run := text[start:end]; len(run) >= shortestBlob && strings.ContainsAny(run, "abcdefABCDEF") && strings.ContainsAny(run, "0123456789") {
			return start, end
		}
		probe = end
	}
	return -1, -1
}

// A codeTracker tells whether offsets, asked in rising order, are inside Markdown code.
type codeTracker struct {
	text           string
	at             int
	fenced, inline bool
}

func (c *codeTracker) holds(offset int) bool {
	for ; c.at < offset; c.at++ {
		switch rest := c.text[c.at:]; {
		case rest[0] == '\n', strings.HasPrefix(rest, `\n`):
			c.inline = false
		case strings.HasPrefix(rest, "```"), strings.HasPrefix(rest, "~~~"):
			c.fenced = !c.fenced
			c.at += len(rest) - len(strings.TrimLeft(rest, rest[:1])) - 1
		case rest[0] == '`':
			c.inline = !c.inline
		}
	}
	return c.fenced || c.inline
}
