package connect

import (
	"bufio"
	"context"
	"io"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Texts streams all the text that the file holds, in order. What cannot be read goes to skipped,
// and the rest is still read. Only an error from emit or ctx is returned. Any number of files may
// be read at once.
func (f File) Texts(ctx context.Context, emit func(Text) error, skipped func(Skip)) error {
	r := &reading{ctx: ctx, file: f, skipped: skipped}
	r.into = &textConsumer{reading: r, emit: emit}
	return r.run()
}

type textConsumer struct {
	*reading
	emit func(Text) error
}

func (c *textConsumer) text(at place, s *stream) error {
	if !at.derived && isCSVName(at.name) {
		sheet := s.withNewlines()
		if layout := sniffCSV(sheet.head); layout.labelsSecrets() {
			at.derived = true
			return produce(
				func(out *bufio.Writer) error { return layout.writeLines(out, sheet) },
				func(rows *stream) error { return c.text(at.within("rows"), rows) })
		}
	}
	var lines *tornLines
	if !at.derived && isJSONLines(at.name, s.head) {
		lines = &tornLines{report: c.tornReporter(at)}
	}
	err := chunks(s, Text{Path: c.file.Path, Part: at.part, Deleted: at.deleted}, func(t Text) error {
		if lines != nil {
			lines.check(t)
		}
		return c.deliver(func() error { return c.emit(t) })
	})
	if lines != nil && c.stop == nil {
		lines.endLine()
	}
	return err
}

// tables reads each table once for what its store still serves, and again for what it does not.
// Both have a line for every row, so that a line's number is its row's.
func (c *textConsumer) tables(at place, tables []table) error {
	for _, t := range tables {
		current := at.within(t.label())
		current.derived = true
		past := current
		past.deleted = true
		passes := []place{current}
		if t.hasPast {
			passes = append(passes, past)
		}
		for pass, at := range passes {
			err := produce(func(out *bufio.Writer) error {
				return t.rows(func(row string, isPast bool) error {
					_, _ = out.WriteString(t.side(row, isPast, pass == 1))
					return out.WriteByte('\n')
				})
			}, func(s *stream) error { return c.text(at, s) })
			if c.report(at, err); c.stop != nil {
				return c.stop
			}
		}
	}
	return nil
}

// side returns the part of a row that is past, or the part that is not.
func (t table) side(row string, isPast, wantPast bool) string {
	switch {
	case isPast == wantPast && (isPast || t.pastColumn == ""):
		return row
	case isPast || t.pastColumn == "":
		return ""
	case wantPast:
		return gjson.Get(row, "{"+t.pastColumn+"}").Raw
	}
	row, _ = sjson.Delete(row, t.pastColumn)
	return row
}

// produce lets consume read, as a stream, what write writes.
func produce(write func(*bufio.Writer) error, consume func(*stream) error) error {
	reader, writer := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		out := bufio.NewWriterSize(writer, 64<<10)
		err := write(out)
		_ = out.Flush()
		writer.CloseWithError(err)
	}()
	err := consume(newStream(reader, 64<<10))
	_ = reader.Close()
	<-done
	return err
}

func hasJSONLinesName(name string) bool {
	name = strings.ToLower(path.Base(name))
	return strings.Contains(name, ".jsonl") || strings.HasSuffix(name, ".ndjson")
}

// isJSONLines reports whether a file is named as JSONL, and is not one array all the same.
func isJSONLines(name, head string) bool {
	return hasJSONLinesName(name) && !strings.HasPrefix(strings.TrimLeft(head, blank), "[")
}

const maxTornReports = 20

func (r *reading) tornReporter(at place) func(line int) {
	count := 0
	return func(line int) {
		if count++; count < maxTornReports {
			r.skip(at, Torn, line, "torn line: not complete JSON, read as plain text")
		} else if count == maxTornReports {
			r.skip(at, Torn, line, "more torn lines from here on, read as plain text")
		}
	}
}

// tornLines spots the lines of a JSONL file that were cut off, by their first and last bytes alone:
// their text is scanned all the same, so parsing them would buy nothing.
type tornLines struct {
	report      func(line int)
	line        int
	first, last byte
}

func (l *tornLines) check(t Text) {
	l.line = t.Line
	for line := range strings.Lines(t.Own()) {
		if content := strings.TrimSpace(line); content != "" {
			if l.first == 0 {
				l.first = content[0]
			}
			l.last = content[len(content)-1]
		}
		if line[len(line)-1] == '\n' {
			l.endLine()
		}
	}
}

func (l *tornLines) endLine() {
	if (l.first == '{') != (l.last == '}') {
		l.report(l.line)
	}
	l.first, l.last = 0, 0
	l.line++
}
