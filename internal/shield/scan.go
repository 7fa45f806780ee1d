package shield

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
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
	err := run(ctx, s.Paths, job, s.Progress)
	return job.summary, err
}

type scanJob struct {
	Scan
	*inspector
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
	hidden := j.hidden(text.Body, matches, ruled)
	if ruled {
		hits, masked := j.Rules.match(file, text, seal(text.Body, hidden))
		matches, hidden = merged(matches, hits), merged(hidden, masked)
	}
	findings := j.findings(text, matches, hidden)
	lines := countLines(text)
	return func() error {
		j.summary.Lines += lines
		for _, finding := range findings {
			if err := j.report(finding); err != nil {
				return err
			}
		}
		return nil
	}
}

func (j *scanJob) report(f Finding) error {
	if f.Line != j.previous.Line || f.Path != j.previous.Path || f.Part != j.previous.Part {
		j.summary.FlaggedLines++
	}
	j.previous = f
	j.summary.BySeverity[f.Severity]++
	return j.found(f)
}

// countLines counts the lines that start in the text's own stretch.
func countLines(text connect.Text) int {
	lines := strings.Count(strings.TrimSuffix(text.Own(), "\n"), "\n")
	if text.To > text.From && startOf(text).column > 0 {
		lines++
	}
	return lines
}
