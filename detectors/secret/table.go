package secret

import "strings"

// readColumn reads the cells under a label that heads a column of a Markdown or CSV table.
func (s *scan) readColumn(l label) (found bool) {
	const longestHeader = 300
	if l.vague || l.start >= s.rowsStart && l.start < s.rowsEnd {
		return false
	}
	from := max(0, l.start-longestHeader)
	before := s.text[from:l.start]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, ok := strings.Cut(s.text[l.end:min(len(s.text), l.end+longestHeader)], "\n")
	separator := columnSeparator(before, after)
	if !ok || separator == "" {
		return false
	}
	column := strings.Count(before, separator)
	columns := column + strings.Count(after, separator)
	at := l.end + len(after) + 1
	for row := range strings.Lines(s.text[at:]) {
		if strings.Count(row, separator) != columns {
			break
		}
		cells := strings.SplitAfter(row, separator)
		start := at + len(strings.Join(cells[:column], ""))
		cell := strings.TrimRight(cells[column], separator+" \r\n\"`")
		padding := len(cell) - len(strings.TrimLeft(cell, " \"`"))
		found = s.judge(l, value{start: start + padding, end: start + len(cell)}) || found
		at += len(row)
	}
	// Other labels in this header head columns too, but those in its rows do not.
	s.rowsStart, s.rowsEnd = l.end+len(after), at
	return found
}

// columnSeparator is what parts the cells of the line that holds a label, if it is a table's header.
func columnSeparator(before, after string) string {
	if strings.HasSuffix(strings.TrimRight(nameTrimmed(before), "* "), "|") && strings.HasPrefix(strings.TrimLeft(after, "* "), "|") {
		return "|"
	}
	if strings.Contains(before+after, ", ") || strings.ContainsAny(before+after, "(={:") {
		return ""
	}
	before, after = strings.TrimSuffix(nameTrimmed(before), `"`), strings.TrimRight(strings.TrimPrefix(after, `"`), "\r")
	for _, separator := range [...]string{",", ";", "\t"} {
		if strings.HasPrefix(after, separator) || after == "" && strings.HasSuffix(before, separator) && strings.TrimSpace(before) != "" {
			return separator
		}
	}
	return ""
}

// nameTrimmed drops the words that a header's cell has before its label: the "Admin" of "Admin password".
func nameTrimmed(before string) string {
	return before[:nameStringBytes.Start(before, len(before), 32)]
}
