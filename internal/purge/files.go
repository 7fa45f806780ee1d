package purge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// readerPatience is how long one try waits for readers, which is also how long writes wait for it.
const readerPatience = 100 * time.Millisecond

// scrubFiles moves SQLite's write-ahead log into the database and empties it, as it holds every
// page as it was. It reports false while a reader still looks at the store as it was.
func scrubFiles(ctx context.Context, db *database.DB) (done bool, err error) {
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
