// Package connect reads the stores that agents already have. It never writes to one.
//
// Walk finds the files below some paths. A File is then read in one of two ways: Texts streams all
// that it holds, for scanning, and Records maps it to entries with their history, for importing.
package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

// A File is one file, or one store behind a URL.
type File struct {
	// Path is the path as given, joined with the path below it. A URL is shown without credentials.
	Path string
	// Root is the given path that led to the file.
	Root string
	// Real is its absolute path with links resolved, or empty if it is not on disk.
	Real    string
	Size    int64
	ModTime time.Time

	// address is the URL with its credentials.
	address string
	// content is set for a file that is not on disk.
	content []byte
	// expansion, if set, replaces the usual bound on what the file may expand to.
	expansion int64
}

// Bytes makes a File of content that is in memory, which may expand to at most limit bytes.
func Bytes(name string, content []byte, modified time.Time, limit int64) File {
	return File{Path: name, Root: name, Size: int64(len(content)), ModTime: modified, content: append([]byte{}, content...), expansion: limit}
}

// Remote reports whether the File is a store behind a URL.
func (f File) Remote() bool { return f.address != "" }

// A Text is a stretch of a file's text, as UTF-8. Its strings may be kept.
type Text struct {
	Path string
	// Part names the place in a file that is not plain text, such as "table history" or an
	// archive's member. Lines count within the part; a table has a line of JSON for each row.
	Part string
	// Deleted marks text that its store no longer serves, but that is still on disk.
	Deleted bool
	// Body overlaps its neighbours, so that no match is cut in two. Scan all of it, and keep the
	// matches that start in Body[From:To]. Those stretches tile the part, and end at line ends
	// unless a line is longer than a stretch.
	Body     string
	From, To int
	// Line is the line, from 1, that Body[From] is on.
	Line int
}

// Own is the stretch that belongs to this Text alone.
func (t Text) Own() string { return t.Body[t.From:t.To] }

// Owns reports whether a match that starts at offset is this Text's to report.
func (t Text) Owns(offset int) bool { return t.From <= offset && offset < t.To }

// LineAt returns the line of an offset that the Text owns.
func (t Text) LineAt(offset int) int { return t.Line + strings.Count(t.Body[t.From:offset], "\n") }

// SkipKind says why something was not read as usual.
type SkipKind string

// The kinds of Skip.
const (
	Missing    SkipKind = "missing"
	Unreadable SkipKind = "unreadable"
	// Binary content has no readable text, so it was not scanned.
	Binary SkipKind = "binary"
	// Special is a pipe, a device, a socket or a link that leads nowhere new.
	Special SkipKind = "special"
	// Torn text is not the JSON that its neighbours are. It is still read, as plain text.
	Torn SkipKind = "torn"
)

// A Skip is something that was not read as usual. Its reason never quotes the content.
type Skip struct {
	Path, Part string
	// Line is 0 if the Skip is about the whole file or part.
	Line   int
	Kind   SkipKind
	Reason string
	// Cut marks a document that ends too soon, so that what it no longer shows may not be gone.
	Cut bool
}

// Failed reports whether text may have been missed, so that the run must not look clean.
func (s Skip) Failed() bool { return s.Kind == Missing || s.Kind == Unreadable }

func (s Skip) String() string {
	place := s.Path
	if s.Part != "" {
		place += " (" + s.Part + ")"
	}
	if s.Line > 0 {
		place += fmt.Sprintf(":%d", s.Line)
	}
	return place + ": " + s.Reason
}

// InFile describes the Skip where its file is already named.
func (s Skip) InFile() string {
	text := s.Reason
	if s.Line > 0 {
		text = fmt.Sprintf("line %d: %s", s.Line, text)
	}
	if s.Part != "" {
		text = s.Part + ": " + text
	}
	return text
}

// failure describes an error met while reading.
func failure(path, part string, err error) Skip {
	skip := Skip{Path: path, Part: part, Kind: Unreadable, Reason: err.Error()}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		skip.Reason = pathErr.Err.Error()
	}
	if errors.Is(err, fs.ErrNotExist) {
		skip.Kind = Missing
	}
	return skip
}
