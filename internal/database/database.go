// Package database opens the store, on SQLite or Postgres, and runs its transactions.
package database

import (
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

// FileName is the SQLite database's name in the data directory.
const FileName = "mnemowatch.db"

// Config says where the store is: on Postgres if URL is set, else in Dir.
type Config struct {
	Dir string
	URL string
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
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	// Made here, as SQLite would let others read it. Its WAL takes the same mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	dsn := file.String() + "?_pragma=busy_timeout(30000)&_pragma=temp_store(memory)"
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

func (db *DB) connectPostgres(ctx context.Context, config Config) (gorm.Dialector, error) {
	pool, err := pgxpool.ParseConfig(config.URL)
	if err != nil {
		// The parser's error may quote the password.
		return nil, errors.New("the database URL is not valid: use postgres://user:password@host:5432/name")
	}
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
