// Package cli is the command line: it parses arguments, builds the services and calls one of them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// Exit statuses that scripts rely on.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitFindings = 3
)

// commands is the whole command line. Each group is declared beside its commands.
type commands struct {
	serverCommands
	fileCommands
	importCommands
	recallCommands
	proxyCommands
	verifyCommands
	maintenanceCommands
	Completion completionCommand `cmd:"" help:"Print the set-up of shell completion."`
}

// console is where a command reads and writes: results to Out, progress and errors to Err.
type console struct {
	In       io.Reader
	Out, Err io.Writer
}

// exitError ends the program with a chosen status. A nil err prints nothing.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// Main runs the command line and returns its exit status. A command's Run method may take a
// context.Context, which ends on an interrupt, and a *console.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt ends a command that is slow to stop.
	context.AfterFunc(ctx, stop)

	parser := kong.Must(&commands{},
		kong.Name("mnemowatch"),
		kong.Description("A self-hosted security layer for AI agents' memory."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(&console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}),
	)
	answerShell(parser)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "mnemowatch: %v\nRun the command with --help to see its usage.\n", err)
		return exitUsage
	}
	exit := exitError{status: exitFailed, err: command.Run()}
	if exit.err == nil {
		return 0
	}
	errors.As(exit.err, &exit)
	if exit.err != nil {
		fmt.Fprintf(os.Stderr, "mnemowatch: %v\n", exit.err)
	}
	return exit.status
}
