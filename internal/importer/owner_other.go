//go:build !unix

package importer

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do where a new file takes its folder's permissions.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
