package secret

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	anyBase64Bytes = ascii.Alnum("+/-_")
	paddingBytes   = ascii.Of("=")
	toPlainBase64  = strings.NewReplacer("-", "+", "_", "/", "\n", "", "\r", "", " ", "", "\t", "")
	indentBytes    = ascii.Of("\r\n \t")
)

// readEncoded looks inside the base64 and hex in a run, and reports whether any of it was text.
func (s *scan) readEncoded(start, end int) (wasText bool) {
	if s.depth == deepest {
		return false
	}
	wasText = s.base64Read > start
	if ascii.At(s.text, start-1) == '\\' && s.text[start] == 'x' {
		start++ // Postgres writes bytes as \x and hex.
	}
	// A blob may follow a name, a path or a prefix, so one may start after any punctuation.
	for at := max(start, s.base64Read); at+shortestRun <= end; at = max(letterBytes.End(s.text, at)+1, s.base64Read) {
		wasText = s.readBlob(at) || wasText
	}
	return wasText
}

// readBlob decodes what starts at text[start], if that opens as text would.
func (s *scan) readBlob(start int) bool {
	var opening, head [shortestRun]byte
	for i := range opening {
		switch opening[i] = s.text[start+i]; opening[i] {
		case '-':
			opening[i] = '+'
		case '_':
			opening[i] = '/'
		}
	}
	if hexBytes.All(s.text[start : start+shortestRun]) {
		if n, _ := hex.Decode(head[:], opening[:]); mayHoldText(head[:n]) {
			end := hexBytes.End(s.text, start)
			decoded, _ := hex.DecodeString(s.text[start:end]) // An odd last digit loses nothing before it.
			return s.readDecoded(string(decoded), start, end, "hex")
		}
	}
	if n, err := base64.RawStdEncoding.Decode(head[:], opening[:]); err != nil || !mayHoldText(head[:n]) {
		return false
	}
	end := wrappedEnd(s.text, start, anyBase64Bytes.End(s.text, start))
	decoded, _ := base64.RawStdEncoding.DecodeString(toPlainBase64.Replace(s.text[start:end])) // A cut blob still gives its start.
	return s.readDecoded(string(decoded), start, paddingBytes.End(s.text, end), "base64")
}

// wrappedEnd follows base64 that is wrapped over lines to its last one.
func wrappedEnd(text string, start, end int) int {
	width := end - start
	for width >= 60 && width%4 == 0 && end-start == width && (ascii.At(text, end) == '\n' || ascii.At(text, end) == '\r') {
		start = indentBytes.End(text, end)
		next := anyBase64Bytes.End(text, start)
		if after := ascii.At(text, next); next == start || after == ' ' || after == ':' {
			break
		}
		end = next
	}
	return end
}

// readDecoded scans what text[start:end] decodes to. Its secrets share the whole blob between them,
// because a remnant of it could be decoded.
func (s *scan) readDecoded(decoded string, start, end int, encoding string) bool {
	s.base64Read = end
	depth := s.depth + 1
	// What was inflated is too deep to be inflated again, so compression does not compound.
	if s.depth < inflatedDepth {
		if inflated := inflate(decoded); inflated != "" {
			decoded, depth, encoding = inflated, inflatedDepth, "compressed "+encoding
		}
	}
	inner := detect(decoded, depth)
	from := start
	for i, m := range inner {
		to := end
		if i+1 < len(inner) {
			to = start + int(int64(end-start)*int64(inner[i+1].Start)/int64(len(decoded)))
		}
		if to == from {
			continue
		}
		m.Start, m.End, from = from, to, to
		m.Signals = append(m.Signals, detectors.Signal{Name: "encoded", Detail: "It is encoded as " + encoding + "."})
		s.matches = append(s.matches, m)
	}
	// A random token may open as a binary format does.
	return len(inner) > 0 || isText([]byte(decoded[:min(len(decoded), shortestRun/2)]))
}

const inflatedDepth = deepest - 2

func isGzip(data string) bool { return strings.HasPrefix(data, "\x1f\x8b\x08") }

func isZlib(data string) bool {
	return ascii.At(data, 0) == 0x78 && strings.IndexByte("\x01\x5e\x9c\xda", ascii.At(data, 1)) >= 0
}

// inflate expands gzip or zlib as far as text usually goes. Anything else gives nothing.
func inflate(data string) string {
	const mostRatio = 16
	var reader io.Reader
	var err error
	switch {
	case isGzip(data):
		reader, err = gzip.NewReader(strings.NewReader(data))
	case isZlib(data):
		reader, err = zlib.NewReader(strings.NewReader(data))
	}
	if reader == nil || err != nil {
		return ""
	}
	inflated, _ := io.ReadAll(io.LimitReader(reader, mostRatio*int64(len(data)))) // A cut stream still gives its start.
	return string(inflated)
}

// mayHoldText reports whether bytes open as text does, or as a format that stores wrap it in.
func mayHoldText(opening []byte) bool {
	if len(opening) < 4 {
		return false
	}
	head := string(opening[:4])
	isPickle := head[0] == 0x80 && head[1]&^1 == 4 && head[2] == 0x95
	isMessagePackMap := head[0]&0xf0 == 0x80 && head[1]&0xe0 == 0xa0 && ascii.IsLower(head[2]) && ascii.IsLower(head[3])
	return isText(bytes.TrimPrefix(opening, []byte("\xff\xfe"))) || isGzip(head) || isZlib(head) || isPickle || isMessagePackMap
}

// isText reports whether bytes could open a text in UTF-8, or in UTF-16 with only Latin letters.
func isText(opening []byte) bool {
	for i := 0; i < len(opening) && utf8.FullRune(opening[i:]); {
		r, size := utf8.DecodeRune(opening[i:])
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' && r != '\x1b' && (r != 0 || i%2 == 0) {
			return false
		}
		i += size
	}
	return true
}
