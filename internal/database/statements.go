package database

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"gorm.io/gorm"
)

// A Reader runs queries, inside a transaction or outside any, for code that serves both.
type Reader struct {
	*gorm.DB
	Postgres bool

	prepare func(query string) (*sql.Stmt, error)
}

// Reader reads outside any transaction.
func (db *DB) Reader(ctx context.Context) Reader {
	return Reader{db.Read(ctx), db.Postgres, func(query string) (*sql.Stmt, error) {
		if known, ok := db.readerStatements.Load(query); ok {
			return known.(*sql.Stmt), nil
		}
		prepared, err := db.reader.PrepareContext(ctx, db.numbered(query))
		if err == nil {
			db.readerStatements.Store(query, prepared)
		}
		return prepared, err
	}}
}

// Reader reads inside the transaction.
func (tx *Tx) Reader() Reader { return Reader{tx.DB, tx.Postgres, tx.prepare} }

// Each calls row for each result of a query that is prepared once and kept, so its text must be one
// of a fixed few. The query is short: it is not interrupted, which would cost a goroutine.
func (r Reader) Each(query string, args []any, row func(*sql.Rows) error) error {
	prepared, err := r.prepare(query)
	if err != nil {
		return err
	}
	rows, err := prepared.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Run executes a statement that is prepared once and kept, so its text must be one of a fixed few.
func (tx *Tx) Run(statement string, args ...any) error {
	prepared, err := tx.prepare(statement)
	if err == nil {
		_, err = prepared.Exec(args...)
	}
	return err
}

func (tx *Tx) prepare(query string) (*sql.Stmt, error) {
	if prepared, ok := tx.statements[query]; ok {
		return prepared, nil
	}
	if known, ok := tx.db.writerStatements.Load(query); ok {
		tx.statements[query] = tx.SQL.Stmt(known.(*sql.Stmt))
		return tx.statements[query], nil
	}
	prepared, err := tx.SQL.Prepare(tx.db.numbered(query))
	if err != nil {
		return nil, err
	}
	tx.statements[query] = prepared
	// Preparing it for good takes a connection, and SQLite's only one is busy until then.
	tx.AfterCommit(func() {
		if kept, err := tx.db.Writer.Prepare(tx.db.numbered(query)); err == nil {
			tx.db.writerStatements.Store(query, kept)
		}
	})
	return prepared, nil
}

// numbered writes a query's question marks as the database wants them.
func (db *DB) numbered(query string) string {
	if !db.Postgres {
		return query
	}
	pieces := strings.Split(query, "?")
	for i := 1; i < len(pieces); i++ {
		pieces[i] = "$" + strconv.Itoa(i) + pieces[i]
	}
	return strings.Join(pieces, "")
}
