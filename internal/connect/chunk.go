package connect

import (
	"errors"
	"io"
	"strings"
	"unsafe"
)

const (
	// chunkBytes is how much of a file is read at once.
	chunkBytes = 512 << 10
	// overlapBytes is more than the longest match, a large private key.
	overlapBytes = 16 << 10
)

// frozen views bytes as a string. They must not change while it is in use.
func frozen(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// fill reads up to n bytes, and returns them after kept. It reports whether r has ended, which it
// has after any error.
func fill(r io.Reader, kept string, n int) (text string, ended bool, err error) {
	buffer := make([]byte, len(kept)+n)
	size := copy(buffer, kept)
	for size < len(buffer) && err == nil {
		var read int
		read, err = r.Read(buffer[size:])
		size += read
	}
	if errors.Is(err, io.EOF) {
		return frozen(buffer[:size]), true, nil
	}
	return frozen(buffer[:size]), err != nil, err
}

// chunks cuts a stream into overlapping Texts. What was read before an error is still delivered.
func chunks(s *stream, text Text, emit func(Text) error) error {
	text.Line = 1
	window, ended, err := s.head, s.ended, s.err
	for !ended {
		if end := lineStartNear(window, len(window), overlapBytes); end-text.From > 2*overlapBytes {
			text.Body = window[:end]
			text.To = text.From + lineStartNear(window[text.From:], end-overlapBytes-text.From, chunkBytes/2)
			if err := emit(text); err != nil {
				return err
			}
			keep := lineStartNear(window, max(0, text.To-overlapBytes), overlapBytes)
			text.Line = text.LineAt(text.To)
			window, text.From = window[keep:], text.To-keep
		}
		window, ended, err = fill(s.rest, window, chunkBytes)
	}
	text.Body, text.To = window, len(window)
	if text.To > text.From {
		if err := emit(text); err != nil {
			return err
		}
	}
	return err
}

// lineStartNear returns the last start of a line within reach before at, or else a place near at
// that cuts no character.
func lineStartNear(text string, at, reach int) int {
	floor := max(0, at-reach)
	if i := strings.LastIndexByte(text[floor:at], '\n'); i >= 0 {
		return floor + i + 1
	}
	for back := 0; back < 3 && 0 < at && at < len(text) && text[at]&0xC0 == 0x80; back++ {
		at--
	}
	return at
}
