// Package durable gives finished files their names in a way that survives a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Put syncs the file at from, names it to with put (os.Rename or os.Link), and syncs that name.
func Put(from, to string, put func(from, to string) error) error {
	if err := sync(from, os.O_RDWR); err != nil {
		return err
	}
	// Windows cannot sync a folder.
	if err := put(from, to); err != nil || runtime.GOOS == "windows" {
		return err
	}
	return sync(filepath.Dir(to), os.O_RDONLY)
}

func sync(path string, mode int) error {
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
