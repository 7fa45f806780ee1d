package connect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/connect/document"
)

// A place is a part of a file.
type place struct {
	part string
	// name is the innermost file's name, which hints at its format.
	name string
	// member marks what is in an archive.
	member, deleted bool
	// derived text was extracted, and is in no format of its own.
	derived bool
}

func (p place) within(part string) place {
	if p.part != "" {
		part = p.part + ", " + part
	}
	p.part = part
	return p
}

// A consumer takes the two things that all formats come down to.
type consumer interface {
	text(at place, s *stream) error
	tables(at place, tables []table) error
}

// A reading is one pass over a File, down through whatever wraps its text.
type reading struct {
	ctx     context.Context
	file    File
	into    consumer
	skipped func(Skip)
	// stop is the caller's error, which ends the reading. Any other ends only a part.
	stop error
	// allowance is how many more bytes the file may expand to.
	allowance int64
	depth     int
}

// seekable is content that can be read at any offset.
type seekable interface {
	io.ReadSeeker
	io.ReaderAt
}

func (r *reading) run() error {
	r.report(place{}, r.open())
	return r.stop
}

// deliver calls the caller, and remembers whether it wants no more.
func (r *reading) deliver(call func() error) error {
	if r.stop == nil {
		r.stop = r.ctx.Err()
	}
	if r.stop == nil {
		r.stop = call()
	}
	return r.stop
}

// report notes that a part could not be read to its end.
func (r *reading) report(at place, err error) {
	if err != nil && r.deliver(func() error { return nil }) == nil {
		r.skipped(failure(r.file.Path, at.part, err))
	}
}

func (r *reading) skip(at place, kind SkipKind, line int, reason string) {
	r.skipped(Skip{Path: r.file.Path, Part: at.part, Line: line, Kind: kind, Reason: reason})
}

func (r *reading) open() error {
	if r.file.Remote() {
		return r.remote()
	}
	if r.allowance = r.file.expansion; r.allowance == 0 {
		r.allowance = baseExpansion + expansionRatio*r.file.Size
	}
	var source seekable = bytes.NewReader(r.file.content)
	if r.file.content == nil {
		file, err := os.Open(r.file.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	return r.content(place{name: r.file.Path}, source, r.file.Size)
}

// content reads anything, by what its first bytes say it is.
func (r *reading) content(at place, source io.Reader, size int64) error {
	s := newStream(source, size)
	unwrap := r.unwrapper(s.head)
	if unwrap == nil {
		return r.plain(at, s)
	}
	if r.depth++; r.depth > maxNesting {
		r.depth--
		return fmt.Errorf("archives are nested more than %d deep; unpack this one to scan it", maxNesting)
	}
	err := unwrap(at, s)
	r.depth--
	if whole, ok := source.(seekable); ok && err != nil && r.stop == nil && !isBinary("\x00"+s.head) && !strings.HasPrefix(s.head, sqliteMagic) {
		// A note may only pretend to be an archive.
		at.derived = true
		r.report(at, r.plain(at, newStream(io.NewSectionReader(whole, 0, size), size)))
	}
	return err
}

func (r *reading) unwrapper(head string) func(place, *stream) error {
	switch {
	case isCompressed(head):
		return r.compressed
	case strings.HasPrefix(head, "PK\x03\x04"):
		return r.zip
	case len(head) >= 512 && strings.HasPrefix(head[257:], "ustar") && strings.Contains(head[:257], "\x00"):
		return r.tar
	case strings.HasPrefix(head, sqliteMagic):
		return r.sqlite
	case strings.HasPrefix(head, "%PDF-"):
		return r.pdf
	}
	return nil
}

func (r *reading) plain(at place, s *stream) error {
	text := s.asText()
	if text == nil {
		r.skip(at, Binary, 0, "binary, skipped")
		return s.err
	}
	return r.into.text(at, text)
}

const noText = "no readable text, not scanned"

// extracted passes on the text of a document.
func (r *reading) extracted(at place, text string) error {
	if strings.TrimSpace(text) == "" {
		r.skip(at, Binary, 0, noText)
		return nil
	}
	at.derived = true
	return r.into.text(at.within("document text"), &stream{head: text, ended: true})
}

func (r *reading) pdf(at place, s *stream) error {
	return withSeekable(s, func(file seekable, size int64) error {
		text, blankPages, err := document.PDF(r.ctx, file, size)
		if text == "" && err != nil {
			return err
		}
		if blankPages > 0 && text != "" {
			r.skip(at, Binary, 0, fmt.Sprintf("%d of its pages have %s", blankPages, noText))
		}
		return errors.Join(err, r.extracted(at, text))
	})
}

// withSeekable gives use the stream's content from its start, through a temporary file if need be.
func withSeekable(s *stream, use func(seekable, int64) error) error {
	if s.ended && s.err == nil {
		return use(strings.NewReader(s.head), int64(len(s.head)))
	}
	whole, ok := s.rest.(seekable)
	if !ok {
		return withCopy(s.reader(), func(copied *os.File) error { return withSeekable(&stream{rest: copied}, use) })
	}
	size, err := whole.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(whole, 0, size), size)
}

// withCopy keeps content in a private temporary folder while use runs.
func withCopy(content io.Reader, use func(*os.File) error) error {
	dir, err := os.MkdirTemp("", "mnemowatch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return use(file)
}
