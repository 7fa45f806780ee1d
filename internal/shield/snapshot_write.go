package shield

import (
	"bufio"
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// snapshotJob writes files into a snapshot. A failed write is sticky, and surfaces at the next text
// or when the draft is finished.
type snapshotJob struct {
	out      *bufio.Writer
	masker   masker
	watch    Watch
	base     string
	earlier  earlierSnapshots
	coverage Coverage

	// path and part say whose text is being written, and started that some of it has been.
	path, part string
	started    bool
	// masked is how many bytes of the next text belong to a secret that began before it.
	masked int
}

func (j *snapshotJob) header(label string, taken time.Time, paths []string) {
	sources := make([]string, len(paths))
	for i, source := range paths {
		if connect.IsURL(source) {
			source = connect.ShownURL(source)
		}
		sources[i] = j.masker.shown(source)
	}
	fmt.Fprintf(j.out, "%s — %s\ntaken: %s\nsources: %s\nsecrets: masked (%s placeholder)\n%s%s\n",
		titlePrefix, printable(label), taken.Format("2006-01-02T15:04:05-07:00"), strings.Join(sources, ", "), lock, formatPrefix, formatVersion)
}

// nameOf is a source's name in the snapshot. A URL loses its credentials and query.
func (j *snapshotJob) nameOf(source string) string {
	if connect.IsURL(source) {
		address, err := url.Parse(connect.ShownURL(source))
		if err != nil {
			return "url"
		}
		return j.masker.name(path.Join(address.Scheme, address.Host, path.Clean("/"+address.Path)))
	}
	if absolute, err := filepath.Abs(source); err == nil {
		if relative, err := filepath.Rel(j.base, absolute); err == nil {
			source = relative
		}
	}
	return j.masker.name(filepath.ToSlash(source))
}

func (j *snapshotJob) mark(line string) {
	fmt.Fprintf(j.out, "\n%s\n", line)
	j.started, j.masked = false, 0
}

func (j *snapshotJob) enter(path, name, part string) {
	if path != j.path {
		j.mark(filePrefix + escapeName(name) + markSuffix)
		j.path, j.part = path, ""
	}
	if part != j.part {
		j.mark(partPrefix + escapeName(j.masker.name(part)) + markSuffix)
		j.part = part
	}
}

func (j *snapshotJob) exclude(realPath string, isDir bool) bool {
	return !isDir && j.earlier.has(realPath)
}

func (j *snapshotJob) begin(file connect.File) step {
	name := j.nameOf(file.Path)
	return func() error {
		j.coverage.Files++
		j.enter(file.Path, name, "")
		return nil
	}
}

func (j *snapshotJob) skip(skip connect.Skip) step {
	return func() error {
		j.coverage.note(skip, j.masker.shown(skip.String()), j.watch)
		var status string
		switch skip.Kind {
		case connect.Binary:
			status = binaryStatus
		case connect.Missing:
			status = missingStatus
		case connect.Unreadable:
			status = unreadablePrefix + j.masker.shown(skip.Reason) + ")"
		default:
			return nil
		}
		j.enter(skip.Path, j.nameOf(skip.Path), skip.Part)
		if j.started {
			j.mark(status)
		} else {
			fmt.Fprintln(j.out, status)
		}
		return nil
	}
}

func (j *snapshotJob) text(_ connect.File, text connect.Text) step {
	if text.Deleted {
		// What its store has forgotten must not come back through a snapshot.
		return func() error { return nil }
	}
	var secrets []detectors.Match
	for _, m := range j.masker.Scan(text.Body) {
		if m.Sensitive() && m.End > text.From && m.Start < text.To {
			m.Start, m.End = m.Start-text.From, m.End-text.From
			secrets = append(secrets, m)
		}
	}
	lines := countLines(text)
	return func() error {
		j.enter(text.Path, "", text.Part)
		j.coverage.Lines += lines
		j.started = true
		_, err := j.out.WriteString(escape(j.mask(text.Own(), secrets)))
		return err
	}
}

func (*snapshotJob) end(context.Context, connect.File, connect.Text, func(step) error) error {
	return nil
}

// mask hides secrets, whose spans may reach outside own. One that crosses a cut gets one
// placeholder, and stays hidden even if the text after the cut no longer shows what it is.
func (j *snapshotJob) mask(own string, secrets []detectors.Match) string {
	if j.masked > 0 {
		secrets = append([]detectors.Match{{Start: -1, End: j.masked}}, secrets...)
	}
	continued := j.masked > 0
	j.masked = 0
	for _, m := range secrets {
		j.masked = max(j.masked, m.End-len(own))
	}
	return detectors.Redact(own, secrets, func(m detectors.Match) (string, bool) {
		if m.Start < 0 && continued {
			return "", true
		}
		return placeholder(m)
	})
}
