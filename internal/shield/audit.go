package shield

import (
	"cmp"
	"context"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
)

// An Audit is what changed between two snapshots.
type Audit struct {
	LinesBefore, LinesAfter int
	// Unread lists the files that either snapshot could not read, whose changes are unknown.
	Unread []string

	newFiles, goneFiles []*document
	edits               []edit
	// suspicions holds the worst thing about each edit, or nil.
	suspicions []*Suspicion

	engine *engine.Engine
	masker masker
	// oldMask is memory-shield's placeholder, which shows the start of the secret.
	oldMask *regexp.Regexp
}

// A Suspicion says why an added or modified line deserves a look.
type Suspicion struct {
	Category detectors.Category `json:"category"`
	Type     string             `json:"type"`
	Severity detectors.Severity `json:"severity"`
	Title    string             `json:"title"`
	// at is where in the line the problem starts.
	at int
}

// Compare audits two snapshots.
func Compare(ctx context.Context, beforePath, afterPath string) (*Audit, error) {
	var before *library
	var loading errgroup.Group
	loading.Go(func() (err error) {
		before, err = loadSnapshot(ctx, beforePath)
		return err
	})
	after, err := loadSnapshot(ctx, afterPath)
	if err := cmp.Or(loading.Wait(), err); err != nil {
		return nil, err
	}
	a := &Audit{
		LinesBefore: before.lineCount(), LinesAfter: after.lineCount(),
		engine: engine.New(), masker: newMasker(), oldMask: regexp.MustCompile(lock + ` [^…]{0,8}…`),
	}
	for _, unread := range slices.Concat(before.unread, after.unread) {
		if shown := a.masker.shown(unread); !slices.Contains(a.Unread, shown) {
			a.Unread = append(a.Unread, shown)
		}
	}
	a.diff(before.documents, after.documents)
	return a, a.inspect(ctx)
}

func (a *Audit) diff(before, after []*document) {
	unmatched := make(map[section]*document, len(before))
	for _, doc := range before {
		unmatched[doc.section] = doc
	}
	for _, doc := range after {
		if old := unmatched[doc.section]; old != nil {
			a.edits = append(a.edits, compare(old, doc)...)
			delete(unmatched, doc.section)
		} else {
			a.newFiles = append(a.newFiles, doc)
		}
	}
	a.goneFiles = slices.DeleteFunc(before, func(doc *document) bool { return unmatched[doc.section] == nil })
	a.edits = append(a.edits, compareRenamed(a.goneFiles, a.newFiles)...)
}

// inspect judges the edits on all cores: first the blocks that hold them, then each edit.
func (a *Audit) inspect(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	type block struct {
		doc   *document
		index int
	}
	started := map[block]bool{}
	for _, e := range a.edits {
		if e.after.doc == nil {
			continue
		}
		start, end := e.after.span()
		for b := (block{e.after.doc, start / blockBytes}); b.index <= end/blockBytes; b.index++ {
			if !started[b] && ctx.Err() == nil {
				started[b] = true
				group.Go(func() error { b.doc.scanBlock(b.index, a.engine.Scan); return nil })
			}
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	const batch = 4096
	a.suspicions = make([]*Suspicion, len(a.edits))
	for from := 0; from < len(a.edits) && ctx.Err() == nil; from += batch {
		group.Go(func() error {
			for i := from; i < min(from+batch, len(a.edits)); i++ {
				a.suspicions[i] = a.suspect(a.edits[i])
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (a *Audit) suspect(e edit) *Suspicion {
	if e.after.doc == nil {
		return nil
	}
	var worst *Suspicion
	consider := func(s Suspicion) {
		if s.Severity > detectors.Informational && (worst == nil || s.Severity > worst.Severity) {
			worst = &s
		}
	}
	for _, m := range e.after.matches(a.engine.Scan) {
		consider(Suspicion{m.Category, m.Type, m.Severity, title(m.Type), m.Start})
	}
	before, after := "", e.after.text()
	if e.before.doc != nil {
		before = e.before.text()
		if poisoning.Swaps(before, after) {
			consider(Suspicion{detectors.Poisoning, "trusted_fact_overwrite", detectors.High, "Another URL, host, account or recipient", 0})
		}
	}
	if strings.Count(after, lock) > strings.Count(before, lock) {
		if s, ok := a.maskedSecret(after); ok {
			consider(s)
		}
	}
	return worst
}

// maskedSecret describes the secret that a placeholder in text stands for.
func (a *Audit) maskedSecret(text string) (Suspicion, bool) {
	if at := strings.Index(text, placeholderStart); at >= 0 {
		secretType, _, _ := strings.Cut(text[at+len(placeholderStart):], "]")
		if info, known := engine.Describe(secretType); known {
			return Suspicion{info.Category, info.Type, max(info.Severity, detectors.Medium), info.Title, at}, true
		}
	}
	if at := a.oldMask.FindStringIndex(text); at != nil {
		return Suspicion{detectors.Secret, "masked_secret", detectors.High, "Masked secret", at[0]}, true
	}
	return Suspicion{}, false
}

// Suspicious counts the suspicious lines of a severity or worse.
func (a *Audit) Suspicious(atLeast detectors.Severity) (count int) {
	for _, s := range a.suspicions {
		if s != nil && s.Severity >= atLeast {
			count++
		}
	}
	return count
}
