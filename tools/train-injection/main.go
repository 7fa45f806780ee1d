// Command train-injection trains the model that package injection embeds. See docs/injection.md.
package main

import (
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

type command struct {
	Data     string   `arg:"" type:"existingdir" help:"Folder of .jsonl files whose rows have text, label (injection or benign) and source."`
	Prose    []string `type:"existingdir" help:"Folder whose Markdown and Go comments are ordinary text. May be repeated."`
	Out      string   `default:"detectors/injection/model.bin" help:"Where to write the model."`
	Validate bool     `help:"Write no model: report accuracy on each source when it is left out of training."`
}

func main() {
	var c command
	parsed := kong.Parse(&c, kong.Description("Train the injection model.\n\nExample: go run ./tools/train-injection DATA --prose \"$(go env GOROOT)/src\""))
	parsed.FatalIfErrorf(c.run(os.Stdout))
}

func (c command) run(out io.Writer) error {
	rows, err := c.rows()
	if err != nil {
		return err
	}
	if c.Validate {
		validate(out, samplesOf(rows))
		return nil
	}
	return os.WriteFile(c.Out, []byte(train(samplesOf(rows))), 0o644)
}

func (c command) rows() ([]row, error) {
	rows, err := readData(c.Data)
	if err != nil {
		return nil, err
	}
	for _, folder := range c.Prose {
		prose, err := readProse(folder)
		if err != nil {
			return nil, err
		}
		rows = append(rows, prose...)
	}
	own, err := readExamples()
	return slices.Concat(rows, own, credentialRows()), err
}
