package respond

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Radius traces a subject's blast radius.
func (s *Service) Radius(ctx context.Context, p rbac.Principal, subject Subject) (r *Radius, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return nil, err
	}
	r, db := &Radius{}, s.store.DB.Read(ctx)
	if subject.EntryID == 0 {
		if r.Finding, err = models.Get[models.Finding](db, p.TenantID, subject.FindingID, "finding"); err != nil {
			return nil, err
		}
		subject.EntryID = r.Finding.EntryID
	}
	if r.Entry, err = models.Get[models.Entry](db, p.TenantID, subject.EntryID, "entry"); err != nil {
		return nil, err
	}
	texts := s.newTexts()
	if err := s.origins(ctx, r, subject.Version, texts); err != nil {
		return nil, err
	}
	if err := s.newTracer(ctx, r, texts).spread(); err != nil {
		return nil, err
	}
	r.sort()
	r.Targets = targetsOf(r)
	r.Responses, err = s.standing(ctx, models.Response{TenantID: p.TenantID, EntryID: r.Entry.ID})
	return r, err
}

// A tracer fills in a radius, hop by hop.
type tracer struct {
	*Radius
	ctx   context.Context
	db    database.Reader
	texts texts
	// left is what remains of the bounds.
	bounds, left Bounds
	// weakBytes is how much was compared with writes that do not hold the origin's text.
	weakBytes int

	// The origin's text is followed to its end before anything weaker, so a cut-off falls on the weak.
	tainted, weak []*Write

	entries  map[int64]*models.Entry
	writes   map[int64]*Write
	outcomes map[int64]*Outcome
	read     map[readingKey]bool
	// sameSecret holds the versions with the finding's credential.
	sameSecret map[int64]bool

	wrote diary[models.Version]
	did   diary[models.Activity]
}

type readingKey struct {
	versionID int64
	agent     string
}

func (s *Service) newTracer(ctx context.Context, r *Radius, texts texts) *tracer {
	t := &tracer{
		Radius: r, texts: texts, ctx: ctx, db: s.store.DB.Reader(ctx), bounds: s.Bounds, left: s.Bounds, tainted: r.Origins,
		entries: map[int64]*models.Entry{r.Entry.ID: r.Entry}, writes: map[int64]*Write{}, outcomes: map[int64]*Outcome{},
		read: map[readingKey]bool{}, sameSecret: map[int64]bool{},
	}
	for _, origin := range r.Origins {
		t.writes[origin.Version.ID] = origin
	}
	t.wrote = diary[models.Version]{t.loadWrites, func(v *models.Version) models.Time { return v.WrittenAt }, s.Bounds.AfterRead, map[string][]stretch[models.Version]{}}
	t.did = diary[models.Activity]{t.loadActivities, func(a *models.Activity) models.Time { return a.CreatedAt }, s.Bounds.AfterRead, map[string][]stretch[models.Activity]{}}
	return t
}

func (t *tracer) cut(format string, bound int) {
	if reason := fmt.Sprintf(format, bound); !slices.Contains(t.CutOffs, reason) {
		t.CutOffs = append(t.CutOffs, reason)
	}
}

// afford takes the cost of handling some text, and reports whether there was that much left.
func (t *tracer) afford(bytes int) bool {
	const overhead = 256
	if t.left.Bytes -= bytes + overhead; t.left.Bytes < 0 {
		t.cut("The search for copies stopped after %d MiB of text.", t.bounds.Bytes>>20)
	}
	return t.left.Bytes >= 0
}

func (t *tracer) spread() error {
	if err := t.findSameSecret(); err != nil {
		return err
	}
	for len(t.tainted)+len(t.weak) > 0 {
		next := &t.tainted
		if len(t.tainted) == 0 {
			next = &t.weak
		}
		sources := *next
		*next = nil
		if err := t.follow(sources); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) findSameSecret() error {
	if t.Finding == nil || t.Finding.Credential == "" {
		return nil
	}
	var ids []int64
	err := models.Of[models.CredentialCopy](t.db.DB, t.Entry.TenantID).Where("credential = ?", t.Finding.Credential).Limit(t.bounds.Reads).Pluck("version_id", &ids).Error
	for _, id := range ids {
		t.sameSecret[id] = true
	}
	return err
}

// follow adds the readers of some versions, and what they did next.
func (t *tracer) follow(sources []*Write) error {
	items := make([]memory.Item, len(sources))
	for i, source := range sources {
		items[i] = source.Item
	}
	reads, spare, err := ReadsOf(t.ctx, t.db, items, t.left.Reads)
	if err != nil {
		return err
	}
	if t.left.Reads = spare; spare == 0 {
		t.cut("Only %d reads and lists were looked at.", t.bounds.Reads)
	}
	namedBeside, err := t.addCited(sources)
	if err != nil {
		return err
	}
	for _, runs := range reads {
		reading := &Reading{*runs, t.writes[runs.VersionID]}
		if reading.Of.Hop >= t.bounds.Hops {
			t.cut("It goes on past hop %d, where the search stopped.", t.bounds.Hops)
			continue
		}
		if key := (readingKey{runs.VersionID, runs.AgentID}); !t.read[key] {
			t.read[key], t.Readings = true, append(t.Readings, reading)
		}
		if err := cmp.Or(t.ctx.Err(), t.addWrites(reading, namedBeside[runs.VersionID]), t.addFollowing(reading)); err != nil {
			return err
		}
	}
	return nil
}

// carries reports whether a version holds what a source claims.
func (t *tracer) carries(source *Write, v *models.Version, text string) bool {
	if source.Tainted && t.sameSecret[v.ID] {
		return true
	}
	if !source.Tainted {
		// Thousands of writes may merely follow, and Contain leaves their copies alone.
		const share = 32
		if t.weakBytes += len(source.Version.Value) + len(v.Value); t.weakBytes > t.bounds.Bytes/share {
			t.cut("The search for copies of what merely followed stopped after %d MiB of text.", t.bounds.Bytes/share>>20)
			return false
		}
	}
	if source.claim == nil {
		source.claim = new(poisoning.NewClaim("", t.texts.of(source.Entry, source.Version)))
	}
	return t.afford(len(source.claim.Text)+len(v.Value)) && source.claim.In(text)
}

// addWrites links what an agent wrote after a reading. A copy is a copy in whichever run it was
// made, as agents carry text from one to the next.
func (t *tracer) addWrites(reading *Reading, namedBeside map[int64]bool) error {
	versions, whole, err := t.wrote.after(reading.AgentID, reading.starts())
	if err != nil {
		return err
	}
	if !whole {
		t.cut("Some readers wrote so much afterwards that only about their next %d writes after each read were compared.", t.bounds.AfterRead)
	}
	source := reading.Of
	for _, v := range versions {
		known := t.writes[v.ID]
		if known != nil && (known.Tainted || !source.Tainted) || !hasValue(v) {
			continue
		}
		w := &Write{Item: memory.Item{Version: v}, Hop: reading.Hop(), Source: source, Link: Followed}
		sameRun, inferred := reading.includes(v.SessionID, v.WrittenAt)
		text, err := t.textOf(v)
		switch {
		case err != nil:
			return err
		case t.carries(source, v, text):
			w.Link, w.Tainted, w.claim = Copied, source.Tainted, new(source.claim.As(text))
		case known != nil:
			continue
		case namedBeside[v.ID]:
			w.Link = Cited
		case sameRun:
			w.Inferred = inferred
		default:
			continue
		}
		if err := t.add(w); err != nil {
			return err
		}
	}
	return nil
}

// add puts a write in the radius, in place of a weaker link to it.
func (t *tracer) add(w *Write) (err error) {
	room, bound, what := &t.left.Followed, t.bounds.Followed, "Only the first %d writes that followed are listed."
	if w.Tainted {
		room, bound, what = &t.left.Copies, t.bounds.Copies, "Only the first %d copies are listed. Open the blast radius of a copy for more."
	}
	if *room == 0 {
		t.cut(what, bound)
		return nil
	}
	if w.Entry, err = t.entry(w.Version.EntryID); w.Entry == nil || w.Inferred && w.Entry.Fence != w.Source.Entry.Fence {
		return err
	}
	*room--
	if known := t.writes[w.Version.ID]; known != nil {
		*known, w = *w, known
	} else {
		t.writes[w.Version.ID], t.Writes = w, append(t.Writes, w)
	}
	switch {
	case w.Tainted:
		t.tainted = append(t.tainted, w)
		return t.addLater(w)
	case w.Entry.ID != w.Source.Entry.ID:
		// Otherwise it replaced what was read, and its readers got the correction.
		t.weak = append(t.weak, w)
	}
	return nil
}

// addLater adds the later versions of a copy that still hold the text, which takes no read.
func (t *tracer) addLater(w *Write) error {
	if w.Version.Number == w.Entry.LatestNumber || w.Entry.ID == w.Source.Entry.ID {
		return nil
	}
	query := "SELECT " + database.Columns[models.Version]("versions") + " FROM versions WHERE entry_id = ? AND number > ? ORDER BY number DESC LIMIT ?"
	later, err := rowsOf[models.Version](t.db, query, w.Entry.ID, w.Version.Number, t.bounds.AfterRead)
	for _, v := range slices.Backward(later) {
		if known := t.writes[v.ID]; err == nil && (known == nil || !known.Tainted) && hasValue(v) && t.carries(w, v, t.texts.of(w.Entry, v)) {
			err = t.add(&Write{Item: memory.Item{Version: v}, Hop: w.Hop, Source: w, Link: Copied, Tainted: true, claim: w.claim})
		}
	}
	return err
}

// textOf is empty for a version that was purged meanwhile.
func (t *tracer) textOf(v *models.Version) (string, error) {
	if v.Sealed == nil {
		return t.texts.of(nil, v), nil
	}
	entry, err := t.entry(v.EntryID)
	if entry == nil {
		return "", err
	}
	return t.texts.of(entry, v), nil
}

// entry is nil for one that was purged meanwhile.
func (t *tracer) entry(id int64) (*models.Entry, error) {
	if t.entries[id] == nil {
		found, err := rowsOf[models.Entry](t.db, "SELECT "+database.Columns[models.Entry]("entries")+" FROM entries WHERE id = ?", id)
		if err != nil || len(found) == 0 {
			return nil, err
		}
		t.entries[id] = found[0]
	}
	return t.entries[id], nil
}
