package connect

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

func isCSVName(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".csv" || extension == ".tsv"
}

// A csvLayout is how a spreadsheet was saved.
type csvLayout struct {
	separator rune
	header    []string
	// headerLine is 0 if no row is a header.
	headerLine int
}

func (l csvLayout) reader(source io.Reader) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord, reader.TrimLeadingSpace = l.separator, true, -1, l.separator != '\t'
	return reader
}

func filled(row []string) (count int) {
	for _, cell := range row {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// sniffCSV picks the separator under which most rows agree on a width. The header is the first
// row that fills most of that width, so that titles above it are passed over.
func sniffCSV(head string) csvLayout {
	best, bestScore := csvLayout{separator: ','}, 0
	for _, separator := range ",;\t|" {
		layout := csvLayout{separator: separator}
		reader := layout.reader(strings.NewReader(head[:min(len(head), 64<<10)]))
		var rows []csvLayout
		widths, width := map[int]int{}, 0
		for row, err := reader.Read(); err == nil && len(rows) < 50; row, err = reader.Read() {
			if filled(row) > 1 {
				line, _ := reader.FieldPos(0)
				rows = append(rows, csvLayout{separator, row, line})
				if widths[len(row)]++; widths[len(row)] > widths[width] {
					width = len(row)
				}
			}
		}
		header := slices.IndexFunc(rows, func(row csvLayout) bool { return 2*filled(row.header) > width })
		if score := widths[width]*1000 + width; header >= 0 && score > bestScore {
			best, bestScore = rows[header], score
		}
	}
	return best
}

// labelsSecrets reports whether a column's name is what would give its cells away as secrets.
func (l csvLayout) labelsSecrets() bool {
	names := strings.NewReplacer("_", "", " ", "", "-", "").Replace(strings.ToLower(strings.Join(l.header, ",")))
	return slices.ContainsFunc([]string{"passw", "passphrase", "pwd", "secret", "token", "apikey", "accesskey", "credential", "ssn", "socialsec"},
		func(word string) bool { return strings.Contains(names, word) })
}

// rows yields each row below the header as a JSON object, and the others as JSON strings.
func (l csvLayout) rows(s *stream, yield func(line int, row string) error) error {
	reader := l.reader(s.reader())
	names := make([]string, len(l.header))
	for i, name := range l.header {
		names[i] = strings.ToLower(strings.TrimSpace(name))
	}
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		var cells []member
		var texts []string
		for i, cell := range row {
			if cell = strings.TrimSpace(cell); cell == "" {
				continue
			}
			name := "column " + strconv.Itoa(i+1)
			if i < len(names) && names[i] != "" {
				name = names[i]
			}
			cells, texts = append(cells, member{name, gjson.Result{Raw: quote(cell)}}), append(texts, cell)
		}
		switch {
		case len(cells) == 0:
		case line <= l.headerLine || l.headerLine == 0:
			err = yield(line, quote(strings.Join(texts, ", ")))
		default:
			err = yield(line, objectOf(cells...))
		}
		if err != nil {
			return err
		}
	}
}

// writeLines writes each row as JSON on the line that it starts on.
func (l csvLayout) writeLines(out *bufio.Writer, s *stream) error {
	written := 1
	return l.rows(s, func(line int, row string) error {
		_, err := out.WriteString(strings.Repeat("\n", line-written) + row + "\n")
		written = line + 1
		return err
	})
}

func (c *recordConsumer) csv(record Record, s *stream) error {
	record.Store = "CSV"
	return sniffCSV(s.head).rows(s, func(line int, row string) error {
		record.Line = line
		c.value(item{Record: record}.of(row))
		return c.stop
	})
}
