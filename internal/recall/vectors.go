package recall

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	// closestCount is how many vectors are compared exactly.
	closestCount = 100
	// mostIndexedDimensions is what pgvector's index takes.
	mostIndexedDimensions = 2000
	pgvectorLock          = 0x766563746f72
)

// enablePgvector reports whether Postgres has pgvector, or lets this user add it.
func enablePgvector(ctx context.Context, db *database.DB) (enabled bool, err error) {
	if !db.Postgres {
		return false, nil
	}
	err = db.Write(ctx, func(tx *database.Tx) error {
		const usable = `SELECT EXISTS (SELECT 1 FROM pg_available_extensions WHERE name = 'vector' AND
			(to_regtype('vector') IS NOT NULL OR installed_version IS NULL AND current_setting('is_superuser') = 'on'))`
		if err := cmp.Or(tx.Lock(pgvectorLock), tx.Raw(usable).Scan(&enabled).Error); err != nil || !enabled {
			return err
		}
		return cmp.Or(tx.Exec("CREATE EXTENSION IF NOT EXISTS vector").Error, tx.Exec("ALTER TABLE recall_vectors ADD COLUMN IF NOT EXISTS embedding vector").Error)
	})
	return enabled, err
}

// indexPgvector makes the index for vectors of a size, if there is none.
func indexPgvector(tx *database.Tx, dimensions int) error {
	name := fmt.Sprint("recall_vectors_", dimensions)
	var exists bool
	if err := tx.Raw("SELECT to_regclass(?) IS NOT NULL", name).Scan(&exists).Error; err != nil || exists || dimensions > mostIndexedDimensions {
		return err
	}
	return tx.Exec(fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON recall_vectors USING hnsw ((embedding::vector(%d)) vector_cosine_ops) WHERE vector_dims(embedding) = %[2]d", name, dimensions)).Error
}

func (v vector) literal() string {
	text, _ := json.Marshal(v)
	return string(text)
}

func (m *meanings) save(tx *database.Tx, entry *models.Entry, v vector) error {
	packed, _ := binary.Append(nil, binary.LittleEndian, []float32(v))
	columns, values := "", ""
	args := []any{entry.ID, entry.TenantID, entry.NamespaceID, entry.Generation, entry.UserPartition, m.label, packed}
	if m.pgvector && v != nil {
		columns, values, args = ", embedding", ", ?::text::vector", append(args, v.literal())
	}
	return cmp.Or(tx.Run("DELETE FROM recall_vectors WHERE entry_id = ?", entry.ID),
		tx.Run("INSERT INTO recall_vectors (entry_id, tenant_id, namespace_id, generation, user_partition, model, vector"+columns+") VALUES (?, ?, ?, ?, ?, ?, ?"+values+")", args...))
}

// stored loads the entries' vectors. An entry that the endpoint would not take has an empty one.
func (m *meanings) stored(db database.Reader, entryIDs []int64) (map[int64]vector, error) {
	vectors := make(map[int64]vector, len(entryIDs))
	query := "SELECT entry_id, vector FROM recall_vectors WHERE model = ? AND entry_id " + inList(db.Postgres)
	return vectors, db.Each(query, []any{m.label, idList(entryIDs)}, func(row *sql.Rows) error {
		var id int64
		var packed []byte
		if err := row.Scan(&id, &packed); err != nil {
			return err
		}
		vectors[id] = make(vector, len(packed)/4)
		_, err := binary.Decode(packed, binary.LittleEndian, []float32(vectors[id]))
		return err
	})
}

// closest returns the fence's vectors that are nearest to one.
func (s *Service) closest(ctx context.Context, fence models.Fence, signs *signs, asked vector) (map[int64]vector, error) {
	m, db := s.meanings, s.store.DB.Reader(ctx)
	var ids []int64
	var err error
	if m.pgvector {
		err = db.Transaction(func(tx *gorm.DB) error {
			// Without the iterative scan of pgvector 0.8, a large tenant's vectors crowd out a small one's.
			const widen = `SELECT set_config('hnsw.ef_search', '200', true), CASE WHEN string_to_array(extversion, '.')::int[] >= '{0,8}'
				THEN set_config('hnsw.iterative_scan', 'relaxed_order', true) END FROM pg_extension WHERE extname = 'vector'`
			query := fmt.Sprintf(`SELECT entry_id FROM recall_vectors WHERE namespace_id = ? AND generation = ? AND user_partition = ? AND model = ?
				AND vector_dims(embedding) = %d ORDER BY embedding::vector(%[1]d) <=> ?::text::vector LIMIT %d`, len(asked), closestCount)
			return cmp.Or(tx.Exec(widen).Error, tx.Raw(query, fence.NamespaceID, fence.Generation, fence.UserPartition, m.label, asked.literal()).Scan(&ids).Error)
		})
	} else {
		ids = signs.closest(signsOf(asked))
	}
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return m.stored(db, ids)
}

// signs keeps one bit for each dimension of a fence's vectors, where there is no pgvector. Close
// vectors agree in most signs, and comparing those is quick.
type signs struct {
	mu      sync.RWMutex
	byEntry map[int64][]uint64
}

func signsOf(v vector) []uint64 {
	packed := make([]uint64, (len(v)+63)/64)
	for i, value := range v {
		if value > 0 {
			packed[i/64] |= 1 << (i % 64)
		}
	}
	return packed
}

func (s *signs) update(entryIDs []int64, vectors map[int64]vector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range entryIDs {
		if delete(s.byEntry, id); len(vectors[id]) > 0 {
			s.byEntry[id] = signsOf(vectors[id])
		}
	}
}

func (s *signs) closest(asked []uint64) (ids []int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	byDistance := make([][]int64, 64*len(asked)+1)
	for id, stored := range s.byEntry {
		distance := 0
		for i := range min(len(asked), len(stored)) {
			distance += bits.OnesCount64(asked[i] ^ stored[i])
		}
		byDistance[distance] = append(byDistance[distance], id)
	}
	for _, equal := range byDistance {
		slices.Sort(equal)
		if ids = append(ids, equal...); len(ids) >= closestCount {
			return ids[:closestCount]
		}
	}
	return ids
}
