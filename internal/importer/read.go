package importer

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/models"
)

// An Import reads paths and URLs into a destination.
type Import struct {
	To    Destination
	Paths []string
	// Host names this machine, if the destination is another.
	Host      string
	WriteBack bool
	// Exclude is as for a connect.Walker.
	Exclude func(realPath string, isDir bool) bool
	// Skipped hears of what was not read as usual. Its messages hold names from the source.
	Skipped func(message string)
	// Progress, if set, hears the size of each file that is done.
	Progress func(bytes int)

	// watcher is set while watching.
	watcher *watcher
	git     connect.GitHistory
}

// A Summary says what an import did.
type Summary struct {
	Stored
	// Files counts those that were read, and Unchanged those that did not need to be.
	Files, Unchanged int
	// Failures counts what could not be read in full.
	Failures int
}

// Run imports what has changed since the last time. What cannot be read is reported and counted;
// only the destination's errors are returned.
func (im *Import) Run(ctx context.Context) (summary Summary, err error) {
	for _, given := range im.Paths {
		if err := im.source(ctx, given, &summary); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// A reader is one pass over one source.
type reader struct {
	*Import
	*Summary
	source  Source
	session Session
	known   Known
}

func (im *Import) source(ctx context.Context, given string, summary *Summary) (err error) {
	r := &reader{Import: im, Summary: summary, source: Source{Kind: models.PathOrigin, Host: im.Host, WriteBack: im.WriteBack}}
	if connect.IsURL(given) {
		r.source.Kind, r.source.Location = models.URLOrigin, connect.ShownURL(given)
	} else {
		if r.source.Location, err = filepath.Abs(given); err != nil {
			return err
		}
		_, err := os.Stat(given)
		r.source.Absent = err != nil
	}
	r.session, r.known, err = im.To.Begin(ctx, r.source)
	if err != nil && !errors.Is(err, errNeverImported) {
		return err
	}
	neverImported := err != nil
	var ending Ending
	walker := connect.Walker{Exclude: im.Exclude, Skipped: func(skip connect.Skip) {
		ending.note(skip.String(), skip.Failed())
		r.report(skip)
	}}
	err = walker.Walk(ctx, []string{given}, func(file connect.File) error {
		if neverImported || isDraft(file) {
			return nil
		}
		return r.file(ctx, file)
	})
	if err != nil || neverImported {
		return err
	}
	ending.Gone = slices.Sorted(maps.Keys(r.known.Files))
	if err := r.session.Send(ctx, Event{End: &ending}); err != nil {
		return err
	}
	stored, err := r.session.Finish(ctx)
	summary.add(stored)
	return err
}

func (r *reader) report(skip connect.Skip) {
	if skip.Failed() {
		r.Failures++
	}
	r.Skipped(skip.String())
}

func refOf(location string) string {
	sum := sha256.Sum256([]byte(location))
	return hex.EncodeToString(sum[:16])
}

// stampOf hashes a file's content, since whoever edits a file can also set its time. It returns
// nothing for a file that cannot be read, and reading that says why.
func stampOf(salt, name string) string {
	sum := newStamp(salt)
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(name + suffix); suffix != "" && (err != nil || !info.Mode().IsRegular()) {
			break
		}
		file, err := os.Open(name + suffix)
		if err != nil {
			return ""
		}
		buffer := stampBuffers.Get().(*[32 << 10]byte)
		_, err = io.CopyBuffer(sum, struct{ io.Reader }{file}, buffer[:])
		stampBuffers.Put(buffer)
		if errors.Join(err, file.Close()) != nil {
			return ""
		}
	}
	return sum.String()
}

// A stamp is a keyed hash of a file's content and of the readers' version.
type stamp struct{ hash.Hash }

func newStamp(salt string) stamp {
	return stamp{hmac.New(sha256.New, fmt.Append(nil, salt, connect.Version))}
}

func (s stamp) String() string { return hex.EncodeToString(s.Sum(nil)[:16]) }

func stampOfBytes(salt string, content []byte) string {
	sum := newStamp(salt)
	sum.Write(content)
	return sum.String()
}

var stampBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (r *reader) file(ctx context.Context, file connect.File) error {
	if r.Progress != nil {
		defer r.Progress(int(file.Size))
	}
	opening := Opening{Location: cmp.Or(file.Real, file.Path), Name: r.name(file), Modified: file.ModTime}
	opening.Ref = refOf(opening.Location)
	known := r.known.Files[opening.Ref]
	delete(r.known.Files, opening.Ref)
	if !file.Remote() {
		if r.watcher.untouched(file) && (known.Stamp != "" || !r.watcher.sweeping) {
			r.Unchanged++
			return nil
		}
		if opening.Stamp = stampOf(r.known.Salt, file.Real); opening.Stamp == known.Stamp && known.Stamp != "" {
			r.Unchanged++
			return nil
		}
		if err := r.history(ctx, file, opening, known.ModifiedAt); err != nil {
			return err
		}
	}
	r.Files++
	_, err := sendFile(ctx, r.session, opening, file, r.report, "")
	return err
}

// history sends a note as it was at each commit since it was last read.
func (r *reader) history(ctx context.Context, file connect.File, opening Opening, since models.Time) error {
	opening.Stamp = ""
	for commit := range r.git.Of(ctx, file, since.Time()) {
		opening.Modified = commit.File.ModTime
		if _, err := sendFile(ctx, r.session, opening, commit.File, nil, commit.Author); err != nil {
			return err
		}
	}
	return nil
}

// name is a file's path from the folder that was given, or a server's host and database.
func (r *reader) name(file connect.File) string {
	if address, err := url.Parse(file.Path); file.Remote() && err == nil {
		return path.Join(address.Host, address.Path)
	}
	below, _ := filepath.Rel(file.Root, file.Path)
	return strings.TrimPrefix(path.Join(filepath.Base(r.source.Location), filepath.ToSlash(below)), "/")
}

// sendFile sends a file's records, under author where they name none. skipped may be nil.
func sendFile(ctx context.Context, to Session, opening Opening, file connect.File, skipped func(connect.Skip), author string) (closing Closing, err error) {
	if err := to.Send(ctx, Event{Open: &opening}); err != nil {
		return closing, err
	}
	mapper := connect.Mapper{Matches: matchSpans, Skipped: func(skip connect.Skip) {
		closing.Cut = closing.Cut || skip.Cut
		if closing.note(skip.InFile(), skip.Failed()); skipped != nil {
			skipped(skip)
		}
	}}
	err = mapper.Records(ctx, file, func(record connect.Record) error {
		record.Author = cmp.Or(record.Author, author)
		return to.Send(ctx, Event{Record: &record})
	})
	if err != nil {
		return closing, err
	}
	return closing, to.Send(ctx, Event{Close: &closing})
}

var detector = sync.OnceValue(func() *engine.Engine { return engine.New() })

// matchSpans says what must not be split: each match, and the label that a secret may owe its finding to.
func matchSpans(text string) (spans []connect.Span) {
	for _, m := range detector().Scan(text) {
		if m.Sensitive() && !m.Verification.Confirmed() {
			m.Start = max(0, len(strings.TrimRight(text[:m.Start], " \t\r\n`'\">*-"))-1)
		}
		spans = append(spans, connect.Span{Start: m.Start, End: m.End})
	}
	return spans
}

// isDraft reports whether a file is a write that is not finished: ours, or that of an AMFS store.
func isDraft(file connect.File) bool {
	return strings.HasPrefix(filepath.Base(file.Path), draftPrefix) ||
		filepath.Ext(file.Path) == ".tmp" && strings.Contains(filepath.ToSlash(file.Real), "/.amfs/")
}
