package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/alecthomas/kong"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/shield"
	"github.com/mnemowatch/mnemowatch/internal/version"
)

// fileCommands work on files, with no server and no database.
type fileCommands struct {
	Scan     scanCommand     `cmd:"" help:"Look for secrets, injections and contradictions in memory files."`
	Snapshot snapshotCommand `cmd:"" help:"Save memory files in one Markdown digest, with secrets masked."`
	Audit    auditCommand    `cmd:"" help:"Show what changed between two snapshots, and flag what is suspicious."`
	Restore  restoreCommand  `cmd:"" help:"Write a snapshot's files into a new folder."`
	Version  versionCommand  `cmd:"" help:"Print the version."`
}

// pathList is a flag that takes every value up to the next flag. A comma in a path is no separator.
type pathList []string

func (l *pathList) Decode(ctx *kong.DecodeContext) error {
	for first := true; first || ctx.Scan.Peek().IsValue(); first = false {
		var path string
		if err := ctx.Scan.PopValueInto("path", &path); err != nil {
			return err
		}
		*l = append(*l, path)
	}
	return nil
}

// outcome is the exit status of a run that came to its end.
func outcome(ctx context.Context, err error, unread, reached int, failOn detectors.Severity) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("interrupted")
	case err != nil:
		return err
	case unread > 0:
		return fmt.Errorf("incomplete: fix the failures above (%d) and run it again", unread)
	case failOn > 0 && reached > 0:
		return exitError{exitFindings, fmt.Errorf("findings of severity %s or worse: %d", failOn, reached)}
	}
	return nil
}

type snapshotCommand struct {
	Paths  []string `arg:"" optional:"" name:"path" help:"Files and folders to save."`
	Memory pathList `placeholder:"PATH" help:"Files and folders to save. Several may follow one flag."`
	Out    string   `default:"./memory_snapshots" placeholder:"DIR" help:"Folder to write the snapshot in (default: ${default})."`
	Label  string   `default:"snapshot" placeholder:"L" help:"Start of the snapshot's name (default: ${default})."`
}

func (snapshotCommand) Help() string {
	return "Example:\n\n\tmnemowatch snapshot --memory MEMORY.md memory/ --label before-upgrade"
}

func (c snapshotCommand) Validate() error {
	if len(c.Paths)+len(c.Memory) == 0 {
		return errors.New("name the files or folders to save, with --memory PATH")
	}
	return nil
}

func (c snapshotCommand) Run(ctx context.Context, term *console) error {
	paths := append(c.Memory, c.Paths...)
	watch, stop := watchFiles(ctx, term, paths)
	path, coverage, err := shield.Snapshot{Paths: paths, Dir: c.Out, Label: c.Label, Watch: watch}.Take(ctx)
	stop()
	if err == nil {
		_, err = fmt.Fprintf(term.Out, "%s snapshot: %s (%d lines)\n", sign(coverage), path, coverage.Lines)
	}
	return outcome(ctx, err, coverage.Failed, 0, 0)
}

func sign(coverage shield.Coverage) string {
	if coverage.Failed > 0 {
		return "❌ incomplete"
	}
	return "✅"
}

type auditCommand struct {
	Before string             `required:"" placeholder:"SNAPSHOT" help:"The earlier snapshot."`
	After  string             `required:"" placeholder:"SNAPSHOT" help:"The later snapshot."`
	Format shield.Format      `enum:"text,jsonl" default:"text" help:"A summary (text), or every changed line (jsonl)."`
	FailOn detectors.Severity `placeholder:"SEVERITY" help:"Exit with status 3 if a suspicious line is this severe or worse: low, medium, high or critical."`
}

func (auditCommand) Help() string {
	return "Example:\n\n\tmnemowatch audit --before memory_snapshots/monday-*.md --after memory_snapshots/friday-*.md"
}

func (c auditCommand) Run(ctx context.Context, term *console) error {
	audit, err := shield.Compare(ctx, c.Before, c.After)
	if err != nil {
		return outcome(ctx, err, 0, 0, 0)
	}
	for _, unread := range audit.Unread {
		fmt.Fprintln(term.Err, "cannot compare", unread)
	}
	write := audit.WriteText
	if c.Format == shield.JSONL {
		write = audit.WriteJSONL
	}
	out := buffered(term.Out)
	return outcome(ctx, errors.Join(write(out), out.Flush()), len(audit.Unread), audit.Suspicious(c.FailOn), c.FailOn)
}

type restoreCommand struct {
	Snapshot string `arg:"" help:"The snapshot to restore."`
	To       string `required:"" placeholder:"DIR" help:"A new or empty folder."`
}

func (restoreCommand) Help() string {
	return "Secrets stay masked, because a snapshot does not hold them.\n\nExample:\n\n\tmnemowatch restore memory_snapshots/monday-*.md --to recovered"
}

func (c restoreCommand) Run(ctx context.Context, term *console) error {
	watch, stop := watchFiles(ctx, term, []string{c.Snapshot})
	restored, err := shield.Restore(ctx, c.Snapshot, c.To, watch)
	stop()
	if err == nil {
		_, err = fmt.Fprintf(term.Out, "%s restore: %d files -> %s\n", sign(restored.Coverage), restored.Files, c.To)
	}
	if restored.Masked > 0 {
		fmt.Fprintf(term.Err, "Secrets that stay masked: %d. Search for 🔒 and put in what each file needs.\n", restored.Masked)
	}
	return outcome(ctx, err, restored.Failed, 0, 0)
}

type versionCommand struct{}

func (versionCommand) Help() string { return "Example:\n\n\tmnemowatch version" }

func (versionCommand) Run(term *console) error {
	_, err := fmt.Fprintf(term.Out, "mnemowatch %s (%s, %s/%s)\n", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
