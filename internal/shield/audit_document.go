package shield

import (
	"context"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// A document is one section of a snapshot, held in memory.
type document struct {
	section
	// text has LF line ends, a final one included.
	text string
	// starts holds the offset of each line, and of the end. It is made when first needed.
	starts []int
	// blocks holds the matches of each block of text that has been scanned.
	blocks [][]detectors.Match
}

// A line is a line of a document, by its index.
type line struct {
	doc   *document
	index int
}

func (l line) span() (start, end int) { return l.doc.starts[l.index], l.doc.starts[l.index+1] - 1 }

func (l line) text() string {
	start, end := l.span()
	return l.doc.text[start:end]
}

// lines indexes the document and returns its length in lines.
func (d *document) lines() int {
	if d.starts == nil {
		d.starts = make([]int, 1, strings.Count(d.text, "\n")+1)
		for text := range strings.Lines(d.text) {
			d.starts = append(d.starts, d.starts[len(d.starts)-1]+len(text))
		}
		d.blocks = make([][]detectors.Match, len(d.text)/blockBytes+1)
	}
	return len(d.starts) - 1
}

// Only the blocks that hold a change are scanned, each with a margin for matches that cross its edges.
const blockBytes, blockMargin = 256 << 10, 32 << 10

// scanBlock finds the matches that touch a block, once. Different blocks may be scanned at once.
func (d *document) scanBlock(block int, detect func(string) []detectors.Match) []detectors.Match {
	if d.blocks[block] != nil {
		return d.blocks[block]
	}
	start, end := block*blockBytes, (block+1)*blockBytes
	from, to := max(0, start-blockMargin), min(len(d.text), end+blockMargin)
	if from > 0 {
		from += strings.IndexByte(d.text[from:start-blockMargin/2], '\n') + 1
	}
	matches := []detectors.Match{}
	for _, m := range detect(d.text[from:to]) {
		if m.Start, m.End = m.Start+from, m.End+from; m.Start < end && m.End > start {
			matches = append(matches, m)
		}
	}
	d.blocks[block] = matches
	return matches
}

// matches returns the matches that touch the line, in order, with spans within it.
func (l line) matches(detect func(string) []detectors.Match) []detectors.Match {
	start, end := l.span()
	var touching []detectors.Match
	for block := start / blockBytes; block <= end/blockBytes; block++ {
		for _, m := range l.doc.scanBlock(block, detect) {
			if m.Start >= end {
				break
			}
			if m.End > start {
				m.Start, m.End = max(m.Start, start)-start, min(m.End, end)-start
				touching = append(touching, m)
			}
		}
	}
	slices.SortStableFunc(touching, byStart)
	return touching
}

// A library collects a snapshot's documents.
type library struct {
	documents []*document
	texts     map[section]*strings.Builder
	current   *strings.Builder
	// unread lists the files that the snapshot could not read, with the reason.
	unread []string
	last   section
}

func loadSnapshot(ctx context.Context, path string) (*library, error) {
	l := &library{texts: map[section]*strings.Builder{}}
	if err := readSnapshot(ctx, path, l); err != nil {
		return nil, err
	}
	for _, doc := range l.documents {
		doc.text = strings.ReplaceAll(strings.TrimPrefix(l.texts[doc.section].String(), "\uFEFF"), "\r\n", "\n")
		if doc.text != "" && !strings.HasSuffix(doc.text, "\n") {
			doc.text += "\n"
		}
	}
	l.texts, l.current = nil, nil
	return l, nil
}

func (l *library) section(next section) error {
	if l.texts[next] == nil {
		l.texts[next] = &strings.Builder{}
		l.documents = append(l.documents, &document{section: next})
	}
	l.current, l.last = l.texts[next], next
	return nil
}

func (l *library) content(text string) error {
	l.current.WriteString(text)
	return nil
}

func (l *library) status(status string) error {
	switch last := len(l.documents) - 1; {
	case strings.HasPrefix(status, unreadablePrefix):
		l.unread = append(l.unread, l.last.String()+" "+status)
	case status == missingStatus && l.current.Len() == 0 && last >= 0 && l.documents[last].section == l.last:
		l.documents = l.documents[:last]
	}
	return nil
}

func (l *library) lineCount() (count int) {
	for _, doc := range l.documents {
		count += strings.Count(doc.text, "\n")
	}
	return count
}
