package backup

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// uncopied matches the tables that each database fills for itself: goose's and River's, the
// full-text index, the tallies that triggers keep, and the changes that only running nodes follow.
var uncopied = []string{"sqlite_", "goose_", "river_", "entry_words", "finding_tallies", "recall_changes"}

// batchBytes and batchRows bound what is held between reading and inserting.
const batchBytes, batchRows = 4 << 20, 1000

// A table is described by the SQLite side of a copy, whose columns have the same names on Postgres.
type table struct {
	name           string
	columns, types []string
	// serial is the column whose values are never used twice, if there is one.
	serial string
}

// listTables returns the tables in the order they were made, which puts each after those it refers to.
func listTables(ctx context.Context, sqlite *sql.Tx) (tables []*table, err error) {
	rows, err := sqlite.QueryContext(ctx, `SELECT t.name, c.name, c.type, c.pk > 0 AND t.sql LIKE '%AUTOINCREMENT%'
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.rowid, c.cid`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	last := &table{}
	for rows.Next() {
		var name, column, columnType string
		var serial bool
		if err := rows.Scan(&name, &column, &columnType, &serial); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(uncopied, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if last.name != name {
			last = &table{name: name}
			tables = append(tables, last)
		}
		last.columns, last.types = append(last.columns, quoted(column)), append(last.types, columnType)
		if serial {
			last.serial = column
		}
	}
	return tables, rows.Err()
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (t *table) copyRows(ctx context.Context, from *sql.Tx, to *database.Tx) error {
	columns := strings.Join(t.columns, ", ")
	rows, err := from.QueryContext(ctx, "SELECT "+columns+" FROM "+quoted(t.name))
	if err != nil {
		return err
	}
	defer rows.Close()
	insert, tuple := "INSERT INTO "+quoted(t.name)+" ("+columns+")", "(?"+strings.Repeat(", ?", len(t.columns)-1)+")"
	row, targets := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i := range row {
		targets[i] = &row[i]
	}
	var batch []any
	var size int
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, value := range row {
			value, length := portable(value, t.types[i])
			batch, size = append(batch, value), size+length
		}
		if size >= batchBytes || len(batch) >= batchRows*len(row) {
			if err := to.InsertValues(insert, tuple, "", batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return to.InsertValues(insert, tuple, "", batch)
}

// portable returns a value as both databases take it, and the length of its text.
func portable(value any, columnType string) (any, int) {
	switch value := value.(type) {
	case int64:
		if columnType == "BOOLEAN" {
			return value != 0, 0
		}
	case string:
		if columnType == "BLOB" {
			return []byte(value), len(value)
		}
		return value, len(value)
	case []byte:
		if value == nil {
			// SQLite's driver reads an empty blob as nil, which would be stored as NULL.
			return []byte{}, 0
		}
		return value, len(value)
	}
	return value, 0
}

// copySerial carries over the last id given out, which may be that of a deleted row.
func (t *table) copySerial(ctx context.Context, from *sql.Tx, to *database.Tx) error {
	if t.serial == "" {
		return nil
	}
	var last int64
	if to.Postgres {
		err := from.QueryRowContext(ctx, "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", t.name).Scan(&last)
		if err != nil {
			return err
		}
		return to.Exec("SELECT setval(pg_get_serial_sequence(?, ?), ?, false)", t.name, t.serial, last+1).Error
	}
	err := from.QueryRowContext(ctx, "SELECT last_value - (NOT is_called)::int FROM "+quoted(t.name+"_"+t.serial+"_seq")).Scan(&last)
	if err != nil {
		return err
	}
	if err := to.Exec("DELETE FROM sqlite_sequence WHERE name = ? AND seq < ?", t.name, last).Error; err != nil {
		return err
	}
	return to.Exec("INSERT INTO sqlite_sequence SELECT ?, ? WHERE ? NOT IN (SELECT name FROM sqlite_sequence)", t.name, last, t.name).Error
}
