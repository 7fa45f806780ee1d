package shield

import (
	"bufio"
	"errors"
	"io"
	"os"
)

const draftPattern = ".mnemowatch-*.partial"

// A draft is a private file that takes its real name only when it is whole.
type draft struct {
	*bufio.Writer
	file *os.File
}

func newDraft(dir string) (*draft, error) {
	file, err := os.CreateTemp(dir, draftPattern)
	if err != nil {
		return nil, err
	}
	return &draft{bufio.NewWriterSize(file, 64<<10), file}, nil
}

// finish puts the draft's content on disk.
func (d *draft) finish() error { return errors.Join(d.Flush(), d.file.Sync(), d.file.Close()) }

// discard removes the draft, unless it has been renamed.
func (d *draft) discard() {
	d.file.Close()
	os.Remove(d.file.Name())
}

// opening returns the first bytes of a file, or nothing if it cannot be read.
func opening(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 128))
	return string(head)
}

// cause drops the path from a file's error, for a message that names the file in its own way.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
