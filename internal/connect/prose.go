package connect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// A block that has grown past softBlock ends at a line chosen by its content, so that an insertion
// moves few ends. None grows past hardBlock.
const (
	softBlock = 2 << 10
	hardBlock = 16 << 10
)

// A block is a heading, a paragraph, a list item, a piece of code or front matter.
type block struct {
	Span
	heading bool
	// fence is the mark that ends the code that the block starts in.
	fence string
}

// prose maps text to a record for each block.
func (c *recordConsumer) prose(record Record, s *stream) error {
	record.Store = cmp.Or(record.Store, "text")
	in := &cursor{stream: s, line: record.Line, offset: record.Start}
	fence := ""
	if record.Start == 0 && frontMatter(s.head) != "" {
		fence = "\x00"
	}
	for c.stop == nil {
		window := in.head
		blocks := splitBlocks(window, fence)
		var matches []Span
		if c.Matches != nil && len(blocks) > 1 {
			matches = c.Matches(window)
			blocks = mergeAcross(blocks, matches)
		}
		passed, upTo := 0, len(window)
		for _, b := range blocks {
			// What follows the window may belong to its last blocks.
			if !in.ended && b.End > len(window)-overlapBytes && len(window)-b.Start < maxJSONValue {
				upTo, fence = b.Start, b.fence
				break
			}
			in.pass(b.Start - passed)
			passed = b.Start
			text := strings.ReplaceAll(window[b.Start:b.End], "\r\n", "\n")
			if b.heading {
				if record.Title = ""; len(blocks) > 1 && !overlaps(matches, b.Span) {
					record.Title = strings.Trim(text, "# ")
				}
			}
			record.Line, record.Start, record.End, record.Value = in.line, in.offset, in.offset+int64(b.End-b.Start), quote(text)
			c.send(record)
		}
		if in.ended {
			break
		}
		in.pass(upTo - passed)
		in.more()
	}
	return s.err
}

// splitBlocks finds the blocks of text, which starts within the given fence. A fence of NUL says
// that it opens with front matter.
func splitBlocks(text, fence string) (blocks []block) {
	open, next := false, 0
	for line := range strings.Lines(text) {
		start := next
		next += len(line)
		content := strings.TrimSpace(line)
		inCode := fence != ""
		// Hermes puts a section sign between entries.
		if content == "" || content == "§" && !inCode {
			open = open && inCode
			continue
		}
		opens := !inCode && (strings.HasPrefix(content, "```") && !strings.Contains(strings.TrimLeft(content, "`"), "`") || strings.HasPrefix(content, "~~~"))
		heading := !inCode && line[0] == '#' && strings.HasPrefix(strings.TrimLeft(line, "#"), " ")
		end := start + len(strings.TrimRight(line, blank))
		if open {
			size := end - blocks[len(blocks)-1].Start
			open = !opens && !heading && (inCode || !isListItem(line)) && size <= hardBlock && (size <= softBlock || digestOf(content)%8 != 0)
		}
		if !open {
			for ; end-start > hardBlock; heading = false {
				cut := start + wordStartNear(text[start:], hardBlock)
				blocks, start = append(blocks, block{Span: Span{start, cut}, fence: fence}), cut
			}
			blocks = append(blocks, block{Span: Span{Start: start}, heading: heading, fence: fence})
		}
		blocks[len(blocks)-1].End, open = end, !heading
		switch {
		case opens:
			fence = content[:3]
		case fence == "\x00":
			fence = "---"
		case inCode && strings.HasPrefix(content, fence):
			fence, open = "", false
		}
	}
	return blocks
}

// wordStartNear returns a place shortly before at that cuts no word, or else no character.
func wordStartNear(text string, at int) int {
	if i := strings.LastIndexAny(text[at/2:at], " ,"); i >= 0 {
		return at/2 + i + 1
	}
	return lineStartNear(text, at, 0)
}

// isListItem reports whether a line opens an item of a list that is not within another.
func isListItem(line string) bool {
	rest := strings.TrimLeft(line, "0123456789")
	if len(rest) < 2 || rest[1] != ' ' {
		return false
	}
	if len(rest) == len(line) {
		return strings.IndexByte("-*+", rest[0]) >= 0
	}
	return rest[0] == '.' || rest[0] == ')'
}

// mergeAcross joins the blocks that a match runs across.
func mergeAcross(blocks []block, matches []Span) []block {
	slices.SortFunc(matches, func(a, b Span) int { return a.Start - b.Start })
	merged, reach := blocks[:0], 0
	for _, b := range blocks {
		if last := len(merged) - 1; last >= 0 && reach > b.Start {
			merged[last].End, merged[last].heading = b.End, false
		} else {
			merged = append(merged, b)
		}
		for ; len(matches) > 0 && matches[0].Start < b.End; matches = matches[1:] {
			reach = max(reach, matches[0].End)
		}
	}
	return merged
}

func overlaps(matches []Span, span Span) bool {
	return slices.ContainsFunc(matches, func(m Span) bool { return m.Start < span.End && span.Start < m.End })
}

// frontMatter returns the YAML that text opens with, if any.
func frontMatter(text string) string {
	if !strings.HasPrefix(text, "---\n") && !strings.HasPrefix(text, "---\r\n") {
		return ""
	}
	matter, _, closed := strings.Cut(text[3:min(len(text), sampleBytes)], "\n---")
	if !closed {
		return ""
	}
	return matter
}

// withFrontMatter adds what Claude Code records about a note.
func withFrontMatter(record Record, text string) Record {
	type origin struct {
		Session  string `yaml:"originSessionId"`
		Modified string `yaml:"modified"`
	}
	var fields struct {
		Top      origin `yaml:",inline"`
		Metadata origin `yaml:"metadata"`
	}
	if matter := frontMatter(text); !strings.Contains(matter, "originSessionId") || yaml.Unmarshal([]byte(matter), &fields) != nil {
		return record
	}
	found := cmp.Or(fields.Top, fields.Metadata)
	record.Store, record.Session = "Claude Code", found.Session
	record.Time = cmp.Or(parseTime(gjson.Result{Str: found.Modified}), record.Time)
	return record
}
