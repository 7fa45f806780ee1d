package connect

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// A table is rows of JSON objects: a SQL table, or a collection behind an HTTP API.
type table struct {
	name string
	// store names what holds it.
	store   string
	columns []string
	// rows streams each row, and whether its store has deleted or replaced it.
	rows    func(yield func(row string, past bool) error) error
	hasPast bool
	// pastColumn holds replaced text even in a current row.
	pastColumn string
	// key names the columns of the primary key.
	key []string
	// joined, if set, streams the same rows as whole records, which makes the tables in covers needless.
	joined func(yield func(row string, past bool) error) error
	covers []string
}

func (t table) label() string { return "table " + t.name }

func (t table) has(columns ...string) bool {
	return !slices.ContainsFunc(columns, func(column string) bool { return !slices.Contains(t.columns, column) })
}

// A history says how to read a table that keeps what its store no longer serves.
type history struct {
	columns []string
	// past is true of those rows, and order puts versions oldest first. In past, $table is the table.
	past, order string
	pastColumn  string
}

func histories() []history {
	const notLatest = "rowid NOT IN (SELECT max(rowid) FROM $table GROUP BY memory_id)"
	return []history{
		{columns: []string{"rowid", "memory_id", "old_memory", "event", "created_at", "updated_at"}, past: "event = 'DELETE' OR " + notLatest,
			order: "coalesce(updated_at, created_at), rowid", pastColumn: "old_memory"},
		{columns: []string{"rowid", "memory_id", "old_memory", "event"}, past: "event = 'DELETE' OR " + notLatest, order: "rowid", pastColumn: "old_memory"},
		{columns: []string{"rowid", "memory_id", "previous_value", "action"}, past: "action = 'DELETE' OR " + notLatest, order: "rowid", pastColumn: "previous_value"},
		{columns: []string{"block_id", "sequence_number", "value"}, past: "true", order: "block_id, sequence_number"},
		{columns: []string{"entity_path", "key", "version", "superseded_at"}, past: "superseded_at IS NOT NULL", order: "entity_path, key, version"},
		{columns: []string{"rowid", "session_id", "role", "tool_calls", "active"}, past: "active = 0", order: "rowid"},
		{columns: []string{"rowid", "seq_id", "operation", "topic", "id", "metadata"}, order: "rowid",
			past: "seq_id NOT IN (SELECT max(seq_id) FROM $table GROUP BY topic, id) OR operation = 3"},
	}
}

// querier is a read-only connection to SQLite or Postgres.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// sqlTable completes t, whose name in SQL is from. On SQLite, hidden names the rowid.
func (r *reading) sqlTable(db querier, t table, from string, hidden ...string) table {
	quoted := make([]string, len(t.columns))
	for i, column := range t.columns {
		quoted[i] = quoteName(column)
	}
	past, order := "false", ""
	all := table{columns: slices.Concat(t.columns, hidden)}
	for _, h := range histories() {
		if all.has(h.columns...) {
			past, order = strings.ReplaceAll(h.past, "$table", from), " ORDER BY "+h.order
			t.hasPast, t.pastColumn = true, h.pastColumn
			break
		}
	}
	t.rows = r.sqlRows(db, "SELECT coalesce("+past+", false), "+strings.Join(quoted, ", ")+" FROM "+from+order)
	return t
}

// sqlRows streams a query's rows as JSON. Its first column says whether the row is past.
func (r *reading) sqlRows(db querier, query string) func(func(string, bool) error) error {
	return func(yield func(string, bool) error) error {
		rows, err := db.QueryContext(r.ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		columns, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		var past bool
		cells, targets := make([]any, len(columns)), make([]any, len(columns))
		labels := make([][]byte, len(columns))
		for i, column := range columns {
			targets[i], labels[i] = &cells[i], append(appendString(nil, column.Name()), ':')
		}
		targets[0] = &past
		var row []byte
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			row = append(row[:0], '{')
			for i := 1; i < len(cells); i++ {
				if cells[i] == nil {
					continue
				}
				if len(row) > 1 {
					row = append(row, ',')
				}
				if row, err = r.appendCell(append(row, labels[i]...), cells[i], columns[i].DatabaseTypeName()); err != nil {
					return err
				}
			}
			if err := yield(string(append(row, '}')), past); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}
