package connect

import (
	"context"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Walker finds the files below some paths.
type Walker struct {
	// Exclude, if set, is asked about each file and folder, by its absolute path with links resolved.
	Exclude func(realPath string, isDir bool) bool
	// Skipped hears of what could not be listed.
	Skipped func(Skip)
}

// Walk calls visit once for each file, however many paths or links lead to it. Folders are listed
// in name order and links are followed last, so that a file goes by its own name if it can.
// Only an error from visit or ctx ends the walk.
func (w Walker) Walk(ctx context.Context, paths []string, visit func(File) error) error {
	run := walk{Walker: w, ctx: ctx, visit: visit, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
	for _, path := range paths {
		if err := run.given(path); err != nil {
			return err
		}
	}
	for i := 0; i < len(run.links); i++ {
		if err := run.follow(run.links[i]); err != nil {
			return err
		}
	}
	return nil
}

type walk struct {
	Walker
	ctx   context.Context
	visit func(File) error
	seed  maphash.Seed
	seen  map[uint64]struct{}
	links []node
}

type node struct{ root, path, real string }

// RealPath returns path as Walker.Exclude sees it.
func RealPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func resolve(path string) (real string, info fs.FileInfo, err error) {
	if info, err = os.Stat(path); err != nil {
		return "", nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return path, info, nil
	}
	real, err = RealPath(path)
	return real, info, err
}

func (w *walk) given(path string) error {
	if IsURL(path) {
		shown := ShownURL(path)
		return w.visit(File{Path: shown, Root: shown, address: path})
	}
	real, info, err := resolve(path)
	switch {
	case err != nil:
		w.Skipped(failure(path, "", err))
	case !info.IsDir() && !info.Mode().IsRegular():
		w.Skipped(Skip{Path: path, Kind: Unreadable, Reason: "is a pipe, device or socket; save its content to a file first"})
	default:
		return w.enter(node{root: path, path: path, real: real}, info)
	}
	return nil
}

func (w *walk) follow(link node) error {
	real, info, err := resolve(link.path)
	separator := string(filepath.Separator)
	switch {
	case os.IsPermission(err):
		w.Skipped(failure(link.path, "", err))
	case err != nil:
		w.Skipped(Skip{Path: link.path, Kind: Special, Reason: "broken or looping symbolic link, skipped"})
	case strings.HasPrefix(link.real, strings.TrimSuffix(real, separator)+separator):
		w.Skipped(Skip{Path: link.path, Kind: Special, Reason: "symbolic link loops back to a folder above it, skipped"})
	default:
		link.real = real
		return w.enter(link, info)
	}
	return nil
}

func (w *walk) enter(at node, info fs.FileInfo) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	id := maphash.String(w.seed, at.real)
	if _, seen := w.seen[id]; seen || w.Exclude != nil && w.Exclude(at.real, info.IsDir()) {
		return nil
	}
	w.seen[id] = struct{}{}
	switch {
	case info.IsDir():
		return w.list(at)
	case info.Mode().IsRegular():
		return w.visit(File{Path: at.path, Root: at.root, Real: at.real, Size: info.Size(), ModTime: info.ModTime()})
	}
	w.Skipped(Skip{Path: at.path, Kind: Special, Reason: "pipe, device or socket, skipped"})
	return nil
}

func (w *walk) list(dir node) error {
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		w.Skipped(failure(dir.path, "", err))
	}
	for _, entry := range entries {
		child := node{root: dir.root, path: filepath.Join(dir.path, entry.Name()), real: filepath.Join(dir.real, entry.Name())}
		if entry.IsDir() && entry.Name() == ".git" {
			continue
		}
		if isSQLiteSidecar(child.path) {
			continue
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			w.links = append(w.links, child)
			continue
		}
		info, err := entry.Info()
		if err != nil {
			w.Skipped(failure(child.path, "", err))
		} else if err := w.enter(child, info); err != nil {
			return err
		}
	}
	return nil
}
