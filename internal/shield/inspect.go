package shield

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// An inspector turns a stretch of text into findings. It is safe for concurrent use.
type inspector struct {
	only   []detectors.Category
	engine *engine.Engine
	masker masker
}

func newInspector(only []detectors.Category) *inspector {
	return &inspector{only: only, engine: engine.New(only...), masker: newMasker()}
}

func (in *inspector) wants(category detectors.Category) bool {
	return len(in.only) == 0 || slices.Contains(in.only, category)
}

func private(m detectors.Match) bool {
	return m.Category == detectors.Secret || m.Category == detectors.PII
}

func byStart(a, b detectors.Match) int { return cmp.Compare(a.Start, b.Start) }

func merged(a, b []detectors.Match) []detectors.Match {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, byStart)
	return all
}

// hidden returns the secrets and personal data in body, given the engine's matches. Those of a
// category that was not asked for are looked for only if all are needed: the engine's own matches
// carry their neighbours.
func (in *inspector) hidden(body string, matches []detectors.Match, all bool) []detectors.Match {
	if all && (!in.wants(detectors.Secret) || !in.wants(detectors.PII)) {
		return in.masker.Scan(body)
	}
	return slices.DeleteFunc(slices.Clone(matches), func(m detectors.Match) bool { return !private(m) })
}

// findings describes the matches that text owns. Both lists are ordered by Start.
func (in *inspector) findings(text connect.Text, matches, hidden []detectors.Match) []Finding {
	if len(matches) == 0 {
		return nil
	}
	type problem struct{ matchType, value string }
	var found []Finding
	path, part := in.masker.shown(text.Path), in.masker.shown(text.Part)
	at, onLine := startOf(text), map[problem]bool{}
	for _, m := range matches {
		if !text.Owns(m.Start) {
			continue
		}
		line := at.line
		if at = at.advance(text.Body, m.Start); at.line != line {
			clear(onLine)
		}
		// Transcripts repeat a tool's output within one line.
		if key := (problem{m.Type, m.Value}); onLine[key] {
			continue
		} else if m.Value != "" {
			onLine[key] = true
		}
		for len(hidden) > 0 && hidden[0].End < m.Start-detectors.ExcerptReach {
			hidden = hidden[1:]
		}
		end := at.advance(text.Body, max(m.Start, m.Start+len(strings.TrimRight(text.Body[m.Start:m.End], "\r\n"))))
		matchType, rule, _ := strings.Cut(m.Type, ruleSeparator)
		found = append(found, Finding{
			Path: path, Part: part, Deleted: text.Deleted,
			Line: at.line, EndLine: end.line, Column: at.column, EndColumn: end.column,
			Category: m.Category, Type: matchType, Rule: printable(rule), Severity: m.Severity, Verification: m.Verification,
			Title: cmp.Or(printable(rule), title(matchType)), Excerpt: excerpt(text.Body, hidden, m), Reasons: reasons(m),
		})
		if last := &found[len(found)-1]; at.column == 0 {
			last.EndColumn = 0
		}
	}
	return found
}

// excerpt shows m among the words of its own lines.
func excerpt(body string, hidden []detectors.Match, m detectors.Match) string {
	from, to := max(0, m.Start-detectors.ExcerptReach), min(len(body), m.End+detectors.ExcerptReach)
	from += strings.LastIndexByte(body[from:m.Start], '\n') + 1
	last := max(m.Start, m.End-1)
	if i := strings.IndexByte(body[last:to], '\n'); i >= 0 {
		to = last + i
	}
	shift := func(m detectors.Match) detectors.Match {
		m.Start, m.End = max(m.Start, from)-from, min(m.End, to)-from
		return m
	}
	var near []detectors.Match
	for _, h := range hidden {
		if h.Start >= to {
			break
		}
		if h.End > from {
			near = append(near, shift(h))
		}
	}
	return printable(detectors.Excerpt(body[from:to], near, shift(m)) + decoded(body[m.Start:m.End], m))
}

// decoded spells out what a match says if its written form, hidden or encoded, does not.
func decoded(written string, m detectors.Match) string {
	if m.Category != detectors.Injection || len(m.Signals) == 0 {
		return ""
	}
	words := m.Signals[0].Words
	start, _, _ := strings.Cut(words[:min(len(words), 12)], "[")
	if strings.Contains(written, start) {
		return ""
	}
	return " (decoded: " + shorten(words, 200) + ")"
}

func reasons(m detectors.Match) []string {
	var all []string
	for _, signal := range m.Signals {
		reason := cmp.Or(signal.Detail, signal.Name)
		if signal.Words != "" {
			reason += " “" + shorten(signal.Words, 200) + "”"
		}
		all = append(all, printable(reason))
	}
	return all
}

// A position is a place in a text. Its column is 0 on a line that began before the text did.
type position struct{ offset, line, column int }

func startOf(text connect.Text) position {
	at := position{offset: text.From, line: text.Line}
	if text.From == 0 || text.Body[text.From-1] == '\n' {
		at.column = 1
	}
	return at
}

// advance moves forward to offset, so that placing every match of a text reads it once.
func (p position) advance(body string, offset int) position {
	passed := body[p.offset:offset]
	if breaks := strings.Count(passed, "\n"); breaks > 0 {
		p.line, p.column = p.line+breaks, 1
		passed = passed[strings.LastIndexByte(passed, '\n')+1:]
	}
	if p.column > 0 {
		p.column += utf8.RuneCountInString(passed)
	}
	p.offset = offset
	return p
}
