// Package retention deletes old records of reads and scans.
package retention

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	day = 24 * time.Hour
	// longest is far more days than anyone means, and few enough for a time.Duration.
	longest = 36_500
	// step is how many rows a transaction looks at, so that writers never wait long.
	step = 500
)

// Periods are how many days records are kept, where 0 is for ever. The tags make each a flag.
type Periods struct {
	ReadDays int `name:"keep-reads-days" env:"MNEMOWATCH_KEEP_READS_DAYS" placeholder:"N" group:"Retention" help:"Forget who read what after this many days, except for entries with an open finding. Blast radii lose those readers (default: never)."`
	ScanDays int `name:"keep-scans-days" env:"MNEMOWATCH_KEEP_SCANS_DAYS" default:"90" group:"Retention" help:"Forget finished scans after this many days, or with 0 never. Their findings stay."`
	// RequestDays is for the proxy, which sweeps its own tables.
	RequestDays int `name:"keep-requests-days" env:"MNEMOWATCH_KEEP_REQUESTS_DAYS" default:"30" group:"Retention" help:"Forget the receipts of proxied model calls after this many days, or with 0 never."`
}

// Check refuses periods that make no sense.
func (p Periods) Check() error {
	if min(p.ReadDays, p.ScanDays, p.RequestDays) < 0 || max(p.ReadDays, p.ScanDays, p.RequestDays) > longest {
		return errors.New("--keep-reads-days, --keep-scans-days and --keep-requests-days take 1 to 36500 days, or 0 to keep for ever")
	}
	return nil
}

// A place is how far a sweep has got: through the reads by version, then through the lists.
type place struct {
	VersionID int64 `json:"version_id"`
	ListID    int64 `json:"list_id"`
}

func (place) Kind() string { return "retention.sweep" }

// Register has the queue sweep at start and then daily.
func Register(db *database.DB, queue *jobs.Queue, keep Periods) {
	river.AddWorker(queue.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[place]) error {
		at := job.Args
		for deadline := time.Now().Add(jobs.Timeout / 3); time.Now().Before(deadline); {
			if more, err := at.advance(ctx, db, keep); err != nil || !more {
				return err
			}
		}
		return db.Write(ctx, func(tx *database.Tx) error { return queue.Enqueue(tx, at, nil) })
	}))
	queue.Every(day, place{})
}

func ago(days int) models.Time { return models.Now().Add(-time.Duration(days) * day) }

func (at *place) advance(ctx context.Context, db *database.DB, keep Periods) (more bool, err error) {
	if keep.ReadDays > 0 && at.ListID == 0 {
		more, err = at.forgetReads(ctx, db, ago(keep.ReadDays))
	}
	if keep.ReadDays > 0 && !more && err == nil {
		more, err = at.forgetLists(ctx, db, ago(keep.ReadDays))
	}
	if keep.ScanDays == 0 || more || err != nil {
		return more, err
	}
	// A tenant's newest scan says when the next is due.
	return false, db.Write(ctx, func(tx *database.Tx) error {
		return tx.Exec("DELETE FROM scans WHERE state <> ? AND finished_at < ? AND id NOT IN (SELECT max(id) FROM scans GROUP BY tenant_id)",
			models.ScanRunning, ago(keep.ScanDays)).Error
	})
}

// underInvestigation is true of a row whose entry has a finding that still needs someone.
func underInvestigation(table string) string {
	return "EXISTS (SELECT 1 FROM findings WHERE findings.entry_id = " + table + ".entry_id AND findings.status IN ('open', 'triaged') AND findings.severity > 1)"
}

func (at *place) forgetReads(ctx context.Context, db *database.DB, before models.Time) (more bool, err error) {
	var ids []int64
	err = db.Read(ctx).Model(&models.Read{}).Where("version_id > ?", at.VersionID).Order("version_id").Limit(step).Pluck("version_id", &ids).Error
	if err != nil || len(ids) == 0 {
		return false, err
	}
	at.VersionID = ids[len(ids)-1]
	return true, db.Write(ctx, func(tx *database.Tx) error {
		return tx.Exec("DELETE FROM reads WHERE version_id BETWEEN ? AND ? AND last_at < ? AND NOT "+underInvestigation("reads"), ids[0], at.VersionID, before).Error
	})
}

func (at *place) forgetLists(ctx context.Context, db *database.DB, before models.Time) (more bool, err error) {
	// A list can name 10,000 versions.
	const fewer = step / 10
	lists, err := database.Find[models.ListRead](db.Read(ctx).Where("id > ? AND read_at < ?", at.ListID, before).Order("id").Limit(fewer))
	if err != nil || len(lists) == 0 {
		return false, err
	}
	var expired []int64
	for _, list := range lists {
		needed, err := anyUnderInvestigation(db.Read(ctx), models.UnpackIDs(list.VersionIDs))
		if err != nil {
			return false, err
		}
		if at.ListID = list.ID; !needed {
			expired = append(expired, list.ID)
		}
	}
	return true, db.Write(ctx, func(tx *database.Tx) error { return tx.Where("id IN ?", expired).Delete(&models.ListRead{}).Error })
}

func anyUnderInvestigation(db *gorm.DB, versionIDs []int64) (bool, error) {
	for some := range slices.Chunk(versionIDs, database.MaxList) {
		var found int64
		if err := db.Table("versions").Where("id IN ? AND "+underInvestigation("versions"), some).Count(&found).Error; err != nil || found > 0 {
			return found > 0, err
		}
	}
	return false, nil
}
