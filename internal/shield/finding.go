package shield

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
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

	Category detectors.Category `json:"category"`
	Type     string             `json:"type"`
	// Rule names the user's rule that made the finding.
	Rule         string                 `json:"rule,omitempty"`
	Severity     detectors.Severity     `json:"severity"`
	Verification detectors.Verification `json:"verification"`
	Title        string                 `json:"title"`
	Excerpt      string                 `json:"excerpt"`
	// Reasons say why the finding fired.
	Reasons []string `json:"reasons,omitempty"`
	// Also lists other places, as path:line, that are part of the same problem.
	Also []string `json:"also,omitempty"`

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

// detail says what the finding's place does not.
func (f Finding) detail() string {
	var details []string
	if f.Part != "" {
		details = append(details, f.Part)
	}
	if f.Deleted {
		details = append(details, "deleted, but still on disk")
	}
	if len(f.Also) > 0 {
		details = append(details, "also at "+strings.Join(f.Also, ", "))
	}
	if f.more > 0 {
		details = append(details, number(f.more)+" more in this file")
	}
	return strings.Join(details, "; ")
}

func (f Finding) label() string {
	if detail := f.detail(); detail != "" {
		return f.Title + " (" + detail + ")"
	}
	return f.Title
}

func title(matchType string) string {
	info, _ := engine.Describe(matchType)
	return printable(cmp.Or(info.Title, matchType))
}

func (f Finding) advice() string {
	info, _ := engine.Describe(f.Type)
	return cmp.Or(info.Advice, "Read the line, and remove or correct it if it does not belong in memory.")
}
