package shield

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// mostListed is how many examples a summary gives of each thing that it counts.
const mostListed = 10

func (e edit) kind() string {
	switch {
	case e.before.doc == nil:
		return "added"
	case e.after.doc == nil:
		return "removed"
	default:
		return "modified"
	}
}

// WriteText writes the counts, with a few examples of each.
func (a *Audit) WriteText(to io.Writer) error {
	var out strings.Builder
	counts, examples := map[string]int{}, map[string]string{}
	for _, e := range a.edits {
		if counts[e.kind()]++; counts[e.kind()] <= mostListed {
			examples[e.kind()] += "     " + a.example(e) + "\n"
		}
	}
	fmt.Fprintf(&out, "AUDIT: %d lines -> %d lines\n", a.LinesBefore, a.LinesAfter)
	for _, row := range [][2]string{{"➕", "added"}, {"➖", "removed"}, {"✏️", "modified"}} {
		fmt.Fprintf(&out, "  %s %s: %d\n%s", row[0], row[1], counts[row[1]], examples[row[1]])
	}
	a.writeFiles(&out, "new files", a.newFiles)
	a.writeFiles(&out, "files gone", a.goneFiles)
	a.writeSuspicions(&out)
	fmt.Fprintf(&out, "SUMMARY: %d added, %d removed, %d modified, %d suspicious\n", counts["added"], counts["removed"], counts["modified"], a.Suspicious(0))
	_, err := io.WriteString(to, out.String())
	return err
}

func (a *Audit) writeFiles(out io.Writer, heading string, files []*document) {
	if len(files) > 0 {
		fmt.Fprintf(out, "  📄 %s: %d\n", heading, len(files))
	}
	for _, doc := range files[:min(len(files), mostListed)] {
		fmt.Fprintf(out, "     %s\n", a.masker.shown(doc.String()))
	}
}

func (a *Audit) writeSuspicions(out io.Writer) {
	var flagged []int
	for i, s := range a.suspicions {
		if s != nil {
			flagged = append(flagged, i)
		}
	}
	if len(flagged) == 0 {
		return
	}
	slices.SortStableFunc(flagged, func(i, j int) int { return cmp.Compare(a.suspicions[j].Severity, a.suspicions[i].Severity) })
	fmt.Fprintf(out, "  ⚠️ suspicious additions: %d (run mnemowatch scan)\n", len(flagged))
	for _, i := range flagged[:min(len(flagged), mostListed)] {
		s, at := a.suspicions[i], a.edits[i].after
		flag := Finding{Path: a.masker.shown(at.doc.String()), Line: at.index + 1, Category: s.Category, Title: s.Title, Excerpt: around(a.masked(at), s.at)}
		fmt.Fprint(out, "   ", flag.flag())
	}
}

func (a *Audit) example(e edit) string {
	switch before, after := a.masked(e.before), a.masked(e.after); e.kind() {
	case "added":
		return "+ " + around(after, 0)
	case "removed":
		return "- " + around(before, 0)
	default:
		at := firstDifference(before, after)
		return "~ " + around(before, at) + "  ->  " + around(after, at)
	}
}

// WriteJSONL writes every changed line as one line of JSON.
func (a *Audit) WriteJSONL(out io.Writer) error {
	type change struct {
		Change     string     `json:"change"`
		Path       string     `json:"path"`
		Part       string     `json:"part,omitempty"`
		Line       int        `json:"line"`
		Before     string     `json:"before,omitempty"`
		After      string     `json:"after,omitempty"`
		Suspicious *Suspicion `json:"suspicious,omitempty"`
	}
	encoder := newEncoder(out)
	var doc *document
	var path, part string
	for i, e := range a.edits {
		place := cmp.Or(e.after, e.before)
		if place.doc != doc {
			doc, path, part = place.doc, a.masker.shown(place.doc.name), a.masker.shown(place.doc.part)
		}
		row := change{e.kind(), path, part, place.index + 1, printable(a.masked(e.before)), printable(a.masked(e.after)), a.suspicions[i]}
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

// masked is a line with no secret in it. A snapshot that another tool took may still hold some.
func (a *Audit) masked(l line) string {
	if l.doc == nil {
		return ""
	}
	text := detectors.Redact(l.text(), l.matches(a.engine.Scan), placeholder)
	if strings.Contains(text, lock+" ") {
		text = a.oldMask.ReplaceAllLiteralString(text, lock+"[REDACTED]")
	}
	return strings.ReplaceAll(text, "\t", " ")
}

func firstDifference(a, b string) (at int) {
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	return at
}

// around is a short, printable stretch of text that shows what is at an offset.
func around(text string, at int) string {
	const width, lead = 140, 40
	if at = min(at, len(text)); at < width-lead {
		return printable(shorten(strings.TrimSpace(text), width))
	}
	for at -= lead; at > 0 && !utf8.RuneStart(text[at]); {
		at--
	}
	return "…" + printable(shorten(text[at:], width))
}
