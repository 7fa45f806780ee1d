package shield

import (
	"strconv"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// A Finding is one problem in a file. Nothing in it is secret, and nothing can steer a terminal.
type Finding struct {
	Path string `json:"path"`
	// Part names the table or member that Line counts in, if the file is not plain text.
	Part string `json:"part,omitempty"`
	// Deleted marks text that its store no longer serves, but that is still on disk.
	Deleted bool `json:"deleted,omitempty"`
	Line    int  `json:"line"`
	EndLine int  `json:"end_line"`
	// Column and EndColumn count characters from 1, and the end is exclusive. Both are 0 if the
	// finding is about whole lines.
	Column    int `json:"column,omitempty"`
	EndColumn int `json:"end_column,omitempty"`

	Category     detectors.Category     `json:"category"`
	Type         string                 `json:"type"`
	Severity     detectors.Severity     `json:"severity"`
	Verification detectors.Verification `json:"verification"`
	Title        string                 `json:"title"`
	Excerpt      string                 `json:"excerpt"`
	// Reasons say why the finding fired.
	Reasons []string `json:"reasons,omitempty"`

	// more counts the findings of this type, later in the file, that this one stands for.
	more int
}

// kind is the finding's label in the plain report.
func (f Finding) kind() string {
	if f.Category == detectors.Injection {
		return "injected"
	}
	return string(f.Category)
}

func (f Finding) place() string { return f.Path + ":" + strconv.Itoa(f.Line) }

// label is the finding's title, with whatever its place does not say.
func (f Finding) label() string {
	label := f.Title
	if f.more > 0 {
		label += " (and " + strconv.Itoa(f.more) + " more in this file)"
	}
	if f.Part != "" {
		label += " in " + f.Part
	}
	if f.Deleted {
		label += " (deleted, but still on disk)"
	}
	return label
}
