package wire

import "bytes"

// MaxEventBytes is the largest event, or whole reply, that is read. A larger one is still relayed.
const MaxEventBytes = 16 << 20

// An eventReader splits server-sent events, however their bytes arrive.
type eventReader struct {
	line, data []byte
	// inLine says that the current line is not blank, though it may have been too long to keep.
	inLine, afterCR, tooLong bool
}

// feed calls event with the data of each event that chunk completes, and with nil for one too long.
func (r *eventReader) feed(chunk []byte, event func(data []byte)) {
	for len(chunk) > 0 {
		if r.afterCR && chunk[0] == '\n' {
			chunk = chunk[1:]
		}
		r.afterCR = false
		end := bytes.IndexAny(chunk, "\r\n")
		if end < 0 {
			r.keep(chunk)
			return
		}
		r.keep(chunk[:end])
		r.endLine(event)
		r.afterCR, chunk = chunk[end] == '\r', chunk[end+1:]
	}
}

func (r *eventReader) keep(piece []byte) {
	r.inLine = r.inLine || len(piece) > 0
	if r.tooLong = r.tooLong || len(r.data)+len(r.line)+len(piece) > MaxEventBytes; !r.tooLong {
		r.line = append(r.line, piece...)
	}
}

func (r *eventReader) endLine(event func(data []byte)) {
	if r.inLine {
		if value, ok := bytes.CutPrefix(bytes.TrimPrefix(r.line, []byte("\ufeff")), []byte("data:")); ok {
			r.data = append(append(r.data, value...), '\n')
		}
		r.line, r.inLine = emptied(r.line), false
		return
	}
	if r.tooLong {
		event(nil)
	} else if data := bytes.TrimSpace(r.data); len(data) > 0 {
		event(data)
	}
	r.data, r.tooLong = emptied(r.data), false
}

// emptied keeps a buffer for the next event, unless a large one made it grow.
func emptied(buffer []byte) []byte {
	if cap(buffer) > 16<<10 {
		return nil
	}
	return buffer[:0]
}
