package scan

import (
	"bytes"
	"context"
	"slices"

	"github.com/riverqueue/river"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

type compareArgs struct {
	TenantID int64 `json:"tenant_id"`
	EntryID  int64 `json:"entry_id"`
}

func (compareArgs) Kind() string { return "scan_path" }

// CompareLater has an entry's path compared again, after a change that wrote no version.
func (s *Service) CompareLater(tx *database.Tx, tenantID, entryID int64) error {
	return s.jobs.Enqueue(tx, compareArgs{tenantID, entryID}, &river.InsertOpts{Queue: queueName, MaxAttempts: maxAttempts})
}

func (s *Service) compareAgain(ctx context.Context, job *river.Job[compareArgs]) error {
	entries, err := database.Find[models.Entry](s.db.Read(ctx).Where("id = ? AND tenant_id = ?", job.Args.EntryID, job.Args.TenantID))
	if len(entries) == 0 {
		return err
	}
	c, err := s.newComparer(ctx, job.Args.TenantID)
	if err == nil {
		err = c.compare(ctx, entries[0].Address)
	}
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *database.Tx) error {
		_, _, err := c.store(tx)
		return err
	})
}

// dropPurged forgets the contradictions that quote what a purge has removed or rewritten since it
// was read. Storing them would bring the text back.
func (c *comparer) dropPurged(tx *database.Tx) error {
	var ids []int64
	for _, versions := range c.quoted {
		for _, v := range versions {
			ids = append(ids, v.ID)
		}
	}
	digests := map[int64][]byte{}
	for some := range slices.Chunk(ids, database.MaxList) {
		var stored []models.Version
		if err := tx.Select("id", "digest").Where("id IN ?", some).Find(&stored).Error; err != nil {
			return err
		}
		for _, v := range stored {
			digests[v.ID] = v.Digest
		}
	}
	for entryID, seen := range c.seen {
		c.seen[entryID] = slices.DeleteFunc(seen, func(f *models.Finding) bool {
			return slices.ContainsFunc(c.quoted[f], func(v *models.Version) bool { return !bytes.Equal(digests[v.ID], v.Digest) })
		})
	}
	return nil
}
