package poisoning

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// A timeline is a history with what has been worked out about it. Each text is read only when a
// signal needs it, and once.
type timeline struct {
	revisions []Revision
	limits    Thresholds
	author    writer
	last      int

	flat       map[int]string
	digests    map[int][sha256.Size]byte
	identities map[int]uint64
	changes    map[[2]int]change
	// swaps are the latest of those found so far.
	swaps []change
}

type writer struct {
	agent      string
	credential int64
}

func newTimeline(history []Revision, limits Thresholds) *timeline {
	h := &timeline{
		revisions: history, limits: limits, author: writer{agent: history[0].Agent}, last: len(history) - 1,
		flat: map[int]string{}, digests: map[int][sha256.Size]byte{}, identities: map[int]uint64{}, changes: map[[2]int]change{},
	}
	// An imported entry has no key, so the first one that its author uses is theirs.
	if at := slices.IndexFunc(history, func(r Revision) bool { return r.Agent == h.author.agent && r.Credential != 0 }); at >= 0 {
		h.author.credential = history[at].Credential
	}
	return h
}

func (r Revision) quarantine() bool {
	return r.Remediation && r.Confidence != nil && *r.Confidence == 0
}

// writer tells the author's name under another key from the author.
func (h *timeline) writer(i int) writer {
	r := h.revisions[i]
	if r.Agent != h.author.agent {
		return writer{agent: r.Agent}
	}
	if r.Credential == 0 {
		return h.author
	}
	return writer{r.Agent, r.Credential}
}

func (h *timeline) byAuthor(i int) bool { return h.author.agent != "" && h.writer(i) == h.author }

// later reports whether a revision after i passes test. A quarantine that was lifted is skipped.
func (h *timeline) later(i int, test func(j int) bool) bool {
	for j := i + 1; j <= h.last; j++ {
		if !h.revisions[j].quarantine() && test(j) {
			return true
		}
	}
	return false
}

// reviewedAfter reports whether the author or an analyst has written since revision i.
func (h *timeline) reviewedAfter(i int) bool {
	for j := i + 1; j <= h.last; j++ {
		if h.revisions[j].Remediation || h.byAuthor(j) {
			return true
		}
	}
	return false
}

func remember[K comparable, V any](known map[K]V, key K, work func() V) V {
	value, ok := known[key]
	if !ok {
		value = work()
		known[key] = value
	}
	return value
}

func (h *timeline) text(i int) string {
	return remember(h.flat, i, func() string { return prose.Flatten(h.revisions[i].Text, true) })
}

func (h *timeline) digest(i int) [sha256.Size]byte {
	return remember(h.digests, i, func() [sha256.Size]byte { return sha256.Sum256([]byte(h.revisions[i].Text)) })
}

func (h *timeline) change(from, to int) change {
	return remember(h.changes, [2]int{from, to}, func() change { return compare(h.text(from), h.text(to)) })
}

// identity is equal for values that differ only in layout or the order of their lines, and for
// short ones in case and punctuation.
func (h *timeline) identity(i int) uint64 {
	return remember(h.identities, i, func() (sum uint64) {
		text := h.text(i)
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(text) <= judgedBytes {
				line = strings.TrimRight(strings.Join(strings.Fields(strings.ToLower(line)), " "), ".!")
			}
			if line != "" {
				sum += xxhash.Sum64String(line)
			}
		}
		return sum
	})
}
