package shield

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// A Snapshot copies the text of some files, with its secrets masked, into one Markdown file.
type Snapshot struct {
	Paths      []string
	Dir, Label string
	Watch
}

const nameTime = "2006-01-02_150405"

// Take writes the snapshot and returns its path. What could not be read is marked in it.
func (s Snapshot) Take(ctx context.Context) (string, Coverage, error) {
	failed := func(err error) (string, Coverage, error) {
		return "", Coverage{}, fmt.Errorf("cannot write a snapshot in %s: %w", printable(s.Dir), cause(err))
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return failed(err)
	}
	dir, err := connect.RealPath(s.Dir)
	if err != nil {
		return failed(err)
	}
	draft, err := newDraft(dir)
	if err != nil {
		return failed(err)
	}
	defer draft.discard()

	taken, masker := time.Now().UTC(), newMasker()
	label := masker.name(cmp.Or(s.Label, "snapshot"))
	job := &snapshotJob{
		out: draft.Writer, masker: masker, watch: s.Watch, base: baseOf(s.Paths),
		earlier: earlierSnapshots{dir: dir, name: regexp.MustCompile(`-\d{4}-\d\d-\d\d_\d{6}\.md$`)},
	}
	job.header(label, taken, s.Paths)
	if err := run(ctx, s.Paths, job, s.Progress); err != nil {
		return failed(err)
	}
	job.mark(endMark)
	for _, path := range job.earlier.elsewhere {
		job.coverage.note(connect.Skip{Kind: connect.Special}, masker.shown(path)+": an earlier snapshot, left out", s.Watch)
	}
	if err := draft.finish(); err != nil {
		return failed(err)
	}
	path, err := claimName(s.Dir, label, taken)
	if err == nil {
		err = os.Rename(draft.file.Name(), path)
	}
	if err != nil {
		return failed(err)
	}
	return path, job.coverage, nil
}

// claimName reserves a snapshot's name. If it is taken the next second's is used, so that names
// still sort by time.
func claimName(dir, label string, taken time.Time) (string, error) {
	const longestLabel = 200
	label = regexp.MustCompile(`[^A-Za-z0-9_.-]+`).ReplaceAllString(label, "_")
	for ; ; taken = taken.Add(time.Second) {
		path := filepath.Join(dir, label[:min(len(label), longestLabel)]+"-"+taken.Format(nameTime)+".md")
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

// baseOf is the folder that names in a snapshot start from: the parent of one source, or the
// common path of several.
func baseOf(paths []string) string {
	var sources []string
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && !connect.IsURL(path) && !slices.Contains(sources, absolute) {
			sources = append(sources, absolute)
		}
	}
	if len(sources) == 0 {
		return ""
	}
	base := sources[0]
	if len(sources) == 1 {
		return filepath.Dir(base)
	}
	for _, source := range sources {
		for !within(base, source) && base != filepath.Dir(base) {
			base = filepath.Dir(base)
		}
	}
	return base
}

// earlierSnapshots keeps snapshots out of later ones.
type earlierSnapshots struct {
	dir  string
	name *regexp.Regexp
	// elsewhere lists those outside dir. They are reported, so that no note hides by posing as one.
	elsewhere []string
}

func (e *earlierSnapshots) has(realPath string) bool {
	dir, name := filepath.Dir(realPath), filepath.Base(realPath)
	if isDraft, _ := filepath.Match(draftPattern, name); isDraft && dir == e.dir {
		return true
	}
	if dir != e.dir && !e.name.MatchString(name) {
		return false
	}
	if info, err := os.Stat(realPath); err != nil || !info.Mode().IsRegular() || !strings.HasPrefix(opening(realPath), titlePrefix) {
		return false
	}
	if dir != e.dir {
		e.elsewhere = append(e.elsewhere, realPath)
	}
	return true
}
