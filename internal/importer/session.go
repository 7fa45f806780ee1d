package importer

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// A session turns one source's events into batches of writes.
type session struct {
	*Service
	access *memory.Access
	origin *models.Origin
	// owner is whose files these are, and fence where their entries go.
	owner, fence string

	file   *fileState
	batch  batch
	stored Stored
}

func (s *session) known(ctx context.Context) (Known, error) {
	known := Known{Salt: s.salt(s.origin.NamespaceID), Files: map[string]KnownFile{}}
	return known, s.DB.Reader(ctx).Each("SELECT ref, stamp, modified_at FROM origin_files WHERE origin_id = ? AND NOT gone", []any{s.origin.ID},
		func(row *sql.Rows) error {
			var ref string
			var file KnownFile
			err := row.Scan(&ref, &file.Stamp, &file.ModifiedAt)
			known.Files[ref] = file
			return err
		})
}

func (s *session) Send(ctx context.Context, event Event) (err error) {
	switch inFile := s.file != nil; {
	case event.Record != nil && inFile:
		err = s.record(ctx, event.Record)
	case event.Open != nil && !inFile:
		err = s.open(ctx, *event.Open)
	case event.Close != nil && inFile:
		err = s.close(ctx, *event.Close)
	case event.End != nil && !inFile:
		err = s.end(ctx, *event.End)
	default:
		err = fault.Invalid("events", "The events are out of order: a file is an open, its records and a close.")
	}
	if err != nil {
		return err
	}
	return s.flushIfFull(ctx)
}

func (s *session) Finish(ctx context.Context) (Stored, error) {
	err := s.flush(ctx)
	return s.stored, err
}

func (s *session) loadFile(ctx context.Context, ref string) (*fileState, error) {
	id := s.hash("file", s.owner, ref)
	if slices.ContainsFunc(s.batch.files, func(f *fileState) bool { return f.ID == id }) {
		if err := s.flush(ctx); err != nil {
			return nil, err
		}
	}
	file := &fileState{OriginFile: models.OriginFile{ID: id}, bySlot: map[int64]*tracked{}, byDigest: map[int64][]*tracked{}}
	err := s.DB.Reader(ctx).Each("SELECT "+database.Columns[models.OriginFile]("f")+" FROM origin_files f WHERE id = ?", []any{id},
		func(row *sql.Rows) error { return row.Scan(database.Targets(&file.OriginFile)...) })
	if err != nil || file.EntityPath == "" {
		return file, err
	}
	return file, s.eachRecord(ctx, "file_id = ? ORDER BY gone_at, line, id", id, file.know)
}

func (s *Service) eachRecord(ctx context.Context, condition string, value int64, each func(*tracked)) error {
	return s.DB.Reader(ctx).Each("SELECT "+database.Columns[models.OriginRecord]("r")+" FROM origin_records r WHERE "+condition, []any{value},
		func(row *sql.Rows) error {
			record := &tracked{}
			err := row.Scan(database.Targets(&record.OriginRecord)...)
			each(record)
			return err
		})
}

func (s *session) open(ctx context.Context, opening Opening) error {
	file, err := s.loadFile(ctx, opening.Ref)
	if err != nil {
		return err
	}
	if file.EntityPath == "" {
		if file.EntityPath, err = s.freePath(ctx, opening.Name); err != nil {
			return err
		}
	}
	file.OriginFile = models.OriginFile{
		ID: file.ID, TenantID: s.origin.TenantID, NamespaceID: s.origin.NamespaceID, OriginID: s.origin.ID, Ref: opening.Ref,
		EntityPath: file.EntityPath, Location: s.Memory.CleanName(opening.Location), ModifiedAt: models.At(opening.Modified),
	}
	if file.stamp, file.sourceID = opening.Stamp, opening.sourceID; file.sourceID == "" {
		file.sourceID = fmt.Sprintf("import-%016x", uint64(file.ID))
	}
	s.file, s.batch.files = file, append(s.batch.files, file)
	return nil
}

// freePath returns an entity path like name that no other file has.
func (s *session) freePath(ctx context.Context, name string) (string, error) {
	switch {
	case s.origin.Kind == models.DocumentsOrigin:
		name = "documents/" + name
	case s.origin.Host != "":
		name = "hosts/" + s.origin.Host + "/" + name
	}
	for count := 1; ; count++ {
		path := s.Memory.CleanName(numbered(name, count))
		taken := slices.ContainsFunc(s.batch.files, func(f *fileState) bool { return f.EntityPath == path })
		err := s.DB.Reader(ctx).Each("SELECT 1 FROM origin_files WHERE namespace_id = ? AND entity_path = ?", []any{s.origin.NamespaceID, path},
			func(*sql.Rows) error {
				taken = true
				return nil
			})
		if err != nil || !taken {
			return path, err
		}
	}
}

func numbered(name string, count int) string {
	if count == 1 {
		return name
	}
	return fmt.Sprintf("%s (%d)", name, count)
}

func (s *session) close(ctx context.Context, closing Closing) error {
	file := s.file
	if err := s.align(ctx); err != nil {
		return err
	}
	// A file that turned binary has not been shown to be clean.
	if !closing.Failed && !closing.Cut && (file.Entries > 0 || len(closing.Skips) == 0) {
		if err := s.dropUnseen(ctx, file); err != nil {
			return err
		}
	}
	file.Skips.V, file.Failed = append(s.clean(closing.Skips), file.Skips.V...), closing.Failed
	file.closed, s.file = true, nil
	return nil
}

func (s *session) clean(messages []string) (clean []string) {
	for _, message := range messages[:min(len(messages), maxSkips)] {
		clean = append(clean, s.Memory.CleanName(message))
	}
	return clean
}

// dropUnseen records that the entries that a file no longer shows are gone.
func (s *session) dropUnseen(ctx context.Context, file *fileState) error {
	unseen := file.unseen(func(t *tracked) bool { return t.GoneAt == 0 })
	// Another file may just have taken one over.
	unseen = slices.DeleteFunc(unseen, func(t *tracked) bool { return s.batch.scoped[t.Slot] != nil })
	for _, record := range unseen {
		s.drop(file, record)
		if err := s.flushIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) end(ctx context.Context, ending Ending) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	for _, ref := range ending.Gone {
		file, err := s.loadFile(ctx, ref)
		if err != nil {
			return err
		}
		if file.OriginID != s.origin.ID || ending.Failed {
			continue
		}
		s.file, s.batch.files = file, append(s.batch.files, file)
		if err := s.close(ctx, Closing{}); err != nil {
			return err
		}
		file.Gone, file.Entries, file.Authored, file.Rated, file.Skips.V = true, 0, 0, 0, nil
	}
	if err := s.flush(ctx); err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx *database.Tx) error {
		return tx.Run("UPDATE origins SET read_at = ?, skips = ?, failed = ?, write_back = ? WHERE id = ?",
			tx.Now, models.JSON[[]string]{V: s.clean(ending.Skips)}, ending.Failed, s.origin.WriteBack, s.origin.ID)
	})
}
