package database

import (
	"database/sql/driver"
	"errors"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

var errCommit = errors.New("committing")

// SQLite's primary result codes.
const (
	SQLiteBusy    = 5
	sqliteIOError = 10
	sqliteFull    = 13
)

// SQLiteCode returns the primary result code of SQLite's error, and 0 for any other.
func SQLiteCode(err error) int {
	if failure, ok := errors.AsType[interface {
		error
		Code() int
	}](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

// Outage returns what to tell a caller if err says that the database is away or has no room, and
// otherwise nil.
func Outage(err error) *fault.Error {
	const diskFull, connectionLost, shutDown = "53100", "08", "57P"
	var state string
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		state = failure.Code
	}
	code := SQLiteCode(err)
	_, unreached := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case code == sqliteFull, code == sqliteIOError, state == diskFull:
		return fault.New(http.StatusServiceUnavailable, "The database's disk is full or failing. Try again once it has room.").WithCode("STORE_FULL")
	case unreached, code == SQLiteBusy, errors.Is(err, driver.ErrBadConn), strings.HasPrefix(state, connectionLost), strings.HasPrefix(state, shutDown):
		return fault.New(http.StatusServiceUnavailable, "The database does not answer. Try again shortly.").WithCode("STORE_UNAVAILABLE")
	}
	return nil
}
