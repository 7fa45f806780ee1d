package connect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// appendString appends text as a JSON string. Invalid UTF-8 becomes U+FFFD.
func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

func quote(text string) string { return frozen(appendString(make([]byte, 0, len(text)+16), text)) }

func lenient() jsontext.Options {
	return jsontext.AllowDuplicateNames(true)
}

// appendJSON appends text on one line if it is JSON, and reports whether it is.
func appendJSON(out []byte, text string) ([]byte, bool) {
	formatted, err := jsontext.AppendFormat(out, []byte(text), lenient())
	if err != nil {
		return out, false
	}
	return formatted, true
}

// appendCell appends a SQL value as JSON, with whatever text a blob holds made readable.
func (r *reading) appendCell(out []byte, cell any, sqlType string) ([]byte, error) {
	var text string
	switch cell := cell.(type) {
	case int64:
		return strconv.AppendInt(out, cell, 10), nil
	case bool:
		return strconv.AppendBool(out, cell), nil
	case float64:
		if math.IsInf(cell, 0) || math.IsNaN(cell) {
			return append(out, "null"...), nil
		}
		return strconv.AppendFloat(out, cell, 'f', -1, 64), nil
	case time.Time:
		return appendString(out, cell.UTC().Format(time.RFC3339Nano)), nil
	case string:
		text = cell
	case []byte:
		var err error
		if text, err = r.blobText(frozen(cell)); err != nil {
			return out, err
		}
	default:
		text = fmt.Sprint(cell)
	}
	if strings.HasPrefix(sqlType, "JSON") || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if out, ok := appendJSON(out, text); ok {
			return out, nil
		}
	}
	return appendString(out, text), nil
}

const maxBlobBytes = 64 << 20

func (r *reading) blobText(blob string) (string, error) {
	if isCompressed(blob) {
		var content strings.Builder
		// Rows expand one at a time, and a server's size is unknown.
		if r.file.Remote() {
			r.allowance = baseExpansion
		}
		err := r.expand(&stream{head: blob, ended: true}, func(expanded io.Reader) error {
			if _, err := io.CopyN(&content, expanded, maxBlobBytes); err != nil {
				return err
			}
			return errExpansion
		})
		if errors.Is(err, errExpansion) {
			return "", err
		}
		if content.Len() > 0 {
			blob = content.String()
		}
	}
	switch {
	case utf8.ValidString(blob) && !isBinary(blob):
		return blob, nil
	case strings.HasPrefix(blob, "\x80\x04\x95"), strings.HasPrefix(blob, "\x80\x05\x95"):
		return pickledStrings(blob), nil
	}
	if listed, ok := packedStrings(blob); ok {
		return listed, nil
	}
	var text strings.Builder
	for run := range printableRuns(blob) {
		text.WriteString(run)
		text.WriteByte('\n')
	}
	return text.String(), nil
}

// minRun is long enough that vectors and hashes seldom pass for text, and short enough for an SSN.
const minRun = 11

// printableRuns yields the stretches of text among binary data.
func printableRuns(data string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := 0; i <= len(data); i++ {
			for i+8 <= len(data) && isPrintableWord(data[i:]) {
				i += 8
			}
			if i < len(data) {
				if c := data[i]; ' ' <= c && c < 0x7f || c == '\n' || c == '\r' || c == '\t' {
					continue
				} else if _, size := utf8.DecodeRuneInString(data[i:]); size > 1 {
					i += size - 1
					continue
				}
			}
			if i-start >= minRun && !yield(data[start:i]) {
				return
			}
			start = i + 1
		}
	}
}

// isPrintableWord reports whether the first eight bytes of data are all printable ASCII.
func isPrintableWord(data string) bool {
	const ones = 0x0101010101010101
	word := binary.LittleEndian.Uint64([]byte(data[:8]))
	return (word|(word+ones)|(word-' '*ones))&(0x80*ones) == 0
}

// pickledStrings lists the strings in a Python pickle as JSON, without running it. A string is an
// opcode, a length and the text, and is then memoised. Other text is listed as it is found.
func pickledStrings(pickle string) string {
	const shortString, longString, memoize = 0x8c, 'X', 0x94
	var found []string
	end := 0
	flush := func(upTo int) {
		for run := range printableRuns(pickle[end:upTo]) {
			found = append(found, quote(run))
		}
	}
	for i := 0; i+5 < len(pickle); i++ {
		start, size := i+2, int(pickle[i+1])
		if pickle[i] == longString {
			start, size = i+5, int(binary.LittleEndian.Uint32([]byte(pickle[i+1:i+5])))
		} else if pickle[i] != shortString {
			continue
		}
		if size >= 0 && size < len(pickle)-start && pickle[start+size] == memoize && utf8.ValidString(pickle[start:start+size]) {
			flush(i)
			found = append(found, quote(pickle[start:start+size]))
			i, end = start+size, start+size
		}
	}
	flush(len(pickle))
	return "[" + strings.Join(found, ",") + "]"
}
