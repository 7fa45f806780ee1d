package prose

import (
	"strings"

	"github.com/tidwall/gjson"
)

// IsJSON reports whether text is one JSON object or array.
func IsJSON(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[') && gjson.Valid(text)
}

// Bookkeeping reports whether a JSON key records when or as what a value was saved, and not a fact.
func Bookkeeping(key string) bool {
	switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
	case "updatedat", "createdat", "modifiedat", "lastupdated", "lastmodified", "lastseen", "timestamp", "etag":
		return true
	}
	return false
}

// Flatten writes JSON as one line per value, so that its layout and the order of its keys make no
// difference. With labels, each line starts with its keys. Other text comes back as it is.
func Flatten(text string, labels bool) string {
	if !IsJSON(text) {
		return text
	}
	f := flattener{labels: labels}
	f.out.Grow(len(text))
	f.walk(gjson.Parse(text), "", 0)
	return f.out.String()
}

type flattener struct {
	out    strings.Builder
	labels bool
}

func (f *flattener) walk(value gjson.Result, label string, depth int) {
	// Each level reads its content again, and each line repeats its label.
	const deepest, longestLabel = 12, 64
	if value.Type != gjson.JSON || depth == deepest {
		if f.labels && label != "" {
			f.out.WriteString(label)
			f.out.WriteString(": ")
		}
		if value.Type == gjson.String {
			f.out.WriteString(value.Str)
		} else {
			f.out.WriteString(value.Raw)
		}
		f.out.WriteByte('\n')
		return
	}
	if f.labels && depth > 0 && value.IsObject() {
		// A record's name keeps its fields apart from those of its neighbours.
		label += " " + value.Get("name").Str
	}
	value.ForEach(func(key, child gjson.Result) bool {
		if !Bookkeeping(key.Str) {
			path := strings.TrimSpace(label + " " + key.Str)
			f.walk(child, path[max(0, len(path)-longestLabel):], depth+1)
		}
		return true
	})
}
