package connect

import "strings"

// maxColumns is the widest row that is put back together.
const maxColumns = 64

// separateColumns appends part of a SQLite page with the rows that can still be made out written a
// column to a line. SQLite stores them with nothing between, so a secret would run into its neighbours.
func separateColumns(out []byte, data string) []byte {
	var row cell
	copied := 0
	for at := 0; at+minRun < len(data); at++ {
		// A row's header is hardly ever eight printable bytes.
		if isPrintableWord(data[at:]) && isPrintableWord(data[at+3:]) {
			at += 3
			continue
		}
		if !row.readIntact(data, at) && !row.readFreed(data, at) {
			continue
		}
		out = append(append(out, data[copied:at]...), 0)
		at = row.body
		for _, kind := range row.kinds[:row.count] {
			end := at + int(columnSize(kind))
			if end > len(data) {
				// The rest is on other pages.
				break
			}
			if kind > 13 {
				out = append(append(out, data[at:end]...), '\n')
			}
			at = end
		}
		out = append(out, 0)
		copied, at = at, at-1
	}
	return append(out, data[copied:]...)
}

// A cell is a row's column types, and where their values start.
type cell struct {
	kinds [maxColumns]uint32
	count int
	body  int
	size  int64
}

func columnSize(kind uint32) int64 {
	if kind >= 12 {
		return int64(kind-12) / 2
	}
	return [12]int64{0, 1, 2, 3, 4, 6, 8, 8}[kind]
}

// varint reads a number of up to four bytes. next is past the end of data if there is none.
func varint(data string, at int) (value uint32, next int) {
	for next = at; next < len(data) && next < at+4; next++ {
		if value = value<<7 | uint32(data[next]&0x7f); data[next] < 0x80 {
			return value, next + 1
		}
	}
	return 0, len(data) + 1
}

// addColumn reads the next column's type, and reports whether there was one.
func (c *cell) addColumn(data string) bool {
	kind, next := varint(data, c.body)
	if next > len(data) || c.count == maxColumns {
		return false
	}
	c.kinds[c.count], c.count, c.body, c.size = kind, c.count+1, next, c.size+columnSize(kind)
	return true
}

func (c *cell) startAt(body int) { c.body, c.count, c.size = body, 0, 0 }

// readIntact reads a length, a row id and a header whose columns add up to that length.
func (c *cell) readIntact(data string, at int) bool {
	length, next := varint(data, at)
	_, header := varint(data, next)
	if length < minRun || header >= len(data) || data[header] < 2 || uint32(data[header]) >= min(length, 2*maxColumns) {
		return false
	}
	end := header + int(data[header])
	for c.startAt(header + 1); c.body < end && c.size < int64(length) && c.addColumn(data); {
	}
	return c.body == end && c.size+int64(end-header) == int64(length)
}

// readFreed reads a free block: four bytes that overwrote a row's start, and then columns that fill
// it, or reach the next row that it has swallowed.
func (c *cell) readFreed(data string, at int) bool {
	end := at + number16(data, at+2)
	if end-at < minRun || end > len(data) {
		return false
	}
	var following cell
	for c.startAt(at + 4); c.addColumn(data) && int64(c.body)+c.size <= int64(end); {
		next := c.body + int(c.size)
		if c.size >= minRun && (next == end || following.readIntact(data, next) || next+4 < end && next+number16(data, next+2) == end) && c.holdsText(data) {
			return true
		}
	}
	return false
}

// holdsText reports whether the row has text and none of it is binary, as chance would make it.
func (c *cell) holdsText(data string) (found bool) {
	at := c.body
	for _, kind := range c.kinds[:c.count] {
		column := data[at : at+int(columnSize(kind))]
		if at += len(column); kind > 13 && (kind%2 == 0 && column[0] != '{' || strings.ContainsFunc(column, func(r rune) bool { return r < '\t' })) {
			return false
		}
		found = found || kind > 13
	}
	return found
}
