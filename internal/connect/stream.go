package connect

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// A stream is content whose start has been read, so that its format can be told.
type stream struct {
	head string
	rest io.Reader
	// ended says that head is all there is, and err why, if it is not the true end.
	ended bool
	err   error
}

// newStream reads the start of r, which is expected to hold size bytes.
func newStream(r io.Reader, size int64) *stream {
	s := &stream{rest: r}
	s.head, s.ended, s.err = fill(r, "", int(min(max(size, 0), chunkBytes))+1)
	return s
}

// reader reads the stream from its start.
func (s *stream) reader() io.Reader {
	if !s.ended {
		return io.MultiReader(strings.NewReader(s.head), s.rest)
	}
	return io.MultiReader(strings.NewReader(s.head), endReader{s.err})
}

type endReader struct{ err error }

func (r endReader) Read([]byte) (int, error) {
	if r.err == nil {
		return 0, io.EOF
	}
	return 0, r.err
}

const (
	byteOrderMark = "\xef\xbb\xbf"
	sampleBytes   = 8 << 10
)

// asText returns the stream as UTF-8 with no byte order mark, or nil if it is binary.
func (s *stream) asText() *stream {
	if wide := wideEncoding(s.head); wide != nil {
		s = newStream(wide.NewDecoder().Reader(s.reader()), 2*int64(len(s.head)))
	}
	s.head = strings.TrimPrefix(s.head, byteOrderMark)
	if isBinary(s.head) {
		return nil
	}
	return s
}

// withNewlines reads lines that end in a carriage return alone, as some spreadsheets still save
// them. It is for parsing: a snapshot needs the text as it was.
func (s *stream) withNewlines() *stream {
	if strings.Contains(s.head, "\n") || strings.Count(s.head, "\r") < 2 {
		return s
	}
	return &stream{strings.ReplaceAll(s.head, "\r", "\n"), returnsAsNewlines{s.rest}, s.ended, s.err}
}

type returnsAsNewlines struct{ source io.Reader }

func (r returnsAsNewlines) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	copy(buffer, bytes.ReplaceAll(buffer[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// wideEncoding returns the UTF-16 or UTF-32 encoding that head is in, or nil.
func wideEncoding(head string) encoding.Encoding {
	switch {
	case strings.HasPrefix(head, "\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(head, "\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	little, big := strings.HasPrefix(head, "\xff\xfe"), strings.HasPrefix(head, "\xfe\xff")
	if !little && !big && !strings.Contains(head[:min(len(head), 64)], "\x00") {
		return nil
	}
	var zeros [2]int
	for i := range len(head) {
		if head[i] == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case (little || big) && zeros[0]+zeros[1] <= len(head)/100 && utf8.ValidString(head[2:lineStartNear(head, len(head), 0)]):
		// A mark planted before ordinary text must not turn it into nonsense.
		return nil
	case little, !big && zeros[0] == 0 && zeros[1] > len(head)/3:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case big, zeros[1] == 0 && zeros[0] > len(head)/3:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// isBinary reports whether head has NUL early on and is mostly not text. The NULs themselves do
// not count, so that padding hides nothing.
func isBinary(head string) bool {
	if !strings.Contains(head[:min(len(head), sampleBytes)], "\x00") {
		return false
	}
	var text, other int
	for _, r := range head {
		switch {
		case r == 0:
		case r == utf8.RuneError, r < ' ' && r != '\n' && r != '\r' && r != '\t' && r != '\x1b':
			other++
		default:
			text++
		}
	}
	return other*3 >= text
}
