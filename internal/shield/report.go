package shield

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/standards"
)

// A Report presents a scan. It gets each finding, then the summary.
type Report interface {
	Add(Finding) error
	Finish(Summary) error
}

// Format is a way to present a scan.
type Format string

// The formats.
const (
	Text  Format = "text"
	JSONL Format = "jsonl"
	SARIF Format = "sarif"
	HTML  Format = "html"
)

// NewReport makes a report that writes to out.
func NewReport(format Format, out io.Writer) Report {
	switch format {
	case JSONL:
		return jsonlReport{newEncoder(out)}
	case SARIF:
		return &counted{Report: &sarifReport{out: out, worst: worst{limit: mostSARIFResults}}}
	case HTML:
		return &counted{Report: &htmlReport{out: out, worst: worst{limit: mostHTMLRows}}}
	default:
		return &counted{Report: &textReport{out: out}}
	}
}

// Reports presents one scan in several ways.
type Reports []Report

// Add passes a finding to each report.
func (all Reports) Add(f Finding) error {
	for _, report := range all {
		if err := report.Add(f); err != nil {
			return err
		}
	}
	return nil
}

// Finish finishes each report.
func (all Reports) Finish(summary Summary) error {
	for _, report := range all {
		if err := report.Finish(summary); err != nil {
			return err
		}
	}
	return nil
}

type jsonlReport struct{ encoder *json.Encoder }

func (r jsonlReport) Add(f Finding) error {
	entries := standards.For(f.Category, f.Type)
	return r.encoder.Encode(struct {
		Finding
		OWASP []string `json:"owasp,omitempty"`
		CWE   []string `json:"cwe,omitempty"`
	}{f, standards.IDs(entries, standards.OWASP), standards.IDs(entries, standards.CWE)})
}

func (jsonlReport) Finish(Summary) error { return nil }

func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

// counted folds a file's info findings into one for each type, so that a mailing list does not
// bury a leaked key.
type counted struct {
	Report
	held []Finding
}

func (c *counted) Add(f Finding) error {
	if len(c.held) > 0 && c.held[0].Path != f.Path {
		if err := c.release(); err != nil {
			return err
		}
	}
	if f.Severity > detectors.Informational {
		return c.Report.Add(f)
	}
	if i := slices.IndexFunc(c.held, func(held Finding) bool { return held.Type == f.Type && held.Rule == f.Rule }); i >= 0 {
		c.held[i].more++
	} else {
		c.held = append(c.held, f)
	}
	return nil
}

func (c *counted) release() error {
	for _, f := range c.held {
		if err := c.Report.Add(f); err != nil {
			return err
		}
	}
	c.held = c.held[:0]
	return nil
}

func (c *counted) Finish(summary Summary) error {
	if err := c.release(); err != nil {
		return err
	}
	return c.Report.Finish(summary)
}

// worst keeps the most severe findings, for formats that can hold only so many.
type worst struct {
	limit, seen int
	bySeverity  [detectors.Critical + 1][]Finding
}

func (w *worst) Add(f Finding) error {
	w.bySeverity[f.Severity] = append(w.bySeverity[f.Severity], f)
	if w.seen++; w.seen > w.limit {
		mildest := slices.IndexFunc(w.bySeverity[:], func(kept []Finding) bool { return len(kept) > 0 })
		w.bySeverity[mildest] = w.bySeverity[mildest][:len(w.bySeverity[mildest])-1]
	}
	return nil
}

func (w *worst) dropped() int { return max(0, w.seen-w.limit) }

// kept lists the findings, worst first.
func (w *worst) kept() []Finding {
	var all []Finding
	for _, severity := range detectors.Severities() {
		all = append(all, w.bySeverity[severity]...)
	}
	return all
}
