package purge

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
)

// readPages is how many of SQLite's pages one step looks at.
const readPages = 16_000

// The word index is compacted first, as that frees pages.
const (
	wordsCompacting = iota + 1
	wordsCompacted
)

// scrubPages zeroes the unused middle of the next pages. SQLite overwrites a row that is deleted,
// but not the copies that it left there earlier, when it moved the row from page to page.
func (r *run) scrubPages(ctx context.Context) (change, error) {
	db, after := r.store.DB.Reader(ctx), r.purge.Place.V.AfterRowID
	if sweep := r.purge.Place.V.Sweep; sweep != wordsCompacted {
		return func(tx *database.Tx) error {
			done, err := words.Compact(tx, sweep == 0)
			if r.purge.Place.V.Sweep = wordsCompacting; done {
				r.purge.Place.V.Sweep = wordsCompacted
			}
			return err
		}, nil
	}
	pages, err := countPages(db)
	if err != nil {
		return nil, err
	}
	var stale []int64
	through := min(after+readPages, pages)
	err = db.Each(`WITH RECURSIVE wanted (number) AS (SELECT ? UNION ALL SELECT number + 1 FROM wanted WHERE number < ?)
		SELECT pgno, data FROM wanted CROSS JOIN sqlite_dbpage ON pgno = number`, []any{after + 1, through}, func(row *sql.Rows) error {
		var number int64
		var page sql.RawBytes
		err := row.Scan(&number, &page)
		if gap := gapOf(page, pages); bytes.Count(gap, []byte{0}) < len(gap) {
			stale = append(stale, number)
		}
		return err
	})
	if len(stale) > 4*stepRows {
		stale = stale[:4*stepRows]
		through = stale[len(stale)-1]
	}
	return func(tx *database.Tx) error {
		if r.purge.Place.V.AfterRowID = through; through >= pages {
			r.enter(models.Flushing)
		}
		return zeroGaps(tx, stale)
	}, err
}

func countPages(db database.Reader) (pages int64, err error) {
	err = db.Raw("PRAGMA page_count").Row().Scan(&pages)
	return pages, err
}

// zeroGaps reads each page again, as it may since have been put to any other use.
func zeroGaps(tx *database.Tx, numbers []int64) error {
	pages, err := countPages(tx.Reader())
	if err != nil {
		return err
	}
	for _, number := range numbers {
		var page []byte
		if err := tx.Reader().Each("SELECT data FROM sqlite_dbpage WHERE pgno = ?", []any{number}, func(row *sql.Rows) error { return row.Scan(&page) }); err != nil {
			return err
		}
		if gap := gapOf(page, pages); len(gap) > 0 {
			clear(gap)
			if err := tx.Run("UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", page, number); err != nil {
				return err
			}
		}
	}
	return nil
}

// gapOf returns the space between a b-tree page's cell pointers and its cells, as described in
// https://sqlite.org/fileformat.html, or nil for any other page of a database of so many.
func gapOf(page []byte, pages int64) []byte {
	const interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13
	// Overflow and free-list pages start with a page's number, which must not pass for a type.
	if len(page) < 512 || int64(page[0])<<24 <= pages {
		return nil
	}
	header := 8
	switch page[0] {
	case interiorIndex, interiorTable:
		header = 12
	case leafIndex, leafTable:
	default:
		return nil
	}
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

// readerPatience is how long one try waits for readers, which is also how long writes wait for it.
const readerPatience = 100 * time.Millisecond

// emptyLog moves SQLite's write-ahead log into the database and empties it, as it holds every
// page as it was. It reports false while a reader still looks at the store as it was.
func emptyLog(ctx context.Context, db *database.DB) (done bool, err error) {
	conn, err := db.Writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	wait := func(milliseconds int64) error {
		_, err := conn.ExecContext(ctx, fmt.Sprintf("PRAGMA busy_timeout = %d", milliseconds))
		return err
	}
	var usual, busy, frames, moved int64
	if err := errors.Join(conn.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&usual), wait(readerPatience.Milliseconds())); err != nil {
		return false, err
	}
	err = errors.Join(conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved), wait(usual))
	return err == nil && busy == 0, err
}
