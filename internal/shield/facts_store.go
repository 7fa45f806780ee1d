package shield

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/contradiction"
	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// noteFields are where a record of no known store keeps its words.
var noteFields = []string{"memory", "text", "content", "fact", "note", "value"}

func isTable(text connect.Text) bool { return strings.Contains(text.Part, "table ") }

// mayBeStore says from a file's first text whether it is worth reading again, as records. Only
// records tell whose a fact is, and whether it is still current.
func mayBeStore(first connect.Text) bool {
	head := strings.TrimLeft(first.Body[:min(len(first.Body), 16<<10)], " \t\r\n")
	if !strings.HasPrefix(head, "{") && !strings.HasPrefix(head, "[") {
		return isTable(first)
	}
	hasField := func(name string) bool { return strings.Contains(head, `"`+name+`"`) }
	return isTable(first) || slices.ContainsFunc(noteFields, hasField) || slices.ContainsFunc([]string{"payload", "observations", "entity_path", "blocks"}, hasField)
}

// wordsOf returns what a record states, and whether it is of a kind that states facts. A
// transcript does not: people change their minds as they talk.
func wordsOf(record connect.Record) (words string, states bool) {
	switch value := gjson.Parse(record.Value); record.Store {
	case "mem0", "AMFS", "LangGraph", "MCP memory", "Letta", "Graphiti", "Chroma", "Qdrant":
		if value.Type == gjson.String {
			return value.Str, true
		}
		if strings.HasSuffix(record.Key, "(other fields)") {
			return "", true
		}
		return record.Value, true
	case "JSON", "SQLite", "Postgres":
		for _, field := range noteFields {
			if note := value.Get(field); note.Type == gjson.String && record.Role == "" {
				return note.Str, true
			}
		}
	}
	return "", false
}

// scopeOf names the records that a record can conflict with: one user's, in one store.
func scopeOf(file connect.File, record connect.Record) string {
	switch record.Store {
	case "AMFS":
		return record.Scope + "\x00" + record.Path
	case "mem0":
		user, _, _ := strings.Cut(record.Path, "/")
		return file.Path + "\x00" + user
	}
	return file.Path + "\x00" + record.Path + "\x00" + gjson.Get(record.Value, "user_id").String()
}

// inStore passes on a store's statements in batches, and reports whether the file was a store.
func (f *facts) inStore(ctx context.Context, file connect.File, tables bool, use func([]statement) error) (bool, error) {
	const batch, patience = 512, 16
	var statements []statement
	var in *origin
	isStore, seen, noStore := false, 0, errors.New("not a store")
	// What cannot be read has been reported already.
	err := connect.Mapper{Skipped: func(connect.Skip) {}}.Records(ctx, file, func(record connect.Record) error {
		words, states := wordsOf(record)
		if seen, isStore = seen+1, isStore || states; !isStore && !tables && seen == patience {
			return noStore
		}
		if words == "" || record.Past || record.Deleted || record.Removed {
			return nil
		}
		if in == nil || in.part != record.Part {
			in = &origin{file.Path, strings.Clone(record.Part)}
		}
		s := statement{scope: scopeOf(file, record), document: file.Path + strconv.Itoa(seen), spot: spot{in, record.Line}}
		if statements = f.inEntry(statements, s, record.Key, words); len(statements) < batch {
			return nil
		}
		full := statements
		statements = nil
		return use(full)
	})
	if err != nil && !errors.Is(err, noStore) {
		return isStore, err
	}
	return isStore, use(statements)
}

func (f *facts) inEntry(statements []statement, s statement, key, words string) []statement {
	words = seal(words, f.masker.Scan(words)).text
	if f.wants(detectors.Anomaly) {
		statements = appendSketch(statements, s, words)
	}
	if f.wants(detectors.Contradiction) {
		for _, claim := range contradiction.ExtractEntry(key, words) {
			s.claim = &claim
			statements = append(statements, s)
		}
	}
	return statements
}
