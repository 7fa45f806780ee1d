package connect

import (
	"context"
	"os"
)

// Texts streams all the text that the file holds, in order. What cannot be read goes to skipped,
// and the rest is still read. Only an error from emit or ctx is returned. Any number of files may
// be read at once.
func (f File) Texts(ctx context.Context, emit func(Text) error, skipped func(Skip)) error {
	file, err := os.Open(f.Path)
	if err != nil {
		skipped(failure(f.Path, "", err))
		return nil
	}
	defer file.Close()
	s := newStream(file, f.Size).asText()
	if s == nil {
		skipped(Skip{Path: f.Path, Kind: Binary, Reason: "binary, skipped"})
		return nil
	}
	var stop error
	err = chunks(s, Text{Path: f.Path}, func(t Text) error {
		if stop = ctx.Err(); stop == nil {
			stop = emit(t)
		}
		return stop
	})
	if err != nil && stop == nil {
		skipped(failure(f.Path, "", err))
	}
	return stop
}
