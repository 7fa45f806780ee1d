package shield

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// projects tells which notes speak of the same things. Two projects may well use different ports.
type projects struct{ byFolder sync.Map }

// of names a file's project: the nearest folder below the scanned one that is a project's, or "".
func (p *projects) of(file connect.File) string {
	root := filepath.Clean(file.Root)
	for dir := filepath.Dir(file.Path); dir != root && within(root, dir); dir = filepath.Dir(dir) {
		is, known := p.byFolder.Load(dir)
		if !known {
			is = isProject(dir)
			p.byFolder.Store(dir, is)
		}
		if is.(bool) {
			return dir
		}
	}
	return ""
}

func isProject(dir string) bool {
	name, parent := strings.ToLower(filepath.Base(dir)), filepath.Base(filepath.Dir(dir))
	if slices.Contains([]string{"projects", "profiles", "agents", "agent-memory", "skills", "users"}, parent) {
		return true
	}
	if strings.HasPrefix(name, "memor") || name == ".claude" {
		return false
	}
	return slices.ContainsFunc([]string{".git", "README.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "MEMORY.md", "memory", "memories"}, func(marker string) bool {
		_, err := os.Lstat(filepath.Join(dir, marker))
		return err == nil
	})
}
