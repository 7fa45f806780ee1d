package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	// writeBackQueue has one worker, so that two changes to one file take turns.
	writeBackQueue    = "write_back"
	maxWriteBackBytes = 64 << 20
)

type writeBackJob struct{ TenantID, EntryID int64 }

func (writeBackJob) Kind() string { return "write_back" }

// AddWorkers has quarantines and reverts applied to the files of sources that have write-back on.
func (s *Service) AddWorkers() {
	s.Memory.OnRemedy(s.planWriteBacks)
	s.Jobs.Reserve(writeBackQueue, 1)
	river.AddWorker(s.Jobs.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[writeBackJob]) error {
		return s.writeBack(ctx, job.Args)
	}))
}

func (s *Service) planWriteBacks(tx *database.Tx, remedies []*memory.Remediation) error {
	for _, remedy := range remedies {
		entry := remedy.Entry
		if entry.OriginID == 0 {
			continue
		}
		where, err := models.FindWhereabouts(tx.DB, entry.TenantID, entry.ID)
		switch {
		case err != nil:
		case remedy.Kind == memory.Undo:
			err = tx.Run("DELETE FROM write_backs WHERE id = ?", entry.ID)
		case where != nil && where.Origin.WriteBack && where.Record.GoneAt == 0:
			err = errors.Join(saveWriteBack(tx, &models.WriteBack{ID: entry.ID, TenantID: entry.TenantID}),
				s.Jobs.Enqueue(tx, writeBackJob{entry.TenantID, entry.ID}, &river.InsertOpts{Queue: writeBackQueue, MaxAttempts: 5}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func saveWriteBack(tx *database.Tx, attempt *models.WriteBack) error {
	attempt.At = tx.Now
	return database.Insert(tx, []*models.WriteBack{attempt}, database.Overwriting("at", "done", "problem"))
}

func (s *Service) writeBack(ctx context.Context, job writeBackJob) error {
	where, err := models.FindWhereabouts(s.DB.Read(ctx), job.TenantID, job.EntryID)
	if err != nil || where == nil || where.WriteBack == nil || where.WriteBack.Done {
		return err
	}
	latest, err := memory.Items(s.DB.Read(ctx).Table("entries").Where("entries.id = ?", job.EntryID).
		Joins("JOIN versions ON versions.entry_id = entries.id AND versions.number = entries.latest_number"))
	if err != nil || len(latest) == 0 {
		return err
	}
	operator := rbac.Operator(job.TenantID)
	operator.NamespaceID, operator.Generation = where.Origin.NamespaceID, where.Origin.Generation
	content, problem := s.rewrite(ctx, where, latest[0])
	err = s.DB.Write(ctx, func(tx *database.Tx) error {
		attempt := &models.WriteBack{ID: job.EntryID, TenantID: job.TenantID, Done: problem == nil}
		if pathErr, ok := errors.AsType[*fs.PathError](problem); ok {
			attempt.Problem = "this server cannot change the file: " + pathErr.Err.Error()
		} else if problem != nil {
			attempt.Problem = s.Memory.CleanName(problem.Error())
		}
		event := operator.Did("source.write_back", audit.Target("entry", job.EntryID), attempt.Problem)
		event.Denied = problem != nil
		return errors.Join(saveWriteBack(tx, attempt), audit.Record(tx, event))
	})
	if err != nil || problem != nil {
		return err
	}
	return s.reread(ctx, operator, where, content)
}

var errFileChanged = errors.New("the file has changed since it was imported")

// rewrite applies the remedy that is an entry's latest version to its file, and returns the new content.
func (s *Service) rewrite(ctx context.Context, where *models.Whereabouts, latest memory.Item) ([]byte, error) {
	if latest.Version.Remedy == "" || latest.Version.State == models.Reverted || !s.Memory.Intact(latest) {
		return nil, errFileChanged
	}
	path := where.File.Location
	if where.Origin.Kind != models.PathOrigin || where.Origin.Host != "" {
		return nil, connect.ErrNotRewritable
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxWriteBackBytes {
		return nil, fmt.Errorf("only plain files of up to %d MiB can be changed", maxWriteBackBytes>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The stamp is keyed, so no row in the database can point this at a file that was never imported.
	if stampOfBytes(s.salt(where.File.NamespaceID), content) != where.File.Stamp {
		return nil, errFileChanged
	}
	record, err := s.locate(ctx, where, content)
	if err != nil {
		return nil, err
	}
	var value []byte
	if latest.Version.State == models.Admitted {
		if value, err = s.reveal(latest); err != nil {
			return nil, err
		}
	}
	changed, err := connect.Rewrite(content, record, string(value))
	if err != nil {
		return nil, err
	}
	return changed, replaceFile(path, info, content, changed)
}

// locate finds an entry's record in its file. Of several alike, it is the one on the entry's line.
func (s *Service) locate(ctx context.Context, where *models.Whereabouts, content []byte) (found connect.Record, err error) {
	mapper := connect.Mapper{Matches: matchSpans, Skipped: func(connect.Skip) {}}
	err = mapper.Records(ctx, connect.Bytes(where.File.Location, content, time.Time{}, 0), func(record connect.Record) error {
		if int64(record.Line) == where.Record.Line && s.digest(&record) == where.Record.Digest {
			if found.Value != "" {
				return connect.ErrNotRewritable
			}
			found = record
		}
		return nil
	})
	if err == nil && found.Value == "" {
		err = connect.ErrNotRewritable
	}
	return found, err
}

// replaceFile swaps in new content at once, with the same mode and owner, unless the file has changed.
func replaceFile(path string, info fs.FileInfo, old, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = errors.Join(err, copyOwner(draft, info), draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, old) {
		return errFileChanged
	}
	return os.Rename(draft.Name(), path)
}

// draftPrefix starts the name of a file's next content, while that is written.
const draftPrefix = ".mnemowatch-draft-"

// reread imports a file that was just rewritten, which is what resolves its findings.
func (s *Service) reread(ctx context.Context, operator rbac.Principal, where *models.Whereabouts, content []byte) error {
	access, err := s.Memory.Admit(ctx, memory.Caller{Principal: operator}, rbac.WriteMemory)
	if err != nil {
		return err
	}
	session := s.newSession(access, "")
	session.origin = where.Origin
	file := connect.Bytes(where.File.Location, content, time.Now(), 0)
	opening := Opening{Ref: where.File.Ref, Location: file.Path, Modified: file.ModTime, Stamp: stampOfBytes(s.salt(access.NamespaceID), content)}
	if _, err := sendFile(ctx, session, opening, file, nil, ""); err != nil {
		return err
	}
	_, err = session.Finish(ctx)
	return err
}
