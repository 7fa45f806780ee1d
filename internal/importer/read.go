package importer

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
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
	err = connect.Walker{Exclude: im.Exclude, Skipped: r.noting(&ending.Closing)}.Walk(ctx, []string{given}, func(file connect.File) error {
		if neverImported {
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

func (r *reader) noting(closing *Closing) func(connect.Skip) {
	return func(skip connect.Skip) {
		if closing.note(skip.String(), skip.Failed()); skip.Failed() {
			r.Failures++
		}
		r.Skipped(skip.String())
	}
}

func refOf(location string) string {
	sum := sha256.Sum256([]byte(location))
	return hex.EncodeToString(sum[:16])
}

// stampOf hashes a file's content, since whoever edits a file can also set its time. It returns
// nothing for a file that cannot be read, and reading that says why.
func stampOf(salt, name string) string {
	hash := hmac.New(sha256.New, fmt.Append(nil, salt, connect.Version))
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(name + suffix); suffix != "" && (err != nil || !info.Mode().IsRegular()) {
			break
		}
		file, err := os.Open(name + suffix)
		if err != nil {
			return ""
		}
		buffer := stampBuffers.Get().(*[32 << 10]byte)
		_, err = io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer[:])
		stampBuffers.Put(buffer)
		if errors.Join(err, file.Close()) != nil {
			return ""
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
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
	closing := &Closing{}
	return sendFile(ctx, r.session, opening, file, closing, r.noting(closing), nil)
}

// history sends a note as it was at each commit since it was last read.
func (r *reader) history(ctx context.Context, file connect.File, opening Opening, since models.Time) error {
	opening.Stamp = ""
	for commit := range r.git.Of(ctx, file, since.Time()) {
		opening.Modified = commit.File.ModTime
		closing := &Closing{}
		err := sendFile(ctx, r.session, opening, commit.File, closing, func(skip connect.Skip) { closing.note(skip.String(), skip.Failed()) },
			func(record *connect.Record) { record.Author = cmp.Or(record.Author, commit.Author) })
		if err != nil {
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

// sendFile sends a file's records, which adjust may change, and then closing, which skipped fills.
func sendFile(ctx context.Context, to Session, opening Opening, file connect.File, closing *Closing, skipped func(connect.Skip), adjust func(*connect.Record)) error {
	if err := to.Send(ctx, Event{Open: &opening}); err != nil {
		return err
	}
	err := connect.Mapper{Matches: matchSpans, Skipped: skipped}.Records(ctx, file, func(record connect.Record) error {
		if adjust != nil {
			adjust(&record)
		}
		return to.Send(ctx, Event{Record: &record})
	})
	if err != nil {
		return err
	}
	return to.Send(ctx, Event{Close: closing})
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
