package connect

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An agentHome is a folder that a program keeps its memory in, unless variable names another.
type agentHome struct{ folder, store, variable string }

func agentHomes() []agentHome {
	return []agentHome{
		{".claude", "Claude Code", "CLAUDE_CONFIG_DIR"}, {".codex", "Codex", "CODEX_HOME"}, {".gemini", "Gemini CLI", ""},
		{".cursor", "Cursor", ""}, {".openclaw", "OpenClaw", ""}, {".hermes", "Hermes", "HERMES_HOME"},
		{".mem0", "mem0", "MEM0_DIR"}, {".letta", "Letta", ""}, {".amfs", "AMFS", ""},
	}
}

// A Found is a store on disk.
type Found struct {
	Store string `json:"store"`
	Path  string `json:"path"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// DefaultPlaces lists where to look when no folder is given: the home and working folders, and
// wherever the environment has moved a store to.
func DefaultPlaces() (folders []string, moved []Found) {
	for _, find := range []func() (string, error){os.UserHomeDir, os.Getwd} {
		if folder, err := find(); err == nil {
			folders = append(folders, folder)
		}
	}
	for _, home := range append(agentHomes(), agentHome{store: "MCP memory", variable: "MEMORY_FILE_PATH"}) {
		if path := os.Getenv(home.variable); path != "" {
			moved = append(moved, Found{Store: home.store, Path: path})
		}
	}
	return folders, moved
}

// discoverDepth is how many folders down stores are looked for.
const discoverDepth = 6

// Discover lists the known stores, and then those below some folders. It follows no link but to an
// agent's own folder or notes, and stays out of caches and dependencies.
func Discover(ctx context.Context, folders []string, known []Found, skipped func(Skip)) ([]Found, error) {
	found := slices.Clone(known)
	for _, folder := range folders {
		// The separator has a linked folder followed.
		root := filepath.Clean(folder) + string(filepath.Separator)
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				if name == root {
					skipped(failure(folder, "", err))
				}
				return ctx.Err()
			}
			if store := identify(ctx, name, entry); store != "" {
				found = append(found, Found{Store: store, Path: filepath.Clean(name)})
			} else if name == root || !isBarren(entry.Name()) && strings.Count(strings.TrimPrefix(name, root), string(filepath.Separator)) < discoverDepth {
				return ctx.Err()
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		// The reference MCP server keeps its file beside its script, in npx's cache.
		cached, _ := fs.Glob(os.DirFS(folder), ".npm/_npx/*/node_modules/@modelcontextprotocol/server-memory/dist/memory.json*")
		for _, name := range cached {
			found = append(found, Found{Store: "MCP memory", Path: filepath.Join(folder, name)})
		}
	}
	return measure(ctx, found)
}

func isBarren(folder string) bool {
	return slices.Contains([]string{".git", "node_modules", "site-packages", ".venv", "vendor", ".cache", "Caches", ".npm", ".cargo", ".rustup", ".Trash"}, folder) ||
		strings.Contains(folder, "@v")
}

// identify names the store that a file or folder is, if any.
func identify(ctx context.Context, name string, entry fs.DirEntry) string {
	for _, home := range agentHomes() {
		if entry.Name() == home.folder {
			return home.store
		}
	}
	if entry.IsDir() {
		return ""
	}
	if store := NoteStore(entry.Name()); store != "" {
		return store
	}
	base := strings.ToLower(entry.Name())
	likely := slices.Contains([]string{".af", ".db", ".sqlite", ".sqlite3", ".jsonl"}, path.Ext(base)) || (path.Ext(base) == ".json" || path.Ext(base) == ".zip") &&
		slices.ContainsFunc([]string{"mem", "conversations", "chatgpt", "snapshot", "graph", "amfs"}, func(word string) bool { return strings.Contains(base, word) })
	info, err := entry.Info()
	switch {
	case base == "memory.md":
		return "Agent notes"
	case !likely || err != nil || !info.Mode().IsRegular():
		return ""
	}
	return recognise(ctx, File{Path: name, Size: info.Size()})
}

// recognise names a file's store by its first few records.
func recognise(ctx context.Context, file File) (store string) {
	enough, looked := errors.New("seen enough"), 0
	_ = Mapper{Skipped: func(Skip) {}}.Records(ctx, file, func(record Record) error {
		if !IsGeneric(record.Store) {
			store = record.Store
		}
		if looked++; store != "" || looked == 200 {
			return enough
		}
		return nil
	})
	return store
}

// measure counts the files of each store, and drops those that are empty or listed before.
func measure(ctx context.Context, stores []Found) (kept []Found, err error) {
	seen := map[string]bool{}
	for _, store := range stores {
		real, err := RealPath(store.Path)
		if err != nil || seen[real] {
			continue
		}
		seen[real] = true
		err = Walker{Skipped: func(Skip) {}}.Walk(ctx, []string{store.Path}, func(file File) error {
			store.Files++
			store.Bytes += file.Size
			return nil
		})
		if err != nil {
			return nil, err
		}
		if store.Files > 0 {
			kept = append(kept, store)
		}
	}
	return kept, nil
}

// NoteStore names the program that keeps a file at such a path, if any. Notes have no fields to tell by.
func NoteStore(name string) string {
	name = "/" + filepath.ToSlash(name)
	for _, home := range agentHomes() {
		if strings.Contains(name, "/"+home.folder+"/") {
			return home.store
		}
	}
	switch path.Base(name) {
	case "CLAUDE.md", "CLAUDE.local.md":
		return "Claude Code"
	case "AGENTS.md", "AGENTS.override.md":
		return "Agent instructions"
	case "GEMINI.md":
		return "Gemini CLI"
	case ".cursorrules":
		return "Cursor"
	}
	if path.Ext(name) == ".mdc" {
		return "Cursor"
	}
	return ""
}
