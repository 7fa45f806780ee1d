package connect

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"
)

// ErrNotRewritable says that a record is not a stretch of a text file that can change on its own.
var ErrNotRewritable = errors.New("only notes, JSON and JSONL files can be changed, and only a whole record at a time")

// Rewrite returns a file's content with one of its records given another JSON value, or removed if
// that is empty. All else, the encoding and line ends included, stays as it is.
func Rewrite(content []byte, record Record, value string) ([]byte, error) {
	text, wide := string(content), wideEncoding(string(content[:min(len(content), chunkBytes+1)]))
	if wide != nil {
		decoded, err := wide.NewDecoder().String(text)
		if again, _ := wide.NewEncoder().String(decoded); err != nil || again != text {
			return nil, ErrNotRewritable
		}
		text = decoded
	}
	body := strings.TrimPrefix(text, byteOrderMark)
	if record.Part != "" || record.Start >= record.End || record.End > int64(len(body)) {
		return nil, ErrNotRewritable
	}
	edit := edit{before: body[:record.Start], old: body[record.Start:record.End], after: body[record.End:]}
	rewrite := edit.json
	if quote(strings.ReplaceAll(edit.old, "\r\n", "\n")) == record.Value {
		rewrite = edit.prose
	}
	changed, err := rewrite(record.Value, value)
	if err != nil {
		return nil, err
	}
	if changed = text[:len(text)-len(body)] + changed; wide != nil {
		changed, err = wide.NewEncoder().String(changed)
	}
	return []byte(changed), err
}

// An edit is a text around the stretch that holds a record.
type edit struct{ before, old, after string }

// startsLine and endsLine report whether the stretch has its lines to itself.
func (e edit) startsLine() bool { return e.before == "" || strings.HasSuffix(e.before, "\n") }

func (e edit) endsLine() bool {
	rest, _, _ := strings.Cut(e.after, "\n")
	return strings.TrimSpace(rest) == ""
}

// withoutLines removes the stretch's lines, and the separator that would be left over.
func (e edit) withoutLines() string {
	before := e.before
	_, after, _ := strings.Cut(e.after, "\n")
	nextLine, rest, _ := strings.Cut(after, "\n")
	lastLine := before[strings.LastIndexByte(strings.TrimSuffix(before, "\n"), '\n')+1:]
	last, next := strings.TrimSpace(lastLine), strings.TrimSpace(nextLine)
	switch {
	case after != "" && (next == "" && last == "" || next == "§" && (last == "§" || before == "")):
		after = rest
	case after == "" && (last == "" || last == "§"):
		before = strings.TrimSuffix(before, lastLine)
	}
	return before + after
}

func (e edit) prose(_, value string) (string, error) {
	replacement := gjson.Parse(value)
	switch {
	case !e.startsLine() || !e.endsLine() || value != "" && replacement.Type != gjson.String:
		return "", ErrNotRewritable
	case value == "":
		return e.withoutLines(), nil
	case strings.Contains(e.before, "\r\n") || strings.Contains(e.old+e.after, "\r\n"):
		replacement.Str = strings.ReplaceAll(replacement.Str, "\n", "\r\n")
	}
	return e.before + replacement.Str + e.after, nil
}

func compact(raw string) string { return frozen(pretty.Ugly([]byte(raw))) }

func (e edit) json(old, value string) (string, error) {
	if _, valid := appendJSON(nil, e.old); !valid {
		return "", ErrNotRewritable
	}
	old = compact(old)
	if compact(e.old) == old {
		return e.wholeJSON(value), nil
	}
	var found []jsonPlace
	findJSON(gjson.Parse(e.old), "", old, &found)
	// With two alike, there is no telling which one the record is.
	if len(found) != 1 {
		return "", ErrNotRewritable
	}
	var changed string
	var err error
	switch at := found[0]; {
	case value == "" && (at.element || at.wrapped):
		changed, err = sjson.Delete(e.old, at.path)
	case value == "" && old[0] == '"':
		// The program that reads the file expects the field.
		changed, err = sjson.SetRaw(e.old, at.path, `""`)
	case value == "":
		changed, err = sjson.SetRaw(e.old, at.path, "{}")
	case at.wrapped:
		changed, err = sjson.SetRaw(e.old, at.path, gjson.Get(value, "*").Raw)
	default:
		changed, err = sjson.SetRaw(e.old, at.path, value)
	}
	if _, valid := appendJSON(nil, changed); err != nil || !valid || changed == e.old {
		return "", ErrNotRewritable
	}
	return e.before + changed + e.after, nil
}

func (e edit) wholeJSON(value string) string {
	before, after := strings.TrimRight(e.before, blank), strings.TrimLeft(e.after, blank)
	switch {
	case value != "":
		return e.before + value + e.after
	case strings.HasPrefix(after, ","):
		return e.before + strings.TrimLeft(after[1:], blank)
	case strings.HasPrefix(after, "]"):
		return strings.TrimSuffix(before, ",") + e.after
	case before == "" && after == "" && strings.HasPrefix(e.old, "{"):
		// An empty file is no JSON document.
		return e.before + "{}" + e.after
	case e.startsLine() && e.endsLine():
		return e.withoutLines()
	}
	return e.before + e.after
}

// A jsonPlace is an array's element or an object's member, which is wrapped if the record is an
// object of that member alone.
type jsonPlace struct {
	path             string
	element, wrapped bool
}

func findJSON(in gjson.Result, path, wanted string, found *[]jsonPlace) {
	index := 0
	in.ForEach(func(name, value gjson.Result) bool {
		at := jsonPlace{path: path + gjson.Escape(name.Str), element: in.IsArray()}
		if at.element {
			at.path = path + strconv.Itoa(index)
		}
		index++
		raw := compact(value.Raw)
		if at.wrapped = !at.element && "{"+quote(name.Str)+":"+raw+"}" == wanted; at.wrapped || raw == wanted {
			*found = append(*found, at)
		} else if value.Type == gjson.JSON && len(raw) > len(wanted) && strings.Count(path, ".") < maxDepth {
			findJSON(value, at.path+".", wanted, found)
		}
		return true
	})
}
