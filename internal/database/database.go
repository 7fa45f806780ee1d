// Package database opens the store, on SQLite or Postgres, and runs its transactions.
package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/libtnb/sqlite"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// Files of the data directory.
const (
	// FileName is the SQLite database.
	FileName = "mnemowatch.db"
	// MovedFileName marks a SQLite store that went to Postgres, so that nothing writes to it by mistake.
	MovedFileName = "moved-to-postgres"
)

// connectTimeout keeps a Postgres host that has vanished from holding requests for minutes.
const connectTimeout = 10 * time.Second

// Config says where the store is: on Postgres if URL is set, else in Dir.
type Config struct {
	Dir string
	URL string
	// Existing refuses a store that would have to be made or upgraded.
	Existing bool
}

// A DB is an open store.
type DB struct {
	// Postgres is false for SQLite.
	Postgres bool
	// Queue is River's view of the store.
	Queue riverdriver.Driver[*sql.Tx]
	// Writer is the pool that may write. On SQLite it is one connection.
	Writer *sql.DB

	reader   *sql.DB
	listener *pgxpool.Pool
	orm      *gorm.DB

	readerStatements, writerStatements sync.Map
}

// Open opens the store and brings its schema up to date.
func Open(ctx context.Context, config Config) (*DB, error) {
	db := &DB{Postgres: config.URL != ""}
	connect := db.connectSQLite
	if db.Postgres {
		connect = db.connectPostgres
	}
	dialector, err := connect(ctx, config)
	if err == nil {
		// GORM's own log would print bound values, so errors are only returned.
		db.orm, err = gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true, TranslateError: true})
	}
	if err == nil {
		err = db.migrate(ctx, config)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), db.Close())
	}
	return db, nil
}

func (db *DB) connectSQLite(_ context.Context, config Config) (gorm.Dialector, error) {
	path, err := filepath.Abs(filepath.Join(config.Dir, FileName))
	if err != nil {
		return nil, err
	}
	moved := filepath.Join(config.Dir, MovedFileName)
	if _, err := os.Stat(moved); err == nil {
		return nil, fmt.Errorf("this store was moved to Postgres: give --database-url, or delete %s to use the SQLite copy as it was then", moved)
	}
	if _, err := os.Stat(path); config.Existing && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s: name it with --data or --database-url", config.Dir)
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	// Made here, as SQLite would let others read it. Its WAL takes the same mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	dsn := FileURL(path) + "?_pragma=busy_timeout(30000)&_pragma=temp_store(memory)"
	db.Writer, err = sql.Open(sqlite.DriverName, dsn+"&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(full)"+
		"&_pragma=foreign_keys(1)&_pragma=secure_delete(1)&_pragma=cache_size(-32768)&_pragma=wal_autocheckpoint(4000)&_pragma=journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	db.Writer.SetMaxOpenConns(1)
	if db.reader, err = sql.Open(sqlite.DriverName, dsn+"&_pragma=query_only(1)&_pragma=cache_size(-8192)"); err != nil {
		return nil, err
	}
	readers := max(8, 2*runtime.GOMAXPROCS(0))
	db.reader.SetMaxOpenConns(readers)
	db.reader.SetMaxIdleConns(readers)
	db.Queue = riversqlite.New(db.Writer)
	return sqlite.New(sqlite.Config{Conn: db.reader}), nil
}

// FileURL names the SQLite file at an absolute path.
func FileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func (db *DB) connectPostgres(ctx context.Context, config Config) (gorm.Dialector, error) {
	pool, err := pgxpool.ParseConfig(config.URL)
	if err != nil {
		// The parser's error may quote the password.
		return nil, errors.New("the database URL is not valid: use postgres://user:password@host:5432/name")
	}
	pool.ConnConfig.ConnectTimeout = cmp.Or(pool.ConnConfig.ConnectTimeout, connectTimeout)
	db.Writer = stdlib.OpenDB(*pool.ConnConfig.Copy())
	db.reader = db.Writer
	connections := max(20, int(pool.MaxConns))
	db.Writer.SetMaxOpenConns(connections)
	db.Writer.SetMaxIdleConns(connections)
	pool.MaxConns = 1
	if db.listener, err = pgxpool.NewWithConfig(ctx, pool); err != nil {
		return nil, err
	}
	db.Queue = riverdatabasesql.NewWithPgxListener(db.Writer, db.listener)
	return postgres.New(postgres.Config{Conn: db.Writer}), nil
}

// Read starts a query outside any transaction. It cannot write.
func (db *DB) Read(ctx context.Context) *gorm.DB { return db.orm.WithContext(ctx) }

// Ping checks that the store answers.
func (db *DB) Ping(ctx context.Context) error { return db.reader.PingContext(ctx) }

// Close closes every connection.
func (db *DB) Close() error {
	if db.listener != nil {
		db.listener.Close()
	}
	var errs []error
	for _, pool := range []*sql.DB{db.reader, db.Writer} {
		if pool != nil {
			errs = append(errs, pool.Close())
		}
	}
	return errors.Join(errs...)
}
