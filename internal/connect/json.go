package connect

import (
	"errors"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const (
	// maxJSONValue is the largest value that is parsed. An array's elements count one by one.
	maxJSONValue = 32 << 20
	// maxTornLines is where a file stops counting as JSON.
	maxTornLines = 1000
	blank        = " \t\r\n"
)

func looksLikeJSON(name, head string) bool {
	head = strings.TrimLeft(head, blank)
	if hasJSONLinesName(name) || strings.HasPrefix(head, `"{`) {
		return true
	}
	if !strings.HasPrefix(head, "{") && !strings.HasPrefix(head, "[") {
		return false
	}
	inner := strings.TrimLeft(head[1:], blank)
	return strings.EqualFold(path.Ext(name), ".json") || strings.HasPrefix(inner, `"`) || head[0] == '[' && strings.HasPrefix(inner, "{")
}

// A cursor is a place in a stream, whose head is what has been read but not passed.
type cursor struct {
	*stream
	line   int
	offset int64
}

func (c *cursor) pass(n int) {
	c.line += strings.Count(c.head[:n], "\n")
	c.offset += int64(n)
	c.head = c.head[n:]
}

func (c *cursor) more() {
	c.head, c.ended, c.err = fill(c.rest, c.head, max(chunkBytes, len(c.head)))
}

// passAny moves past any of the given bytes, and reports whether something follows them.
func (c *cursor) passAny(set string) bool {
	for {
		c.pass(len(c.head) - len(strings.TrimLeft(c.head, set)))
		if c.head != "" || c.ended {
			return c.head != ""
		}
		c.more()
	}
}

// Read reads the rest of the current line.
func (c *cursor) Read(buffer []byte) (int, error) {
	if c.head == "" && !c.ended {
		c.more()
	}
	line, _, _ := strings.Cut(c.head[:min(len(c.head), len(buffer))], "\n")
	if line == "" {
		return 0, io.EOF
	}
	c.pass(copy(buffer, line))
	return len(line), nil
}

var errTooLarge = errors.New("too large to parse")

// nextValue returns the JSON value at the cursor, without passing it.
func (c *cursor) nextValue(decoder *jsontext.Decoder) (string, error) {
	for {
		decoder.Reset(strings.NewReader(c.head), lenient(), jsontext.AllowInvalidUTF8(true))
		err := decoder.SkipValue()
		size := int(decoder.InputOffset())
		switch cutShort := errors.Is(err, io.ErrUnexpectedEOF) || err == nil && size == len(c.head); {
		case !cutShort || c.ended:
			return c.head[:size], err
		case len(c.head) >= maxJSONValue:
			return "", errTooLarge
		}
		c.more()
	}
}

// json maps a stream of JSON values: one document, a line each, or glued together. What does not
// parse is read as plain text.
func (c *recordConsumer) json(at place, record Record, s *stream) error {
	in := &cursor{stream: s, line: 1}
	reportTorn := c.tornReporter(at)
	decoder := new(jsontext.Decoder)
	byLine := isJSONLines(at.name, s.head)
	inArray, separators := false, blank
	for count, torn := 0, 0; c.stop == nil && in.passAny(separators); count++ {
		if first := in.head[0]; first == '[' && !inArray && !byLine || first == ']' && inArray {
			if inArray, separators = !inArray, blank; inArray {
				separators += ","
			}
			in.pass(1)
			continue
		}
		record.Line, record.Start = in.line, in.offset
		raw, err := in.nextValue(decoder)
		if next := in.head[len(raw):]; err == nil && (inArray || strings.Contains(`{["`, raw[:1]) || next == "" || next[0] == '\r' || next[0] == '\n') {
			in.pass(len(raw))
			record.End = in.offset
			value := item{Record: record, file: at.name}.of(raw)
			value.whole = count == 0 && !byLine && !in.passAny(blank)
			c.value(value)
			continue
		}
		if errors.Is(err, errTooLarge) {
			c.skip(at, Torn, in.line, "a JSON value of more than 32 MiB, read as plain text")
		} else if !byLine && errors.Is(err, io.ErrUnexpectedEOF) {
			c.cut(at, in.line)
		} else {
			reportTorn(in.line)
		}
		if torn++; torn > maxTornLines || !byLine && (inArray || !strings.HasPrefix(in.head, `{"`)) {
			return c.prose(record, in.stream)
		}
		_ = c.prose(record, newStream(in, 1<<10))
	}
	if inArray && c.stop == nil {
		c.cut(at, in.line)
	}
	return in.err
}

func (r *reading) cut(at place, line int) {
	r.skipped(Skip{Path: r.file.Path, Part: at.part, Line: line, Kind: Torn, Cut: true, Reason: "the JSON ends too soon, read as plain text from here"})
}

// An item is a JSON value on its way to becoming records.
type item struct {
	Record
	json gjson.Result
	// members are an object's, found once as every shape asks for some.
	members []member
	// file or group names the file, or the table or array, that it is in.
	file, group string
	// key names the members that identify it, if its table says.
	key []string
	// whole marks a document, as opposed to one record among others.
	whole, past bool
}

type member struct {
	name  string
	value gjson.Result
}

// of returns the item with another value.
func (it item) of(raw string) item {
	it.json, it.members, it.whole = gjson.Parse(raw), nil, false
	if it.json.IsObject() {
		it.members = make([]member, 0, 12)
		it.json.ForEach(func(name, value gjson.Result) bool {
			it.members = append(it.members, member{name.Str, value})
			return true
		})
	}
	return it
}

// get returns the value at a dotted path.
func (it *item) get(path string) gjson.Result {
	name, below, nested := strings.Cut(path, ".")
	for i := range it.members {
		if m := &it.members[i]; m.name == name && nested {
			return m.value.Get(below)
		} else if m.name == name {
			return m.value
		}
	}
	return gjson.Result{}
}

func (it *item) has(paths ...string) bool {
	for _, path := range paths {
		if !it.get(path).Exists() {
			return false
		}
	}
	return true
}

// first returns the first of the paths that holds a string or number.
func (it *item) first(paths ...string) string {
	for _, path := range paths {
		if value := it.get(path); value.Str != "" {
			return value.Str
		} else if value.Type == gjson.Number {
			return value.Raw
		}
	}
	return ""
}

// objectOf writes members as a JSON object.
func objectOf(members ...member) string {
	out := []byte{'{'}
	for i, m := range members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendString(out, m.name), ':'), m.value.Raw...)
	}
	return frozen(append(out, '}'))
}
