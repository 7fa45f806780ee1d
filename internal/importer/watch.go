package importer

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

const (
	// settle lets a program finish saving. longestSettle keeps a busy one from holding the rest up.
	settle        = 100 * time.Millisecond
	longestSettle = 700 * time.Millisecond
	// sweep is how often everything is looked at anyway: servers and network disks send no events.
	sweep = 30 * time.Second
	// retry is the wait after a failure, and between sweeps if the system refuses more watches.
	retry = time.Second
)

// A watcher knows which files may have changed since they were read.
type watcher struct {
	events *fsnotify.Watcher
	// folders holds those that are watched, and blind says that one could not be.
	folders map[string]bool
	blind   bool
	// sweeping is set in the rounds that also try again what could not be read.
	sweeping bool

	lock sync.Mutex
	read map[string]connect.File
}

// untouched reports whether a file is as it was when it was last asked about.
func (w *watcher) untouched(file connect.File) bool {
	if w == nil {
		return false
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	last, known := w.read[file.Real]
	w.read[file.Real] = file
	return known && last.Size == file.Size && last.ModTime.Equal(file.ModTime)
}

func (w *watcher) touch(path string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if path == "" {
		clear(w.read)
	}
	delete(w.read, strings.TrimSuffix(path, "-wal"))
}

// Watch imports, and then imports each change, until ctx ends. report hears how each round went.
// Only a failure of the first is returned: after that, the destination may come back.
func (im *Import) Watch(ctx context.Context, report func(Summary, error)) error {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer events.Close()
	w := &watcher{events: events, read: map[string]connect.File{}}
	watching := *im
	watching.watcher = w
	watching.Exclude = func(path string, isDir bool) bool {
		excluded := im.Exclude != nil && im.Exclude(path, isDir)
		if !excluded {
			w.follow(path, isDir)
		}
		return excluded
	}
	changed := make(chan struct{}, 1)
	go w.listen(im.Exclude, changed)
	var sweptAt time.Time
	for first, patience := true, retry; ; first = false {
		w.folders, w.blind = map[string]bool{}, false
		watching.Paths = slices.Clone(im.Paths)
		if w.sweeping = time.Since(sweptAt) >= sweep; w.sweeping {
			sweptAt = time.Now()
		} else {
			watching.Paths = slices.DeleteFunc(watching.Paths, connect.IsURL)
		}
		summary, err := watching.Run(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil && first {
			return err
		}
		report(summary, err)
		wait := sweep - time.Since(sweptAt)
		switch {
		case err != nil:
			w.touch("")
			wait, patience = patience, min(2*patience, sweep)
		case w.blind || summary.Failures > 0:
			wait, patience = retry, retry
		default:
			patience = retry
		}
		if !awaitChange(ctx, changed, wait) {
			return nil
		}
	}
}

// follow watches a folder, or a file's folder, since editors save by replacing the file.
func (w *watcher) follow(path string, isDir bool) {
	if !isDir {
		path = filepath.Dir(path)
	}
	if !w.folders[path] {
		w.folders[path] = true
		w.blind = w.events.Add(path) != nil || w.blind
	}
}

func (w *watcher) listen(exclude func(string, bool) bool, changed chan<- struct{}) {
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			// Reading a SQLite database can touch its index and its log's owner.
			if event.Op == fsnotify.Chmod || strings.HasSuffix(event.Name, "-shm") || exclude != nil && exclude(event.Name, false) {
				continue
			}
			w.touch(event.Name)
		case _, open := <-w.events.Errors:
			if !open {
				return
			}
			w.touch("")
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// awaitChange waits for changes to settle, or for wait to pass. It reports false once ctx has ended.
func awaitChange(ctx context.Context, changed <-chan struct{}, wait time.Duration) bool {
	var deadline time.Time
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
			return true
		case <-changed:
			if deadline.IsZero() {
				deadline = time.Now().Add(longestSettle)
			}
			if wait = min(settle, time.Until(deadline)); wait <= 0 {
				return true
			}
		}
	}
}
