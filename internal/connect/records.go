package connect

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/mnemowatch/mnemowatch/internal/connect/document"
)

// Version changes whenever the same file could give other records, so that it is read again.
const Version = 2

// A Record is one value of one entry of a store. An entry's values come oldest first.
type Record struct {
	// Store names the format that was recognised, such as "mem0".
	Store string
	// Part and Line say where it is, as for a Text.
	Part string
	Line int
	// Start and End bound it, or the JSON value that holds it, in the part's text.
	Start, End int64

	// Path groups it within the file. If Scope is set, Path is the store's own entity path, which
	// is unique within that scope, whatever file holds it.
	Path, Scope string
	// Key is empty if the store has none, so that the record is known by its content. Title, which
	// holds no match, may then help to name it.
	Key, Title string
	// Value is JSON.
	Value string

	// Number is its place in the entry's history, from 1, or 0 if the store keeps none.
	Number int64
	// Past marks a value that a later one replaced.
	Past bool
	// Removed marks, with no value, that the store deleted the entry.
	Removed bool
	// Deleted marks text that the store no longer serves, but that is still on disk.
	Deleted bool

	// The rest is zero where the store does not say.
	Author, Session string
	// Role is "user", "assistant" or "tool".
	Role       string
	Time       time.Time
	Confidence *float64
	MemoryType string
	Private    bool
}

// IsGeneric reports whether a record's Store names only a format, and no program.
func IsGeneric(store string) bool {
	return slices.Contains([]string{"text", "JSON", "CSV", "SQLite", "Postgres"}, store)
}

// A Span is a stretch of a text, in bytes.
type Span struct{ Start, End int }

// A Mapper maps files to records. Every string of a file is in some record's value or names.
type Mapper struct {
	// Matches, if set, returns the stretches of a text that must stay within one record.
	Matches func(text string) []Span
	// MaxValue is the size past which a value is split. It defaults to 512 KiB.
	MaxValue int
	Skipped  func(Skip)
}

// Records streams a file's records. Only an error from emit or ctx is returned.
func (m Mapper) Records(ctx context.Context, f File, emit func(Record) error) error {
	if m.MaxValue == 0 {
		m.MaxValue = 512 << 10
	}
	r := &reading{ctx: ctx, file: f, skipped: m.Skipped}
	r.into = &recordConsumer{reading: r, Mapper: m, emit: emit}
	return r.run()
}

type recordConsumer struct {
	*reading
	Mapper
	emit  func(Record) error
	edits map[string]edits
}

// edits is what has been seen of an entry in a history table that does not number its rows.
type edits struct {
	count int64
	last  uint64
}

func digestOf(text string) uint64 { return xxhash.Sum64String(text) }

// template holds what all the records of a part share.
func (c *recordConsumer) template(at place) Record {
	record := Record{Store: NoteStore(at.name), Part: at.part, Deleted: at.deleted, Time: c.file.ModTime}
	if at.member {
		record.Path = at.name
	}
	if at.deleted {
		record.Path = joinPath(record.Path, deletedPath)
	}
	return record
}

const deletedPath = "deleted"

func joinPath(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

func (c *recordConsumer) send(record Record) {
	_ = c.deliver(func() error { return c.emit(record) })
}

const maxPageSource = 32 << 20

func (c *recordConsumer) text(at place, s *stream) error {
	s = s.withNewlines()
	record := c.template(at)
	extension := strings.ToLower(path.Ext(at.name))
	opening := strings.ToLower(strings.TrimSpace(s.head[:min(len(s.head), 64)]))
	switch {
	case at.derived:
	case looksLikeJSON(at.name, s.head):
		return c.json(at, record, s)
	case isCSVName(at.name):
		return c.csv(record, s)
	case extension == ".html", extension == ".htm", strings.HasPrefix(opening, "<!doctype html"), strings.HasPrefix(opening, "<html"):
		rest := s.reader()
		var page strings.Builder
		if _, err := io.CopyN(&page, rest, maxPageSource); err == io.EOF { //nolint:errorlint // CopyN returns it bare.
			text, worded := document.HTML(page.String())
			if !worded && strings.TrimSpace(text) != "" {
				c.skip(at, Binary, 0, "only its tags were read; what it shows has "+noText)
			}
			return c.extracted(at, text)
		}
		s = &stream{head: page.String(), rest: rest}
	default:
		record = withFrontMatter(record, s.head)
	}
	record.Line = 1
	return c.prose(record, s)
}

func (c *recordConsumer) tables(at place, tables []table) error {
	var covered []string
	for _, t := range tables {
		covered = append(covered, t.covers...)
	}
	// History goes before the values that it led to.
	for _, wantHistory := range []bool{true, false} {
		for _, t := range tables {
			if t.hasPast == wantHistory && !slices.Contains(covered, t.name) {
				c.table(at.within(t.label()), t)
			}
		}
	}
	return c.stop
}

func (c *recordConsumer) table(at place, t table) {
	rows := t.rows
	if t.joined != nil {
		rows = t.joined
	}
	record := c.template(at)
	record.Store = t.store
	c.report(at, rows(func(row string, past bool) error {
		record.Line++
		c.value(item{Record: record, group: t.name, key: t.key, past: past}.of(row))
		return c.stop
	}))
}
