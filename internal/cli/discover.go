package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/shield"
)

type discoverCommand struct {
	Folders []string `arg:"" optional:"" name:"folder" help:"Folders to look in (default: your home folder and this one)."`
	Format  string   `enum:"text,jsonl" default:"text" help:"A table with the commands to run next (text), or an object for each store (jsonl)."`
}

func (discoverCommand) Help() string { return "Example:\n\n\tmnemowatch discover ~ ~/projects" }

func (c discoverCommand) Run(ctx context.Context, term *console) error {
	var moved []connect.Found
	if len(c.Folders) == 0 {
		c.Folders, moved = connect.DefaultPlaces()
	}
	unread := 0
	stores, err := connect.Discover(ctx, c.Folders, moved, func(skip connect.Skip) {
		unread++
		fmt.Fprintln(term.Err, shield.Shown(skip.String()))
	})
	switch {
	case err != nil:
	case c.Format == "jsonl":
		for _, store := range stores {
			store.Path = shield.Shown(store.Path)
			err = json.NewEncoder(term.Out).Encode(store)
		}
	case len(stores) > 0:
		err = printStores(term, stores)
	case unread == 0:
		fmt.Fprintln(term.Out, "No known store found. Name another folder, or scan any path: mnemowatch scan PATH")
	}
	return outcome(ctx, err, unread, 0, 0)
}

func printStores(term *console, stores []connect.Found) error {
	table := tabwriter.NewWriter(term.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STORE\tFILES\tSIZE\tPATH")
	paths := make([]string, len(stores))
	for i, store := range stores {
		path := shield.Shown(store.Path)
		paths[i] = shellWord(path)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", store.Store, humanize.Comma(int64(store.Files)), humanize.Bytes(uint64(store.Bytes)), path)
	}
	fmt.Fprintf(table, "\nScan them:\n  mnemowatch scan %s\nOr import them, to triage in the dashboard:\n  mnemowatch import %[1]s\n", strings.Join(paths, " "))
	return table.Flush()
}

// shellWord writes a path so that, pasted into a shell, it is one argument and no flag.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plain, _ := regexp.MatchString(`^[\w./@+:-]+$`, path); plain {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
