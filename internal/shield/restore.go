package shield

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// Restored is the outcome of a restore.
type Restored struct {
	Coverage
	// Masked counts the placeholders that stand where secrets were.
	Masked int
}

// Restore writes a snapshot's files into dir, which must be new or empty, and never outside it.
// A file that cannot be written is reported, and the rest are still restored.
func Restore(ctx context.Context, snapshot, dir string, watch Watch) (Restored, error) {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return Restored{}, fmt.Errorf("%s is not empty: restore into a new folder, then copy what you need", printable(dir))
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Restored{}, fmt.Errorf("cannot restore into %s: %w", printable(dir), cause(err))
	}
	r := &restorer{dir: dir, watch: watch, masker: newMasker(), out: bufio.NewWriterSize(nil, 64<<10)}
	err := readSnapshot(ctx, snapshot, r)
	if errors.Is(err, errCutShort) {
		err = fmt.Errorf("%w; what it holds is restored, but the last file may be incomplete", err)
	}
	err = errors.Join(err, r.finishFile())
	if r.root != nil {
		r.root.Close()
	}
	return r.Restored, err
}

type restorer struct {
	Restored
	dir    string
	watch  Watch
	masker masker
	// root is opened with the first file, so that a bad snapshot leaves no folder behind.
	root *os.Root

	current section
	// pending says that the current section has no file yet, and may still need one.
	pending bool
	file    *os.File
	out     *bufio.Writer
}

func (r *restorer) section(next section) error {
	if next.part != "" && r.current.part == "" {
		// A database or an archive comes back as its parts.
		r.pending = false
	}
	err := r.finishFile()
	r.current, r.pending = next, true
	return err
}

func (r *restorer) content(text string) error {
	if err := r.startFile(); err != nil || r.file == nil {
		return err
	}
	r.Masked += strings.Count(text, placeholderStart)
	if r.watch.Progress != nil {
		r.watch.Progress(len(text))
	}
	_, err := r.out.WriteString(text)
	return err
}

func (r *restorer) status(status string) error {
	r.pending = false
	r.skip(connect.Special, "the snapshot says "+status)
	return nil
}

func (r *restorer) skip(kind connect.SkipKind, reason string) {
	r.note(connect.Skip{Kind: kind}, r.masker.shown(r.current.String()+": "+reason), r.watch)
}

func (r *restorer) startFile() (err error) {
	if !r.pending {
		return nil
	}
	r.pending = false
	name := filepath.FromSlash(r.current.name)
	if !filepath.IsLocal(name) {
		r.skip(connect.Unreadable, "not restored, because its name leads outside the folder")
		return nil
	}
	// A part may recur, as when an archive lists a member twice.
	mode := os.O_EXCL
	if r.current.part != "" {
		name, mode = filepath.Join(name+".parts", strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(r.current.part)+".txt"), os.O_APPEND
	}
	if r.root == nil {
		if err = os.MkdirAll(r.dir, 0o700); err == nil {
			r.root, err = os.OpenRoot(r.dir)
		}
		if err != nil {
			return err
		}
	}
	if err = r.root.MkdirAll(filepath.Dir(name), 0o700); err == nil {
		r.file, err = r.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	}
	if err != nil {
		r.skip(connect.Unreadable, "not restored: "+cause(err).Error())
		return nil
	}
	r.out.Reset(r.file)
	r.Files++
	return nil
}

func (r *restorer) finishFile() error {
	if err := r.startFile(); err != nil || r.file == nil {
		return err
	}
	file := r.file
	r.file = nil
	return errors.Join(r.out.Flush(), file.Close())
}
