package recall

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall/index"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	// mostShelves is how many fences' indexes a process keeps.
	mostShelves = 4096
	loadBatch   = 1000
)

// A shelf holds one fence's index, which is made when it is first asked for.
type shelf struct {
	// usedAt is guarded by the service's lock, and the rest by mu.
	usedAt time.Time

	mu sync.Mutex
	indexes
	seen horizon
}

type indexes struct {
	words *index.Index
	signs *signs
}

func (s *Service) shelfOf(fence models.Fence) *shelf {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The wall clock, which also runs while a laptop sleeps.
	now := time.Now().Round(0)
	for _, oldest, ok := s.shelves.GetOldest(); ok && now.Sub(oldest.usedAt) > changesKept/2; _, oldest, ok = s.shelves.GetOldest() {
		s.shelves.RemoveOldest()
	}
	kept, ok := s.shelves.Get(fence)
	if !ok {
		kept = &shelf{}
		s.shelves.Add(fence, kept)
	}
	kept.usedAt = now
	return kept
}

// indexOf returns a fence's index, holding every write that was acknowledged before the call.
func (s *Service) indexOf(ctx context.Context, fence models.Fence) (indexes, error) {
	kept := s.shelfOf(fence)
	kept.mu.Lock()
	defer kept.mu.Unlock()
	// Others wait for this work, so it goes on if its caller gives up.
	db := s.store.DB.Reader(context.WithoutCancel(ctx))
	now, err := horizonNow(db)
	if err != nil {
		return indexes{}, err
	}
	var changed []int64
	x, anew := kept.indexes, kept.words == nil || kept.words.Worn()
	if !anew {
		changed, anew, err = changesOf(db, fence, kept.seen, now)
	}
	if err == nil && anew {
		x, kept.indexes, changed = indexes{index.New(), &signs{byEntry: map[int64][]uint64{}}}, indexes{}, nil
		err = fence.Within(db.Table("entries"), "entries").Pluck("id", &changed).Error
		slices.Sort(changed)
	}
	if err == nil {
		err = s.load(db, fence, x, changed)
	}
	if err != nil {
		kept.indexes = indexes{}
		return indexes{}, err
	}
	kept.indexes, kept.seen = x, now
	return x, nil
}

// load brings entries up to date in an index, reading one batch while it indexes the last.
func (s *Service) load(db database.Reader, fence models.Fence, x indexes, entryIDs []int64) error {
	var indexing sync.WaitGroup
	defer indexing.Wait()
	for some := range slices.Chunk(entryIDs, loadBatch) {
		documents, err := documentsOf(db, fence, some)
		if err != nil {
			return err
		}
		indexing.Wait()
		indexing.Go(func() { x.words.Update(some, documents) })
		if m := s.meanings; m != nil && !m.pgvector {
			vectors, err := m.stored(db, some)
			if err != nil {
				return err
			}
			x.signs.update(some, vectors)
		}
	}
	return nil
}

func documentsOf(db database.Reader, fence models.Fence, entryIDs []int64) (documents []index.Document, err error) {
	// The fence is checked here and not by the query, which would then start from the wrong index.
	query := `SELECT entries.id, entries.tenant_id, namespace_id, generation, user_partition, entity_path, key,
		shared, agent_id, remedy, source_id, trust, confidence, extras, value FROM entries ` + memory.JoinCurrent +
		" WHERE entries.id " + inList(db.Postgres) + " ORDER BY entries.id"
	err = db.Each(query, []any{idList(entryIDs)}, func(row *sql.Rows) error {
		var e models.Entry
		var v models.Version
		err := row.Scan(&e.ID, &e.TenantID, &e.NamespaceID, &e.Generation, &e.UserPartition, &e.EntityPath, &e.Key,
			&v.Shared, &v.AgentID, &v.Remedy, &v.SourceID, &v.Trust, &v.Confidence, &v.Extras, &v.Value)
		if err == nil && e.Fence == fence {
			documents = append(documents, documentOf(memory.Item{Entry: &e, Version: &v}))
		}
		return err
	})
	return documents, err
}

func documentOf(item memory.Item) index.Document {
	v := item.Version
	document := index.Document{
		ID: item.Entry.ID, Path: item.Entry.EntityPath, Text: words.Prose(v.Value), Labels: labelsOf(item),
		Owner: memory.Owner(v), Private: !v.Shared, Source: xxhash.Sum64String(v.SourceID),
		Weight: float32(0.6 + 0.4*v.Trust/models.TrustUser), Confidence: -1,
	}
	if v.Confidence != nil {
		document.Confidence = float32(*v.Confidence)
		document.Weight *= 0.6 + 0.4*document.Confidence
	}
	return document
}

// labelsOf is an entry's name, or for a note its topic and the month that it dates from.
func labelsOf(item memory.Item) string {
	if !isNote(item.Entry) {
		return item.Entry.EntityPath + " " + item.Entry.Key
	}
	labels := strings.TrimSuffix(strings.TrimPrefix(item.Entry.EntityPath, notesPath), defaultTopic)
	if at := gjson.GetBytes(item.Version.Extras, "source_timestamp"); at.Exists() {
		labels += at.Time().Format(" January 2006")
	}
	return labels
}

// inList ends a condition on an id, taking idList's result as its one parameter.
func inList(postgres bool) string {
	if postgres {
		return "= ANY(translate(?, '[]', '{}')::bigint[])"
	}
	return "IN (SELECT value FROM json_each(?))"
}

func idList(ids []int64) string {
	list, _ := json.Marshal(ids)
	return string(list)
}
