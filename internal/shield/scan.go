package shield

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/contradiction"
	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// Watch hears how a run over files is going. Either function may be nil.
type Watch struct {
	Progress Progress
	// Skipped gets a printable message about each thing that was not read as usual.
	Skipped func(message string)
}

// Coverage says how much of the input was read.
type Coverage struct {
	Files, Lines int
	// Skipped counts what was not read as usual, and Failed those among them that may hide text.
	Skipped, Failed int
	// Notes describe the first few of each.
	Notes []Note
}

// A Note describes something that was not read as usual.
type Note struct {
	Message string
	Failed  bool
}

func (c *Coverage) note(skip connect.Skip, message string, watch Watch) {
	const mostNotes = 100
	c.Skipped++
	if skip.Failed() {
		c.Failed++
	}
	if c.Skipped <= mostNotes || skip.Failed() && c.Failed <= mostNotes {
		c.Notes = append(c.Notes, Note{message, skip.Failed()})
	}
	if watch.Skipped != nil {
		watch.Skipped(message)
	}
}

// A Summary is the outcome of a scan.
type Summary struct {
	Started time.Time
	Coverage
	// BySeverity counts the findings.
	BySeverity [detectors.Critical + 1]int
	// FlaggedLines counts the lines on which a finding starts.
	FlaggedLines int
}

// CleanLines counts the lines with no finding.
func (s Summary) CleanLines() int { return max(0, s.Lines-s.FlaggedLines) }

// AtLeast counts the findings of a severity or worse.
func (s Summary) AtLeast(severity detectors.Severity) (count int) {
	for _, n := range s.BySeverity[severity:] {
		count += n
	}
	return count
}

// A Scan looks for problems in files. It changes nothing.
type Scan struct {
	Paths []string
	// Only limits the scan to some categories.
	Only []detectors.Category
	// Rules may be nil.
	Rules *Rules
	Watch

	// ownFiles are the real paths of the scan's report, which is left out.
	ownFiles []string
}

// Run passes each finding to found: in the order of the files, then those that span files.
func (s Scan) Run(ctx context.Context, found func(Finding) error) (Summary, error) {
	job := &scanJob{Scan: s, inspector: newInspector(s.Only), found: found, summary: Summary{Started: time.Now().UTC()}}
	job.facts.inspector = job.inspector
	if err := run(ctx, s.Paths, job, s.Progress); err != nil {
		return job.summary, err
	}
	if dropped := job.facts.claims.Dropped; dropped > 0 {
		job.summary.note(connect.Skip{Kind: connect.Special}, fmt.Sprintf(
			"%s statements were not checked for contradictions, because a scan compares %s keys: scan fewer folders at once", number(dropped), number(contradiction.MostKeys)), s.Watch)
	}
	err := job.report(job.facts.findings())
	return job.summary, err
}

type scanJob struct {
	Scan
	*inspector
	facts    facts
	found    func(Finding) error
	summary  Summary
	previous Finding
}

func (j *scanJob) exclude(realPath string, _ bool) bool { return slices.Contains(j.ownFiles, realPath) }

func (j *scanJob) begin(connect.File) step {
	return func() error {
		j.summary.Files++
		return nil
	}
}

func (j *scanJob) skip(skip connect.Skip) step {
	message := j.masker.shown(skip.String())
	return func() error {
		j.summary.note(skip, message, j.Watch)
		return nil
	}
}

func (j *scanJob) text(file connect.File, text connect.Text) step {
	matches := j.engine.Scan(text.Body)
	ruled := j.Rules != nil && j.wants(detectors.Policy)
	noted := j.facts.wanted() && isNote(text) && !mayBeStore(text)
	hidden := j.hidden(text.Body, matches, ruled || noted)
	var body sealed
	if ruled || noted {
		body = seal(text.Body, hidden)
	}
	if ruled {
		hits, masked := j.Rules.match(file, text, body)
		matches, hidden = merged(matches, hits), merged(hidden, masked)
	}
	var statements []statement
	if noted {
		var bursts []detectors.Match
		statements, bursts = j.facts.inNote(file, text, body)
		matches = merged(matches, bursts)
	}
	findings := j.findings(text, matches, hidden)
	lines := countLines(text)
	return func() error {
		j.summary.Lines += lines
		j.facts.add(statements)
		return j.report(findings)
	}
}

func (j *scanJob) end(ctx context.Context, file connect.File, first connect.Text, then func(step) error) error {
	if !j.facts.wanted() || !mayBeStore(first) {
		return nil
	}
	use := func(statements []statement) error {
		return then(func() error {
			j.facts.add(statements)
			return nil
		})
	}
	if isStore, err := j.facts.inStore(ctx, file, isTable(first), use); isStore || err != nil || !isNote(first) {
		return err
	}
	statements, _ := j.facts.inNote(file, first, seal(first.Body, j.masker.Scan(first.Body)))
	return use(statements)
}

func (j *scanJob) report(findings []Finding) error {
	for _, f := range findings {
		if f.Line != j.previous.Line || f.Path != j.previous.Path || f.Part != j.previous.Part {
			j.summary.FlaggedLines++
		}
		j.previous = f
		j.summary.BySeverity[f.Severity]++
		if err := j.found(f); err != nil {
			return err
		}
	}
	return nil
}

// countLines counts the lines that start in the text's own stretch.
func countLines(text connect.Text) int {
	lines := strings.Count(strings.TrimSuffix(text.Own(), "\n"), "\n")
	if text.To > text.From && startOf(text).column > 0 {
		lines++
	}
	return lines
}
