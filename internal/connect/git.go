package connect

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// How much of a repository's history is read.
const (
	maxCommits     = 1000
	maxFileCommits = 50
	maxNoteBytes   = 4 << 20
)

// A Commit is a note as someone committed it.
type Commit struct {
	File   File
	Author string
}

// A GitHistory reads the past of notes that are kept in git. It runs no program, so a repository's
// configuration has no say. Its zero value is ready to use.
type GitHistory struct {
	root    string
	head    plumbing.Hash
	storage *filesystem.Storage
	// changes lists each note's commits, newest first, by its path in the repository.
	changes map[string][]noteChange
}

type noteChange struct {
	blob               plumbing.Hash
	author             string
	written, committed time.Time
}

func isNote(name string) bool {
	return slices.Contains([]string{".md", ".mdc", ".markdown", ".txt", ".cursorrules"}, strings.ToLower(filepath.Ext(name)))
}

// Of yields a note's commits since a time, oldest first. A repository that cannot be read has none.
func (g *GitHistory) Of(ctx context.Context, file File, since time.Time) iter.Seq[Commit] {
	return func(yield func(Commit) bool) {
		if !isNote(file.Real) || !g.open(ctx, filepath.Dir(file.Real)) {
			return
		}
		name, _ := filepath.Rel(g.root, file.Real)
		for _, change := range slices.Backward(g.changes[filepath.ToSlash(name)]) {
			if !change.committed.After(since) {
				continue
			}
			blob, err := object.GetBlob(g.storage, change.blob)
			if err != nil || blob.Size > maxNoteBytes {
				continue
			}
			content, err := (&object.File{Blob: *blob}).Contents()
			if err == nil && !yield(Commit{Bytes(file.Path, []byte(content), change.written, 0), change.author}) {
				return
			}
		}
	}
}

// open indexes the repository that a folder is in, unless it has, and reports whether there is one.
func (g *GitHistory) open(ctx context.Context, folder string) bool {
	for {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			break
		} else if folder == filepath.Dir(folder) {
			return false
		}
		folder = filepath.Dir(folder)
	}
	if !exists(filepath.Join(folder, ".git", "HEAD")) {
		return false
	}
	storage := filesystem.NewStorage(osfs.New(filepath.Join(folder, ".git")), cache.NewObjectLRU(16*cache.MiByte))
	head, err := storer.ResolveReference(storage, plumbing.HEAD)
	if err != nil {
		return false
	}
	if folder != g.root || head.Hash() != g.head {
		*g = GitHistory{root: folder, head: head.Hash(), storage: storage, changes: map[string][]noteChange{}}
		g.index(ctx)
	}
	return true
}

func (g *GitHistory) index(ctx context.Context) {
	commit, _ := object.GetCommit(g.storage, g.head)
	for count := 0; commit != nil && count < maxCommits && ctx.Err() == nil; count++ {
		var before plumbing.Hash
		parent, _ := commit.Parent(0)
		if parent != nil {
			before = parent.TreeHash
		}
		g.compare(commit, "", before, commit.TreeHash)
		commit = parent
	}
}

// compare notes which of a tree's notes a commit changed, looking only into the folders that differ.
func (g *GitHistory) compare(commit *object.Commit, folder string, before, after plumbing.Hash) {
	tree, err := object.GetTree(g.storage, after)
	if err != nil || strings.Count(folder, "/") > discoverDepth*2 {
		return
	}
	earlier := map[string]plumbing.Hash{}
	if tree, err := object.GetTree(g.storage, before); err == nil {
		for _, entry := range tree.Entries {
			earlier[entry.Name] = entry.Hash
		}
	}
	for _, entry := range tree.Entries {
		switch name := folder + entry.Name; {
		case earlier[entry.Name] == entry.Hash:
		case !entry.Mode.IsFile():
			// A folder that is not checked out holds no note that will be asked about.
			if _, err := os.Lstat(filepath.Join(g.root, name)); err == nil {
				g.compare(commit, name+"/", earlier[entry.Name], entry.Hash)
			}
		case isNote(name) && len(g.changes[name]) < maxFileCommits:
			g.changes[name] = append(g.changes[name], noteChange{entry.Hash, commit.Author.Name, commit.Author.When, commit.Committer.When})
		}
	}
}
