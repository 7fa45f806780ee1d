package importer

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// A transaction holds about this much, so that the server's writes never wait long for one.
const (
	batchRecords = 1000
	batchBytes   = 2 << 20
)

// A batch is what waits to be stored.
type batch struct {
	files   []*fileState
	changes []*change
	// scoped holds the changed records that other files may name too, by slot.
	scoped map[int64]*tracked
	bytes  int
}

// A change is what is to be done to one entry.
type change struct {
	*tracked
	file *fileState
	// path and key are empty where they are to be taken from the entry.
	path, key string
	// steps are in order. A nil one records that the entry is gone. With none, it has only moved.
	steps []*memory.Revision
}

func (s *session) changeOf(file *fileState, t *tracked) *change {
	if t.waiting == nil {
		t.waiting = &change{tracked: t}
		s.batch.changes = append(s.batch.changes, t.waiting)
	}
	if t.Scope != 0 {
		if s.batch.scoped == nil {
			s.batch.scoped = map[int64]*tracked{}
		}
		s.batch.scoped[t.Slot] = t
	}
	t.FileID, t.waiting.file = file.ID, file
	return t.waiting
}

func (s *session) put(t *tracked, r *connect.Record, digest int64, path, key string) {
	c := s.changeOf(s.file, t)
	c.path, c.key, c.steps = path, key, append(c.steps, new(revisionOf(r)))
	t.Digest, t.Line, t.Deleted, t.WrittenAt, t.GoneAt = digest, int64(r.Line), r.Deleted, models.At(r.Time), 0
	if t.Part = s.Memory.CleanName(r.Part); r.Number > 0 {
		t.Number = r.Number
	}
	s.batch.bytes += len(r.Value)
}

// keep notes where an unchanged record now is.
func (s *session) keep(t *tracked, r *connect.Record) {
	// A keyed row's number is not worth a write each time one above it is deleted.
	if t.FileID != s.file.ID || t.Line != int64(r.Line) && (t.ByContent || r.Part == "") {
		s.changeOf(s.file, t)
		t.Line = int64(r.Line)
	}
}

func (s *session) drop(file *fileState, t *tracked) {
	c := s.changeOf(file, t)
	c.steps, t.GoneAt = append(c.steps, nil), models.Now()
}

func (s *session) flushIfFull(ctx context.Context) error {
	if b := &s.batch; len(b.changes)+len(b.files) < batchRecords && b.bytes < batchBytes {
		return nil
	}
	return s.flush(ctx)
}

// flush stores the batch. An entry is named once in a transaction, so one with several steps to
// take may need several.
func (s *session) flush(ctx context.Context) error {
	changes, files := s.batch.changes, s.batch.files
	if s.batch = (batch{}); s.file != nil {
		s.batch.files = []*fileState{s.file}
	}
	if len(files) == 0 {
		return nil
	}
	if err := s.address(ctx, changes); err != nil {
		return err
	}
	for more := true; more; {
		var records []memory.Record
		var moving []*change
		more = false
		for _, c := range changes {
			if len(c.steps) > 0 {
				records, moving = append(records, c.take()), append(moving, c)
				more = more || len(c.steps) > 0
			}
		}
		results, err := s.access.Import(ctx, s.origin.ID, records, func(tx *database.Tx, results []memory.Imported) error {
			return save(tx, files, changes, moving, results, !more)
		})
		if err != nil {
			return err
		}
		for i, result := range results {
			s.tally(moving[i], result, len(records[i].Revisions) == 0)
		}
		changes = slices.DeleteFunc(changes, func(c *change) bool {
			if len(c.steps) == 0 {
				c.waiting = nil
			}
			return len(c.steps) == 0
		})
	}
	return s.saveRefusals(ctx, files)
}

// address names the changes that know only their entry. One whose entry was purged is left as it is.
func (s *session) address(ctx context.Context, changes []*change) error {
	nameless := map[int64]*change{}
	var ids []int64
	for _, c := range changes {
		if c.key == "" && len(c.steps) > 0 {
			nameless[c.ID], ids = c, append(ids, c.ID)
		}
	}
	entries, err := database.FindIn[models.Entry](s.access.Fence.Within(s.DB.Read(ctx), "entries"), "id IN ?", ids)
	for _, entry := range entries {
		nameless[entry.ID].path, nameless[entry.ID].key = entry.EntityPath, entry.Key
	}
	for _, c := range nameless {
		if c.key == "" {
			c.steps = nil
		}
	}
	return err
}

// take returns the steps that can be taken at once. Those for a stored entry go one by one, or a
// history that comes back to the stored value would look as if it were all known.
func (c *change) take() memory.Record {
	record := memory.Record{EntityPath: c.path, Key: c.key}
	if c.Scope == 0 {
		record.SourceID = c.file.sourceID
	}
	taken := 1
	for c.ID == 0 && taken < len(c.steps) && c.steps[0] != nil && c.steps[taken] != nil {
		taken++
	}
	for _, step := range c.steps[:taken] {
		if step != nil {
			record.Revisions = append(record.Revisions, *step)
		}
	}
	c.steps = c.steps[taken:]
	return record
}

// save records, along with the versions, which of the files' records they came from.
func save(tx *database.Tx, files []*fileState, changes, moving []*change, results []memory.Imported, last bool) error {
	outcomes := make(map[*change]memory.Imported, len(moving))
	refused := map[*fileState]bool{}
	for i, c := range moving {
		outcomes[c], refused[c.file] = results[i], refused[c.file] || results[i].Err != nil
	}
	fileRows := make([]*models.OriginFile, len(files))
	for i, file := range files {
		if fileRows[i] = new(file.OriginFile); last && file.closed && !file.Failed && !file.refused && !refused[file] {
			fileRows[i].Stamp = file.stamp
		} else {
			fileRows[i].Stamp = ""
		}
	}
	var rows []*models.OriginRecord
	var replaced []int64
	for _, c := range changes {
		row, outcome := new(c.OriginRecord), outcomes[c]
		if outcome.EntryID != 0 && outcome.EntryID != row.ID {
			if row.ID != 0 {
				replaced = append(replaced, row.ID)
			}
			row.ID = outcome.EntryID
		}
		if outcome.Err != nil || len(c.steps) > 0 {
			// What is stored is not yet what the file says.
			row.Digest, row.GoneAt = unsettled, 0
		}
		if row.ID != 0 {
			rows = append(rows, row)
		}
	}
	for _, id := range replaced {
		if err := tx.Run("DELETE FROM origin_records WHERE id = ?", id); err != nil {
			return err
		}
	}
	if err := database.Insert(tx, fileRows, database.Overwriting(
		"origin_id", "location", "store", "stamp", "modified_at", "entries", "authored", "rated", "skips", "failed", "gone")); err != nil {
		return err
	}
	return database.Insert(tx, rows, database.Overwriting("file_id", "slot", "digest", "deleted", "part", "line", "number", "written_at", "gone_at"))
}

// unsettled is a digest that no record has, as those are odd.
const unsettled = 2

func (s *session) tally(c *change, result memory.Imported, gone bool) {
	if c.ID == 0 && result.Added > 0 {
		s.stored.Entries++
	}
	if result.EntryID != 0 {
		c.ID = result.EntryID
	}
	if s.stored.Findings += result.Findings; gone {
		s.stored.Gone += result.Added
	} else {
		s.stored.Versions += result.Added
	}
	if result.Err == nil {
		return
	}
	s.stored.refusal = result.Err
	reason := "it could not be stored"
	if shown := fault.From(result.Err); shown != nil {
		reason = shown.Message
	}
	skip := connect.Skip{Path: c.file.Location, Part: c.Part, Line: int(c.Line), Reason: "left out: " + reason}
	s.stored.add(Stored{Refused: 1, Refusals: []string{skip.String()}})
	if c.file.refused = true; len(c.file.Skips.V) < maxSkips {
		c.file.Skips.V = append(c.file.Skips.V, skip.InFile())
	}
}

func (s *session) saveRefusals(ctx context.Context, files []*fileState) error {
	refused := slices.DeleteFunc(slices.Clone(files), func(f *fileState) bool { return !f.refused || !f.closed })
	if len(refused) == 0 {
		return nil
	}
	return s.DB.Write(ctx, func(tx *database.Tx) error { return save(tx, refused, nil, nil, nil, true) })
}
