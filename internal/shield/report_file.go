package shield

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// FormatOf is the format that a file's name asks for, or else fallback.
func FormatOf(path string, fallback Format) Format {
	byExtension := map[string]Format{".html": HTML, ".htm": HTML, ".sarif": SARIF, ".jsonl": JSONL, ".md": Text, ".txt": Text}
	return cmp.Or(byExtension[strings.ToLower(filepath.Ext(path))], fallback)
}

// A ReportFile is a report that replaces its file in one step, when it is finished.
type ReportFile struct {
	Report
	path  string
	draft *draft
}

// CreateReport prepares the scan's report file, so that a bad path fails before the scan starts.
// The caller must Close it.
func (s *Scan) CreateReport(path string, format Format) (*ReportFile, error) {
	failed := func(reason any) error {
		return fmt.Errorf("cannot write the report to %s: %v", printable(path), reason)
	}
	target := path
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return nil, failed("it is not a file; leave out --report to print the report")
		}
		if target, err = connect.RealPath(path); err != nil {
			return nil, failed(cause(err))
		}
		if s.covers(target) && !isReport(opening(target)) {
			return nil, failed("it is one of the files to scan, and not an earlier report; choose another name")
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return nil, failed(cause(err))
	}
	draft, err := newDraft(filepath.Dir(target))
	if err != nil {
		return nil, failed(cause(err))
	}
	realDraft, err := connect.RealPath(draft.file.Name())
	if err != nil {
		draft.discard()
		return nil, failed(cause(err))
	}
	s.ownFiles = append(s.ownFiles, target, realDraft)
	return &ReportFile{NewReport(format, draft), target, draft}, nil
}

// Finish writes the report under its name.
func (r *ReportFile) Finish(summary Summary) error {
	if err := r.Report.Finish(summary); err != nil {
		return err
	}
	if err := r.draft.finish(); err != nil {
		return err
	}
	return os.Rename(r.draft.file.Name(), r.path)
}

// Close leaves an earlier report as it was, unless this one was finished.
func (r *ReportFile) Close() { r.draft.discard() }

func (s *Scan) covers(realPath string) bool {
	return slices.ContainsFunc(s.Paths, func(path string) bool {
		root, err := connect.RealPath(path)
		return err == nil && within(root, realPath)
	})
}

func within(root, path string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}

func isReport(head string) bool {
	starts := []string{"SCAN ", `{"path":`, `{"$schema":`, `<!doctype html><html lang="en" data-generator="mnemowatch"`}
	return head == "" || slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(head, start) })
}
