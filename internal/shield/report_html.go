package shield

import (
	"context"
	_ "embed"
	"io"

	"github.com/dustin/go-humanize"
)

// mostHTMLRows keeps the page quick to open.
const mostHTMLRows = 5_000

//go:embed report.css
var reportStyle string

type htmlReport struct {
	out io.Writer
	worst
}

func (r *htmlReport) Finish(s Summary) error {
	var groups [][]Finding
	indexes := map[string]int{}
	for _, f := range r.kept() {
		id := ruleID(f)
		if _, known := indexes[id]; !known {
			indexes[id] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[id]] = append(groups[indexes[id]], f)
	}
	return reportPage(s, groups, r.dropped()).Render(context.Background(), r.out)
}

func number(n int) string { return humanize.Comma(int64(n)) }

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// total counts a group's findings, with those that were folded into others.
func total(group []Finding) (n int) {
	for _, f := range group {
		n += 1 + f.more
	}
	return n
}
