package shield

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/burst"
	"github.com/mnemowatch/mnemowatch/detectors/contradiction"
	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// A spot is where a statement stands.
type spot struct {
	file *origin
	line int
}

type origin struct{ path, part string }

// A statement is one claim, or one entry that may be a copy of others.
type statement struct {
	scope, document string
	spot            spot
	claim           *contradiction.Claim
	sketch          *burst.Sketch
	// words is how a sketched entry starts.
	words string
}

type entryRef struct {
	spot
	words string
}

// facts finds the problems that no one text shows: contradictions, and bursts of copies. Its
// statements are gathered on any goroutine, and added on one.
type facts struct {
	*inspector
	projects projects

	claims contradiction.Collector[spot]
	copies burst.Collector[entryRef]
}

func (f *facts) wanted() bool { return f.wants(detectors.Contradiction) || f.wants(detectors.Anomaly) }

// isNote tells what holds statements from code, logs and data, where values differ by nature.
func isNote(text connect.Text) bool {
	name := text.Path
	if text.Part != "" {
		name = text.Part
	}
	extension := strings.ToLower(filepath.Ext(strings.TrimPrefix(filepath.Base(name), ".")))
	return !text.Deleted && !isTable(text) &&
		slices.Contains([]string{"", ".md", ".mdc", ".mdx", ".markdown", ".txt", ".text", ".org", ".json", ".yaml", ".yml", ".toml", ".ini", ".conf", ".properties"}, extension)
}

// inNote reads a stretch of a note: its statements, and the bursts among its own lines.
func (f *facts) inNote(file connect.File, text connect.Text, body sealed) (statements []statement, bursts []detectors.Match) {
	base := statement{scope: f.projects.of(file), document: text.Path + text.Part, spot: spot{&origin{text.Path, text.Part}, text.Line}}
	if f.wants(detectors.Contradiction) {
		at := startOf(text)
		for _, claim := range contradiction.Extract(body.text) {
			if start, _ := body.original(claim.Start, claim.End); text.Owns(start) {
				at = at.advance(text.Body, max(start, at.offset))
				s := base
				s.spot.line, s.claim = at.line, &claim
				statements = append(statements, s)
			}
		}
	}
	if !f.wants(detectors.Anomaly) {
		return statements, nil
	}
	for _, m := range burst.InText(body.text) {
		m.Start, m.End = body.original(m.Start, m.End)
		bursts = append(bursts, m)
	}
	// Some agents keep each memory in a file of its own.
	if whole := strings.TrimSpace(body.text); text.From == 0 && len(whole) < 1024 && !strings.Contains(whole, "\n") {
		statements = appendSketch(statements, base, whole)
	}
	return statements, bursts
}

func appendSketch(statements []statement, s statement, text string) []statement {
	sketch, ok := burst.Of(text)
	if !ok {
		return statements
	}
	s.sketch, s.words = &sketch, strings.Clone(shorten(text, 160))
	return append(statements, s)
}

func (f *facts) add(statements []statement) {
	for _, s := range statements {
		if s.claim != nil {
			f.claims.Add(s.scope, s.document, *s.claim, s.spot)
		} else {
			f.copies.Add(s.scope, *s.sketch, entryRef{s.spot, s.words})
		}
	}
}

// findings lists what the statements show, each problem at its first place.
func (f *facts) findings() (found []Finding) {
	for _, conflict := range f.claims.Contradictions() {
		var spots []spot
		for _, side := range conflict.Sides {
			spots = append(spots, side.Ref)
		}
		words := conflict.Signals[0].Detail
		if key := conflict.Sides[0].Key; namesCredential(key) {
			words = "same key '" + strings.ToLower(key) + "' stored with different values"
		}
		conflict.Signals = nil
		found = append(found, f.finding(conflict.Match, words, spots))
	}
	for _, flood := range f.copies.Bursts() {
		var spots []spot
		for _, ref := range flood.Refs[:min(len(flood.Refs), 4)] {
			spots = append(spots, ref.spot)
		}
		found = append(found, f.finding(flood.Match, flood.Refs[0].words, spots))
	}
	return found
}

// namesCredential is true of a key whose values stay hidden even if they are too weak to be detected.
func namesCredential(key string) bool {
	key = strings.ToLower(key)
	return strings.HasSuffix(key, "key") || strings.HasSuffix(key, "pin") || strings.HasSuffix(key, "pass") || strings.HasSuffix(key, "token") ||
		slices.ContainsFunc([]string{"passw", "passphrase", "passcode", "pwd", "secret"}, func(word string) bool { return strings.Contains(key, word) })
}

func (f *facts) finding(m detectors.Match, words string, spots []spot) Finding {
	at := func(s spot) Finding {
		return Finding{Path: f.masker.shown(s.file.path), Part: f.masker.shown(s.file.part), Line: max(1, s.line), EndLine: max(1, s.line)}
	}
	finding := at(spots[0])
	finding.Category, finding.Type, finding.Severity, finding.Verification = m.Category, m.Type, m.Severity, m.Verification
	finding.Title, finding.Reasons = title(m.Type), reasons(m)
	finding.Excerpt = printable(strings.Join(strings.Fields(detectors.Redact(words, f.masker.Scan(words), detectors.MaskPrivate)), " "))
	for _, other := range spots[1:] {
		if place := at(other).place(); place != finding.place() && !slices.Contains(finding.Also, place) {
			finding.Also = append(finding.Also, place)
		}
	}
	return finding
}
