package contradiction

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// Extract returns the claims of a note or a JSON document, in order.
func Extract(text string) []Claim { return ExtractEntry("", text) }

// ExtractEntry is Extract for a stored entry, whose key may say what it is about: the plans under
// "acme" and "globex" do not conflict, while those under "note-1" and "note-2" do.
func ExtractEntry(key, text string) []Claim {
	var e extractor
	if key != "" {
		e.outline.open(heading{rank: rankEntry, text: key, title: true})
	}
	if prose.IsJSON(text) {
		root := gjson.Parse(text)
		root.Index = len(text) - len(strings.TrimLeft(text, " \t\r\n"))
		e.container(root, 0, false)
	} else {
		e.note(text)
	}
	return e.claims
}

type extractor struct {
	outline outline
	claims  []Claim
}

func (e *extractor) note(text string) {
	var previous prose.Line
	first, labelled := true, false
	for line := range prose.Lines(text) {
		if line.Text == "" {
			// A label reaches over the empty line right after it, and no further.
			if previous.Text != "" && !labelled {
				e.outline.close(rankLabel)
			}
			previous = line
			continue
		}
		labelled = false
		switch rank := headingRank(line, previous); {
		case rank > 0 && (line.Text[0] == '=' || line.Text[0] == '-'):
			e.outline.open(heading{rank: rank, text: previous.Text})
		case rank > 0:
			e.outline.open(heading{rank: rank, text: line.Text, title: first && rank == 1})
			labelled = rank == rankLabel
		default:
			e.outline.close(rankParent + line.Indent)
			if before := len(e.claims); !e.statement(line) && len(e.claims) == before && previous.Text == "" && isCaption(line) {
				e.outline.open(heading{rank: rankLabel, text: line.Text})
			}
			e.outline.open(heading{rank: rankParent + line.Indent, text: line.Text})
		}
		previous, first = line, false
	}
}

// headingRank is 0 for a line that heads nothing.
func headingRank(line, previous prose.Line) int {
	text := line.Text
	switch last := text[len(text)-1]; {
	case line.Bullet || line.Indent > 0 && text[0] != '#':
		return 0
	case text[0] == '#':
		return min(6, len(text)-len(strings.TrimLeft(text, "#")))
	case text[0] == '[' && last == ']' && !strings.Contains(text, ":"):
		return 6
	case previous.Text != "" && strings.HasPrefix(text, "==="):
		return 1
	case previous.Text != "" && strings.HasPrefix(text, "---") && isCaption(previous):
		return 2
	case last == ':', last == '*' && strings.HasPrefix(text, "**") && strings.Count(text, "**") == 2 && !strings.Contains(text, ": "):
		return rankLabel
	}
	return 0
}

// isCaption is true of a name on a line of its own.
func isCaption(line prose.Line) bool {
	return !line.Bullet && len(line.Text) <= 32 && strings.Count(line.Text, " ") < 3 && !strings.ContainsAny(line.Text, ".:=!?")
}

// statement reads one line, and reports whether it had the form key: value.
func (e *extractor) statement(line prose.Line) bool {
	text := line.Text
	if text[0] == '{' || text[0] == '|' || text[0] == '>' || text[0] == '<' {
		return false
	}
	at := pairSeparator(text)
	if at > 0 && (text[at] == ':' || line.Indent == 0 || line.Bullet) && e.pair(line, at) {
		return true
	}
	e.sentences(text, line.Start)
	return false
}

// pairSeparator finds the : or = that ends a key, or gives -1.
func pairSeparator(text string) int {
	head := text[:min(len(text)-1, longestKey+8)]
	at := strings.IndexByte(head, ':')
	if equals := strings.IndexByte(head, '='); equals >= 0 && (at < 0 || equals < at) {
		at = equals
	}
	if at < 0 || text[at+1] == '/' && text[at] == ':' || text[at+1] == '=' || text[at+1] == ':' || len(text)-at > 2*longestValue {
		return -1
	}
	return at
}

func (e *extractor) pair(line prose.Line, at int) bool {
	key, value := strings.Trim(line.Text[:at], " \t*`_"), bareValue(line.Text[at+1:])
	if value == "" || key == "" || key[0] >= '0' && key[0] <= '9' || strings.Contains(key, " is ") {
		return false
	}
	if len(key) <= 5 && identities()[prose.Stem(strings.ToLower(key))] {
		e.outline.open(heading{rank: rankIdentity, text: value})
		return true
	}
	return e.add(keyWords(key), key, value, line.Start, line.Start+len(line.Text))
}

func (e *extractor) add(words []prose.Word, key, value string, start, end int) bool {
	if words == nil || valueWords(value) == nil {
		return false
	}
	e.claims = append(e.claims, Claim{
		Key: strings.Clone(key), Value: strings.Clone(value), Start: start, End: end,
		key: hashWords(words), subject: e.outline.subject(words),
	})
	return true
}

// container reads a JSON object or array. Records in an array are a list, so only their sentences count.
func (e *extractor) container(node gjson.Result, depth int, listed bool) {
	const deepest = 8
	rank := rankParent + 2*depth
	for _, identity := range [...]string{"name", "id", "title", "user_id"} {
		if name := node.Get(identity); node.IsObject() && name.Exists() && (depth == 0 || identity != "id") {
			e.outline.open(heading{rank: rank, text: name.String()})
			break
		}
	}
	defer e.outline.close(rank)
	listed = listed || node.IsArray()
	node.ForEach(func(key, value gjson.Result) bool {
		switch start, end := value.Index, value.Index+len(value.Raw); {
		case value.Type == gjson.JSON && depth < deepest:
			e.outline.open(heading{rank: rank + 1, text: key.Str})
			e.container(value, depth+1, listed)
			e.outline.close(rank + 1)
		case value.Type == gjson.JSON, prose.Bookkeeping(key.Str), identities()[prose.Stem(key.Str)]:
		case !listed && e.add(keyWords(key.Str), key.Str, bareValue(value.String()), key.Index, end):
		case value.Type == gjson.String:
			before := len(e.claims)
			for sentence := range prose.Sentences(value.Str) {
				e.sentences(sentence, 0)
			}
			for i := before; i < len(e.claims); i++ {
				e.claims[i].Start, e.claims[i].End = start, end
			}
		}
		return true
	})
}
