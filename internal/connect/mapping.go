package connect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// value maps an item by its store's shape, or else as it stands.
func (c *recordConsumer) value(it item) {
	if it.whole && strings.HasPrefix(it.json.Str, "{") {
		if inner, valid := appendJSON(nil, it.json.Str); valid {
			it = it.of(frozen(inner))
			it.whole = true
		}
	}
	switch {
	case c.stop != nil, len(it.members) > 0 && c.byShape(it):
	case it.whole && it.json.IsObject():
		c.document(it)
	default:
		c.generic(it)
	}
}

// document maps an object that holds records: its lists' objects, its objects, and all the rest as one.
func (c *recordConsumer) document(it item) {
	it.Store = cmp.Or(it.Store, "JSON")
	var plain []member
	for _, m := range it.members {
		switch {
		case m.value.IsArray() && m.value.Get("0").IsObject():
			for _, element := range m.value.Array() {
				child := it.of(element.Raw)
				child.group = m.name
				c.value(child)
			}
		case m.value.IsObject() && len(m.value.Raw) > len("{}"):
			record := it.Record
			record.Key = m.name
			c.put(record, objectOf(m))
		default:
			plain = append(plain, m)
		}
	}
	it.Key = "document"
	if len(plain) == len(it.members) && len(plain) > 0 {
		c.put(it.Record, it.json.Raw)
		return
	}
	c.others(it.Record, plain)
}

// generic makes one record of the whole item, with the names, times and authors that are usual.
func (c *recordConsumer) generic(it item) {
	record := it.Record
	record.Store = cmp.Or(transcriptStore(&it), record.Store, "JSON")
	record.Path = joinPath(record.Path, it.group)
	if record.Deleted = record.Deleted || it.past; it.past {
		record.Path = joinPath(record.Path, deletedPath)
	}
	record.Key = it.first("uuid", "id", "_id", "key")
	if len(it.key) > 0 {
		parts := make([]string, len(it.key))
		for i, column := range it.key {
			parts[i] = it.first(column)
		}
		record.Key = joinPath(parts...)
	}
	record.Session = cmp.Or(it.first("sessionId", "session_id", "thread_id"), record.Session)
	record.Role = roleOf(&it)
	record.Author = cmp.Or(it.first("agentId", "agent_id", "author", "author.name"), record.Role, record.Author)
	record.Time = it.when("timestamp", "updated_at", "created_at", "create_time", "generated_at")
	c.put(record, it.json.Raw)
}

// put sends a record with a JSON value, in pieces if that is too large.
func (c *recordConsumer) put(record Record, raw string) {
	if strings.Contains(raw, "\n") {
		raw = frozen(pretty.Ugly([]byte(raw)))
	}
	if !utf8.ValidString(raw) {
		raw = strings.ToValidUTF8(raw, "\uFFFD")
	}
	if len(raw) <= c.MaxValue && !nestsDeeply(raw) {
		record.Value = raw
		c.send(record)
		c.keepInSight(record)
		return
	}
	if raw[0] == '"' {
		raw = gjson.Parse(raw).Str
	}
	record.Path = joinPath(record.Path, record.Key)
	record.Key, record.Number, record.Past = "", 0, false
	_ = c.prose(record, &stream{head: raw, ended: true})
}

// keepInSight repeats a replaced value that holds a match as deleted text. The next version would
// otherwise resolve its findings while it is still on disk.
func (c *recordConsumer) keepInSight(record Record) {
	if !record.Past || record.Scope != "" || c.Matches == nil || len(c.Matches(cmp.Or(gjson.Parse(record.Value).Str, record.Value))) == 0 {
		return
	}
	record.Path, record.Key = joinPath(record.Path, deletedPath), record.Key+" (version "+strconv.FormatInt(record.Number, 10)+")"
	record.Deleted, record.Number, record.Past = true, 0, false
	c.send(record)
}

// maxDepth is within what a store's entries may have.
const maxDepth = 64

func nestsDeeply(raw string) bool {
	if strings.Count(raw, "{")+strings.Count(raw, "[") <= maxDepth {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(raw) && depth <= maxDepth; i++ {
		switch b := raw[i]; {
		case b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{', b == '[':
			depth++
		case b == '}', b == ']':
			depth--
		}
	}
	return depth > maxDepth
}

// fact sends the value at path as the record's own, and whatever else the item says as a record
// beside it. labels names the members that hold the store's own bookkeeping.
func (c *recordConsumer) fact(it item, path string, labels ...string) {
	c.put(it.Record, cmp.Or(it.get(path).Raw, "null"))
	c.others(it.Record, without(it.members, path), labels...)
}

// without drops the first member at a dotted path, which is the one that get finds.
func without(members []member, path string) []member {
	name, below, nested := strings.Cut(path, ".")
	i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
	if i < 0 {
		return members
	}
	members = slices.Clone(members)
	if !nested {
		return slices.Delete(members, i, i+1)
	}
	members[i].value = gjson.Parse(objectOf(without(item{}.of(members[i].value.Raw).members, below)...))
	return members
}

// others sends the members that could hold anything worth finding, so that no mapping hides a field.
func (c *recordConsumer) others(record Record, members []member, labels ...string) {
	if members = c.telling(&record, members, labels, 0); len(members) > 0 {
		if record.Key != "" {
			record.Key += " (other fields)"
		}
		c.put(record, objectOf(members...))
	}
}

func (c *recordConsumer) telling(record *Record, members []member, labels []string, depth int) (kept []member) {
	for _, m := range members {
		if m.value.IsObject() && depth < 2 {
			inner := c.telling(record, item{}.of(m.value.Raw).members, labels, depth+1)
			m.value = gjson.Parse(objectOf(inner...))
		}
		if labelled := slices.Contains(labels, m.name); !labelled && !isFieldName(m.name) || !c.isBookkeeping(record, m.name, m.value, labelled) {
			kept = append(kept, m)
		}
	}
	return kept
}

func isFieldName(name string) bool {
	return len(name) <= 24 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == "" || uuid.Validate(name) == nil
}

// isBookkeeping reports whether a value is empty, a time or a vector; or, if it is labelled as the
// store's own, an id, a digest, a single short word or one of the record's names.
func (c *recordConsumer) isBookkeeping(record *Record, name string, value gjson.Result, labelled bool) bool {
	switch {
	case value.IsObject():
		return value.Raw == "{}"
	case value.IsArray():
		labelled = labelled || name == "vector" || name == "embedding"
		return !slices.ContainsFunc(value.Array(), func(v gjson.Result) bool { return v.IsArray() || !c.isBookkeeping(record, "", v, labelled) })
	case value.Type == gjson.Number:
		return labelled || len(value.Raw) < 4 || strings.Contains(value.Raw, ".") || strings.HasSuffix(name, "_at")
	case value.Str == "", !parseTime(value).IsZero():
		return true
	}
	text := value.Str
	if !labelled || strings.ContainsAny(text, blank) {
		return false
	}
	if len(text) < len("123-45-6789") || uuid.Validate(text) == nil || strings.Trim(text, "0123456789abcdef") == "" && len(text)%32 == 0 {
		return true
	}
	named := text == record.Key || text == record.Author || text == record.Session || strings.Contains(record.Path, strings.ReplaceAll(text, ".", "/")) ||
		strings.Contains(record.Path, text)
	// A name is masked but raises no finding, so one that holds something is also kept as a field.
	// People are often known by their email address, which is no news.
	isEmail := strings.Count(text, "@") == 1 && !strings.ContainsAny(text, ":=")
	return named && (isEmail || c.Matches == nil || len(c.Matches(text)) == 0)
}

// when returns the first of the paths that holds a time, or else the time that the item has.
func (it *item) when(paths ...string) time.Time {
	for _, path := range paths {
		if at := parseTime(it.get(path)); !at.IsZero() {
			return at
		}
	}
	return it.Time
}

// parseTime reads ISO 8601, taken as UTC if it has no zone, and seconds or milliseconds since 1970.
func parseTime(value gjson.Result) time.Time {
	if value.Type == gjson.Number {
		switch n := value.Num; {
		case 1e8 < n && n < 1e10:
			return time.UnixMicro(int64(n * 1e6)).UTC()
		case 1e11 < n && n < 1e13:
			return time.UnixMicro(int64(n * 1e3)).UTC()
		}
	}
	text := value.Str
	if len(text) < len(time.DateOnly) || len(text) > 40 || text[4] != '-' {
		return time.Time{}
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z07", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC()
		}
	}
	return time.Time{}
}

func parseConfidence(value gjson.Result) *float64 {
	confidence, err := strconv.ParseFloat(value.String(), 64)
	if err != nil || !(0 <= confidence && confidence <= 1) {
		return nil
	}
	return &confidence
}
