package shield

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
)

const reportTime = "2006-01-02 15:04 UTC"

// flag is a finding's line in the plain report.
func (f Finding) flag() string {
	if f.Category == detectors.Contradiction {
		// Its excerpt is a sentence that needs no title.
		return fmt.Sprintf("  %s [%s] %s%s\n", f.place(), f.kind(), f.Excerpt, strings.TrimPrefix(f.label(), f.Title))
	}
	return fmt.Sprintf("  %s [%s] %s: %s\n", f.place(), f.kind(), f.label(), f.Excerpt)
}

// textReport is the plain report. Its counts come first, so its lines wait in a spool.
type textReport struct {
	out   io.Writer
	flags int
	lines spool
}

func (r *textReport) Add(f Finding) error {
	r.flags++
	return r.lines.add(f.flag())
}

func (r *textReport) Finish(s Summary) error {
	defer r.lines.discard()
	var head, foot strings.Builder
	fmt.Fprintf(&head, "SCAN %s — %d lines checked\n", s.Started.Format(reportTime), s.Lines)
	if r.flags > 0 {
		fmt.Fprintf(&head, "⚠️ QUARANTINE (%d):\n", r.flags)
	} else if s.Failed == 0 {
		head.WriteString("✅ CLEAN — no suspicious patterns detected\n")
	}
	if s.Failed == 0 {
		fmt.Fprintf(&foot, "✅ CLEAN (%d)\n", s.CleanLines())
	}
	writeNotes(&foot, "❌ INCOMPLETE", s.Failed, s.Notes, true)
	writeNotes(&foot, "ℹ️ NOTES", s.Skipped-s.Failed, s.Notes, false)
	_, err := io.Copy(r.out, io.MultiReader(strings.NewReader(head.String()), r.lines.reader(), strings.NewReader(foot.String())))
	return err
}

func writeNotes(out *strings.Builder, heading string, count int, notes []Note, failed bool) {
	if count == 0 {
		return
	}
	fmt.Fprintf(out, "%s (%d):\n", heading, count)
	for _, note := range notes {
		if note.Failed == failed {
			fmt.Fprintf(out, "  %s\n", note.Message)
			count--
		}
	}
	if count > 0 {
		fmt.Fprintf(out, "  … and %d more\n", count)
	}
}

// NewDigest makes the few lines that stand for a report that was written to a file.
func NewDigest(out io.Writer, reportPath string) Report {
	return &counted{Report: &digest{out: out, reportPath: reportPath}}
}

type digest struct {
	out        io.Writer
	reportPath string
	flags      int
	first      strings.Builder
}

func (d *digest) Add(f Finding) error {
	if d.flags++; d.flags <= mostListed {
		d.first.WriteString(f.flag())
	}
	return nil
}

func (d *digest) Finish(s Summary) error {
	outcome := "✅ scan done"
	if s.Failed > 0 {
		outcome = "❌ scan incomplete"
	}
	_, err := fmt.Fprintf(d.out, "%s: %d flags -> %s\n%s", outcome, d.flags, printable(d.reportPath), d.first.String())
	return err
}

// A spool holds text in memory, and in a temporary file once there is much of it.
type spool struct {
	recent   bytes.Buffer
	overflow *os.File
	spilled  int64
}

const spoolBytes = 1 << 20

func (s *spool) add(text string) (err error) {
	if s.recent.WriteString(text); s.recent.Len() < spoolBytes {
		return nil
	}
	if s.overflow == nil {
		if s.overflow, err = os.CreateTemp("", draftPattern); err != nil {
			return fmt.Errorf("a report this long needs a temporary file (set TMPDIR, or use --format jsonl): %w", err)
		}
		// Where an open file can be unlinked, an interrupted scan then leaves nothing behind.
		_ = os.Remove(s.overflow.Name())
	}
	written, err := s.recent.WriteTo(s.overflow)
	s.spilled += written
	return err
}

func (s *spool) reader() io.Reader {
	return io.MultiReader(io.NewSectionReader(s.overflow, 0, s.spilled), &s.recent)
}

func (s *spool) discard() {
	if s.overflow != nil {
		s.overflow.Close()
		os.Remove(s.overflow.Name())
	}
}
