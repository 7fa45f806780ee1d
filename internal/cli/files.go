package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/shield"
)

// fileCommands work on files, with no server and no database.
type fileCommands struct {
	Scan scanCommand `cmd:"" help:"Look for secrets, injections and contradictions in memory files."`
}

type scanCommand struct {
	Paths  []string             `arg:"" name:"path"`
	Format string               `enum:"jsonl" default:"jsonl"`
	Only   []detectors.Category `placeholder:"CATEGORY"`
}

func (c scanCommand) Run(ctx context.Context, term *console) error {
	out := bufio.NewWriter(term.Out)
	summary, err := shield.Scan{Paths: c.Paths, Only: c.Only, Watch: shield.Watch{Skipped: func(message string) { fmt.Fprintln(term.Err, message) }}}.Run(ctx, shield.NewJSONL(out))
	if err == nil && summary.Failed > 0 {
		err = errors.New("the scan is incomplete")
	}
	return errors.Join(err, out.Flush())
}
