package recall

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// changesKept is how long a change is on record. An index that has not looked for half as long is
// made anew.
const changesKept = 7 * 24 * time.Hour

// Attach has every write to the store noted for recall. Each process that writes calls it once.
func Attach(store *core.Core) { store.Memory.Index(follow) }

func follow(tx *database.Tx, changed []memory.Current) error {
	byFence := map[models.Fence][]int64{}
	var outdated []int64
	for _, current := range changed {
		byFence[current.Entry.Fence] = append(byFence[current.Entry.Fence], current.Entry.ID)
		if !current.New {
			outdated = append(outdated, current.Entry.ID)
		}
	}
	for fence, ids := range byFence {
		if err := noteChange(tx, fence, ids); err != nil {
			return err
		}
	}
	if len(outdated) == 0 || tx.Context().Value(unchangedText{}) != nil {
		return nil
	}
	return tx.Run("DELETE FROM recall_vectors WHERE entry_id "+inList(tx.Postgres), idList(outdated))
}

// Invalidate has every process make a namespace's indexes anew.
func Invalidate(tx *database.Tx, namespaceID int64) error {
	return noteChange(tx, models.Fence{NamespaceID: namespaceID}, nil)
}

func noteChange(tx *database.Tx, fence models.Fence, entryIDs []int64) error {
	return tx.Run("INSERT INTO recall_changes (fence_hash, changed_at, entry_ids) VALUES (?, ?, ?)", hashOf(fence), int64(tx.Now), models.PackIDs(entryIDs))
}

// hashOf stands for a fence, so that no partition's name outlives its erasure.
func hashOf(fence models.Fence) int64 { return models.Address{Fence: fence}.Lock() }

// A horizon divides the changes that have been seen from the rest.
type horizon struct {
	// next is the first stamp not yet given out.
	next string
	// open lists the earlier stamps whose transactions had not ended.
	open string
}

func horizonNow(db database.Reader) (now horizon, err error) {
	query := "SELECT ':' || (coalesce(max(seq), 0) + 1) || ':' FROM sqlite_sequence WHERE name = 'recall_changes'"
	if db.Postgres {
		query = "SELECT pg_current_snapshot()::text"
	}
	return now, db.Each(query, nil, func(row *sql.Rows) error {
		var snapshot string
		err := row.Scan(&snapshot)
		_, rest, _ := strings.Cut(snapshot, ":")
		now.next, now.open, _ = strings.Cut(rest, ":")
		return err
	})
}

// changesOf lists a fence's entries that changed, ascending, or says that any may have.
func changesOf(db database.Reader, fence models.Fence, from, to horizon) (entryIDs []int64, all bool, err error) {
	return changesBetween(db, "fence_hash IN (?, ?) AND ", []any{hashOf(fence), hashOf(models.Fence{NamespaceID: fence.NamespaceID})}, from, to)
}

func changesBetween(db database.Reader, filter string, filterArgs []any, from, to horizon) (entryIDs []int64, all bool, err error) {
	if from == to {
		return nil, false, nil
	}
	filtered := "SELECT entry_ids FROM recall_changes WHERE " + filter
	query, args := filtered+"stamp >= CAST(? AS BIGINT) AND stamp < CAST(? AS BIGINT)", slices.Concat(filterArgs, []any{from.next, to.next})
	if from.open != "" {
		query, args = query+" UNION ALL "+filtered+"stamp = ANY(?::text::bigint[])", slices.Concat(args, filterArgs, []any{"{" + from.open + "}"})
	}
	err = db.Each(query, args, func(row *sql.Rows) error {
		var packed []byte
		err := row.Scan(&packed)
		entryIDs, all = append(entryIDs, models.UnpackIDs(packed)...), all || len(packed) == 0
		return err
	})
	slices.Sort(entryIDs)
	return slices.Compact(entryIDs), all, err
}

type pruneArgs struct{}

func (pruneArgs) Kind() string { return "recall_prune" }

// Register adds the service's workers to the store's queue.
func (s *Service) Register() {
	river.AddWorker(s.store.Jobs.Workers, river.WorkFunc(s.prune))
	s.store.Jobs.Every(time.Hour, pruneArgs{})
	river.AddWorker(s.store.Jobs.Workers, river.WorkFunc(s.embedWaiting))
	if s.meanings != nil {
		s.store.Jobs.Every(embedInterval, embedArgs{})
	}
}

func (s *Service) prune(ctx context.Context, _ *river.Job[pruneArgs]) error {
	const batch = 10_000
	var stamps []int64
	err := s.store.DB.Read(ctx).Table("recall_changes").Where("changed_at < ?", models.At(time.Now().Add(-changesKept))).Limit(batch).Pluck("stamp", &stamps).Error
	if err != nil || len(stamps) == 0 {
		return err
	}
	err = s.store.DB.Write(ctx, func(tx *database.Tx) error {
		return tx.Run("DELETE FROM recall_changes WHERE stamp "+inList(tx.Postgres), idList(stamps))
	})
	if err == nil && len(stamps) == batch {
		return river.JobSnooze(0)
	}
	return err
}
