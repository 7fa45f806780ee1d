package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/shield"
	"github.com/mnemowatch/mnemowatch/models"
)

// importCommands find and read the stores that agents already have.
type importCommands struct {
	Discover discoverCommand `cmd:"" help:"List the stores in which agents keep memory on this machine."`
	Import   importCommand   `cmd:"" help:"Bring files, databases and servers into the store, to triage them in the dashboard."`
}

type importCommand struct {
	Paths     []string `arg:"" name:"path" help:"Files, folders, and URLs of Postgres, AMFS, Qdrant or Chroma."`
	Namespace string   `placeholder:"N" help:"Namespace to import into (default: imported)."`
	Watch     bool     `help:"Keep running, and import each change."`
	WriteBack bool     `help:"Let the server on this machine apply quarantines and reverts to these files."`
	Server    string   `placeholder:"URL" help:"Send to this server, with the API key in MNEMOWATCH_API_KEY, instead of opening the store."`
	APIKey    string   `env:"MNEMOWATCH_API_KEY,AMFS_API_KEY" hidden:""`
	TenantFlags
}

func (importCommand) Help() string {
	return "Importing again adds only what changed.\n\nExamples:\n\n\tmnemowatch import ~/.claude MEMORY.md\n" +
		"\tMNEMOWATCH_API_KEY=... mnemowatch import ~/.openclaw --watch --server https://memory.example.com"
}

func (c importCommand) Validate() error {
	if c.Server == "" {
		return nil
	}
	server, err := url.Parse(c.Server)
	switch {
	case err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https":
		return errors.New("--server takes a URL, such as https://memory.example.com")
	case server.Scheme == "http" && server.Hostname() != "localhost" && !net.ParseIP(server.Hostname()).IsLoopback():
		return errors.New("--server needs https, except on this machine: files are sent with their secrets")
	case c.APIKey == "":
		return errors.New("--server needs an API key with the memory:write scope in MNEMOWATCH_API_KEY")
	case c.WriteBack:
		return errors.New("--write-back works only for files on the server's own machine, so not with --server")
	case c.Namespace != "" || c.Tenant != models.DefaultName:
		return errors.New("with --server, the API key sets the tenant and the namespace")
	}
	return nil
}

func (c importCommand) Run(ctx context.Context, term *console) (err error) {
	job := &importer.Import{Paths: c.Paths, WriteBack: c.WriteBack}
	if c.Server != "" {
		job.To, job.Exclude = importer.Remote{URL: c.Server, Key: c.APIKey}, c.ownFiles()
		if job.Host, err = os.Hostname(); err != nil {
			return err
		}
		return c.run(ctx, term, job, func() error { return nil })
	}
	store, err := c.open(ctx, limits.Default())
	if err != nil {
		return err
	}
	defer store.Close()
	operator, err := store.Operator(ctx, c.Tenant, cmp.Or(c.Namespace, importer.DefaultNamespace))
	if err != nil {
		return err
	}
	job.To, job.Exclude = importer.New(store).As(operator), c.ownFiles()
	return c.run(ctx, term, job, func() error { return store.Scans.ComparePaths(ctx, operator.TenantID) })
}

// ownFiles picks out the store's own files. Besides feeding on itself, closing one would drop this
// process's locks on it.
func (c importCommand) ownFiles() func(string, bool) bool {
	data, _ := connect.RealPath(c.config().Dir)
	return func(path string, _ bool) bool {
		name := filepath.Base(path)
		return (strings.HasPrefix(name, database.FileName) || strings.HasPrefix(name, keys.FileName)) && filepath.Dir(path) == data
	}
}

// run imports. compare looks for what only several entries together show.
func (c importCommand) run(ctx context.Context, term *console, job *importer.Import, compare func() error) error {
	if c.Watch {
		return c.watch(ctx, term, job, compare)
	}
	watch, stop := watchFiles(ctx, term, c.Paths)
	job.Progress, job.Skipped = watch.Progress, func(message string) { watch.Skipped(shield.Shown(message)) }
	summary, err := job.Run(ctx)
	if err == nil {
		err = compare()
	}
	stop()
	if err != nil {
		return outcome(ctx, err, 0, 0, 0)
	}
	printImport(term, summary, "")
	if summary.Findings > 0 && c.Server == "" {
		fmt.Fprintln(term.Err, "Triage the findings in the dashboard: mnemowatch serve")
	}
	return outcome(ctx, nil, summary.Failures, 0, 0)
}

func (c importCommand) watch(ctx context.Context, term *console, job *importer.Import, compare func() error) error {
	// A problem that lasts is told once.
	var told, telling map[string]bool
	tell := func(message string) {
		if telling[message] = true; !told[message] {
			fmt.Fprintln(term.Err, shield.Shown(message))
		}
	}
	job.Skipped, telling = tell, map[string]bool{}
	return job.Watch(ctx, func(summary importer.Summary, err error) {
		changed := summary.Versions+summary.Gone > 0
		if err == nil && changed {
			err = compare()
		}
		if err != nil {
			tell(err.Error() + "; trying again")
		} else if changed || told == nil {
			printImport(term, summary, time.Now().Format(time.TimeOnly)+" ")
		}
		if told == nil {
			fmt.Fprintln(term.Err, "Watching for changes. Press Ctrl-C to stop.")
		}
		told, telling = telling, map[string]bool{}
	})
}

func printImport(term *console, summary importer.Summary, prefix string) {
	for _, refusal := range summary.Refusals {
		fmt.Fprintln(term.Err, shield.Shown(refusal))
	}
	line := fmt.Sprintf("Read %s (%s unchanged): %s, %s added, %s gone, %s", english.Plural(summary.Files, "file", ""), humanize.Comma(int64(summary.Unchanged)),
		english.Plural(summary.Entries, "new entry", "new entries"), english.Plural(summary.Versions, "version", ""), humanize.Comma(int64(summary.Gone)),
		english.Plural(summary.Findings, "finding", ""))
	if summary.Refused > 0 {
		line += ", " + english.Plural(summary.Refused, "record", "") + " left out"
	}
	fmt.Fprintln(term.Out, prefix+line+".")
}
