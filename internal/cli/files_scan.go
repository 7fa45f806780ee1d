package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/shield"
)

type scanCommand struct {
	Paths  []string           `arg:"" optional:"" name:"path" help:"Files, folders or store URLs to scan."`
	Memory pathList           `placeholder:"PATH" help:"Like PATH, and --report defaults to scan_report.md. Several may follow one flag."`
	Report string             `placeholder:"FILE" help:"Write the report here. A name ending in .html, .sarif or .jsonl chooses that format."`
	Format shield.Format      `enum:"text,jsonl,sarif" default:"text" help:"Output format: text, jsonl or sarif."`
	Only   []category         `placeholder:"CATEGORY" help:"Look only for these: secret, pii, injection, contradiction, anomaly, policy."`
	FailOn detectors.Severity `placeholder:"SEVERITY" help:"Exit with status 3 if a finding is this severe or worse: info, low, medium, high or critical."`
	Rules  string             `placeholder:"FILE" help:"Also apply the rules in this YAML file, as the Rules page exports it."`
}

func (scanCommand) Help() string {
	return `Changes nothing, and masks secrets in all output. Exits with 0 when done, findings or not; 1 if something could not be read; 2 on bad usage; 3 if a finding reached --fail-on.

Examples:

	mnemowatch scan ~/.claude
	mnemowatch scan --memory MEMORY.md memory/ --report report.html
	mnemowatch scan . --format sarif --fail-on high > mnemowatch.sarif`
}

// category is a category that files can show.
type category detectors.Category

func (c *category) UnmarshalText(name []byte) error {
	if string(name) == "injected" {
		name = []byte(detectors.Injection)
	}
	parsed, err := detectors.ParseCategory(string(name))
	*c = category(parsed)
	return err
}

func (c scanCommand) Validate() error {
	if len(c.Paths)+len(c.Memory) == 0 {
		return errors.New("name the files or folders to scan, or run `mnemowatch discover` to find them")
	}
	findable := func(only category) bool {
		switch detectors.Category(only) {
		case detectors.Poisoning, detectors.Contamination:
			return false
		default:
			return c.Rules != "" || only != category(detectors.Policy)
		}
	}
	if len(c.Only) > 0 && !slices.ContainsFunc(c.Only, findable) {
		return fmt.Errorf("--only %s would find nothing: policy needs --rules, and poisoning and contamination need history, which `audit` and `import` have", c.Only[0])
	}
	return nil
}

func (c scanCommand) Run(ctx context.Context, term *console) error {
	// A scan's heap is small and short-lived, so collecting less often saves time for a few megabytes.
	debug.SetGCPercent(200)
	scan := shield.Scan{Paths: append(c.Memory, c.Paths...)}
	for _, only := range c.Only {
		scan.Only = append(scan.Only, detectors.Category(only))
	}
	if c.Rules != "" {
		var err error
		if scan.Rules, err = shield.LoadRules(c.Rules); err != nil {
			return err
		}
		for _, note := range scan.Rules.Inapplicable {
			fmt.Fprintln(term.Err, note)
		}
	}
	if c.Report == "" && len(c.Memory) > 0 {
		c.Report = "scan_report.md"
	}
	out := buffered(term.Out)
	reports := shield.Reports{shield.NewReport(c.Format, out)}
	if c.Report != "" {
		format := shield.FormatOf(c.Report, c.Format)
		file, err := scan.CreateReport(c.Report, format)
		if err != nil {
			return err
		}
		defer file.Close()
		if c.Format == shield.Text || c.Format == format {
			reports[0] = shield.NewDigest(out, c.Report)
		}
		reports = shield.Reports{file, reports[0]}
	}
	var stop func()
	scan.Watch, stop = watchFiles(ctx, term, scan.Paths)
	summary, err := scan.Run(ctx, reports.Add)
	stop()
	if err == nil {
		err = reports.Finish(summary)
	}
	if flushed := out.Flush(); err == nil {
		err = flushed
	}
	return outcome(ctx, err, summary.Failed, summary.AtLeast(c.FailOn), c.FailOn)
}

func buffered(out io.Writer) *bufio.Writer { return bufio.NewWriterSize(out, 64<<10) }
