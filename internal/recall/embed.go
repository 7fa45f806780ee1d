package recall

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	embedInterval = 2 * time.Second
	// embedBatch is the most inputs that every known endpoint takes at once.
	embedBatch = 32
)

type embedArgs struct{}

func (embedArgs) Kind() string { return "recall_embed" }

// InsertOpts keeps failed runs from piling up: the next one goes on from the same place.
func (embedArgs) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 1} }

// embedWaiting gives vectors to the entries that have none. No write waits for it.
func (s *Service) embedWaiting(ctx context.Context, _ *river.Job[embedArgs]) error {
	m := s.meanings
	if m == nil || !m.sweeping.TryLock() {
		return nil
	}
	defer m.sweeping.Unlock()
	if err := s.findWaiting(s.store.DB.Reader(ctx)); err != nil {
		return err
	}
	for began := time.Now(); len(m.waiting) > 0 && time.Since(began) < jobs.Timeout/3; {
		batch := m.waiting[:min(len(m.waiting), embedBatch)]
		if done, err := s.embedEntries(ctx, batch); !done {
			return err
		}
		m.waiting = m.waiting[len(batch):]
	}
	return nil
}

// findWaiting lists the entries that changed since it last ran, or at first all with no vector.
func (s *Service) findWaiting(db database.Reader) error {
	m := s.meanings
	now, err := horizonNow(db)
	var changed []int64
	all := m.swept == nil
	if err == nil && !all {
		changed, all, err = changesBetween(db, "", nil, *m.swept, now)
	}
	if err == nil && all {
		changed = nil
		err = db.Table("entries").Where("current_version_id > 0").
			Where("NOT EXISTS (SELECT 1 FROM recall_vectors WHERE entry_id = entries.id AND model = ?)", m.label).Pluck("id", &changed).Error
	}
	if err == nil {
		m.swept, m.waiting = &now, slices.Compact(slices.Sorted(slices.Values(append(m.waiting, changed...))))
	}
	return err
}

// embedEntries is not done, with no error, if the endpoint is down.
func (s *Service) embedEntries(ctx context.Context, entryIDs []int64) (done bool, err error) {
	m, db := s.meanings, s.store.DB.Reader(ctx)
	known, err := m.stored(db, entryIDs)
	if entryIDs = slices.DeleteFunc(slices.Clone(entryIDs), func(id int64) bool { return known[id] != nil }); err != nil || len(entryIDs) == 0 {
		return err == nil, err
	}
	items, err := memory.Items(db.Table("entries").Joins(memory.JoinCurrent).Where("entries.id IN ?", entryIDs))
	if err != nil {
		return false, err
	}
	var texts []string
	var sent []memory.Item
	for _, item := range items {
		decided, err := s.store.Policies.Current(db.DB, item.Entry.TenantID)
		if err != nil {
			return false, err
		}
		if text := m.redacted(memory.ForRules(item), decided.Masks); text != "" && s.store.Memory.Intact(item) {
			texts, sent = append(texts, text), append(sent, item)
		}
	}
	if len(sent) == 0 {
		return true, nil
	}
	vectors, err := m.embedEach(ctx, texts)
	if m.note(err); err != nil {
		return false, nil
	}
	err = s.store.DB.Write(ctx, func(tx *database.Tx) error { return m.saveAll(tx, sent, vectors) })
	return err == nil, err
}

// embedEach gives no vector for a text that the endpoint refuses, so that it holds up no other.
func (m *meanings) embedEach(ctx context.Context, texts []string) ([]vector, error) {
	if _, err := m.calibrate(ctx); err != nil {
		return nil, err
	}
	vectors, err := m.embed(ctx, texts)
	switch {
	case !errors.Is(err, errInputRefused):
		return vectors, err
	case len(texts) == 1:
		return []vector{nil}, nil
	}
	first, err := m.embedEach(ctx, texts[:len(texts)/2])
	if err != nil {
		return nil, err
	}
	second, err := m.embedEach(ctx, texts[len(texts)/2:])
	return append(first, second...), err
}

// saveAll stores the vectors of the entries that were neither changed nor deleted meanwhile.
func (m *meanings) saveAll(tx *database.Tx, items []memory.Item, vectors []vector) error {
	if m.pgvector {
		if err := indexPgvector(tx, len((*m.unrelated.Load())[0])); err != nil {
			return err
		}
	}
	byFence := map[models.Fence][]int64{}
	for _, item := range items {
		byFence[item.Entry.Fence] = append(byFence[item.Entry.Fence], item.Entry.ID)
	}
	for fence, ids := range byFence {
		entries, err := memory.LockEntries(tx, fence.TenantID, ids)
		for _, entry := range entries {
			at := slices.IndexFunc(items, func(item memory.Item) bool { return item.Entry.ID == entry.ID })
			if was := items[at].Entry; err == nil && was.CurrentVersionID == entry.CurrentVersionID && was.Revision == entry.Revision {
				err = m.save(tx, entry, vectors[at])
			}
		}
		// Noting the change also queues again whatever was passed over.
		if err = errors.Join(err, noteChange(tx, fence, ids)); err != nil {
			return err
		}
	}
	return nil
}
