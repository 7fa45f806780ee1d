package connect

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const sqliteMagic = "SQLite format 3\x00"

// isSQLiteSidecar reports whether path is a database's journal, which is read along with it.
func isSQLiteSidecar(path string) bool {
	dash := strings.LastIndexByte(path, '-')
	if dash < 0 || path[dash:] != "-wal" && path[dash:] != "-shm" && path[dash:] != "-journal" {
		return false
	}
	if info, err := os.Stat(path[:dash]); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path[:dash])
	if err != nil {
		return false
	}
	defer file.Close()
	return strings.HasPrefix(newStream(file, int64(len(sqliteMagic))).head, sqliteMagic)
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (r *reading) sqlite(at place, s *stream) error {
	file, onDisk := s.rest.(*os.File)
	if !onDisk {
		return withCopy(s.reader(), func(copied *os.File) error { return r.sqliteFile(at, copied.Name(), s.head) })
	}
	path, err := RealPath(file.Name())
	if err != nil {
		return err
	}
	if !exists(path+"-wal") || exists(path+"-shm") {
		return r.sqliteFile(at, path, s.head)
	}
	// SQLite would make the log's missing index beside it, so it is given a copy of both.
	return withCopy(s.reader(), func(copied *os.File) error {
		log, err := os.Open(path + "-wal")
		if err != nil {
			return err
		}
		defer log.Close()
		return withCopy(log, func(copiedLog *os.File) error {
			if err := os.Link(copiedLog.Name(), copied.Name()+"-wal"); err != nil {
				return err
			}
			return r.sqliteFile(at, copied.Name(), s.head)
		})
	})
}

func (r *reading) sqliteFile(at place, path, head string) error {
	err := r.sqliteTables(at, path, head)
	if r.stop != nil {
		return r.stop
	}
	// A database that cannot be queried still has its text in its pages.
	raw := at.within("raw pages")
	if err == nil {
		raw = at.within("free pages")
		raw.deleted = true
	}
	raw.derived = true
	r.report(raw, produce(
		func(out *bufio.Writer) error { return writeRemains(out, path, err != nil) },
		func(s *stream) error { return r.into.text(raw, s) }))
	if locked, ok := errors.AsType[*sqlite.Error](err); ok && locked.Code()&0xff == sqlite3.SQLITE_BUSY {
		return errors.New("the database is locked, so only its raw pages were read; try again when its program is idle")
	}
	if err != nil {
		return fmt.Errorf("the database cannot be queried, so only its raw pages were read (%w)", err)
	}
	return nil
}

func (r *reading) sqliteTables(at place, path, head string) error {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=ro&_pragma=busy_timeout(2000)&_pragma=trusted_schema(0)"}
	if inWALMode := len(head) > 18 && head[18] == 2; inWALMode && !exists(path+"-wal") {
		// Nobody has it open, and even a reader would leave a log beside it.
		address.RawQuery += "&immutable=1"
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	// A virtual table's data is in ordinary tables, and computed columns hold nothing new.
	tables, err := r.listColumns(db, `SELECT t.name, c.name, c.pk > 0 FROM
		(SELECT rowid AS position, name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\') t,
		pragma_table_info(t.name) c ORDER BY t.position, c.cid`)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, func(t table) bool {
		// A search index's token trees are copies of indexed text, in a form that is not text.
		return slices.Equal(t.columns, []string{"id", "block"}) && strings.HasSuffix(t.name, "_data") || t.has("segid", "term", "pgno") && len(t.columns) == 3
	})
	for i, t := range tables {
		t.store = "SQLite"
		tables[i] = r.sqlTable(db, t, quoteName(t.name), "rowid")
	}
	r.joinChroma(db, tables)
	return r.into.tables(at, tables)
}

// listColumns runs a query for rows of table, column and whether that is part of the primary key.
func (r *reading) listColumns(db querier, query string, args ...any) (tables []table, err error) {
	rows, err := db.QueryContext(r.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, column string
		var inKey bool
		if err := rows.Scan(&name, &column, &inKey); err != nil {
			return nil, err
		}
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, table{name: name})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, column)
		if inKey {
			last.key = append(last.key, column)
		}
	}
	return tables, rows.Err()
}

// joinChroma puts Chroma's records, which it keeps a field to a row, together as its API serves them.
func (r *reading) joinChroma(db querier, tables []table) {
	find := func(name string, columns ...string) int {
		return slices.IndexFunc(tables, func(t table) bool { return t.name == name && t.has(columns...) })
	}
	fields := find("embedding_metadata", "id", "key", "string_value", "int_value", "float_value")
	if fields < 0 || find("embeddings", "id", "segment_id", "embedding_id") < 0 || find("segments", "id", "collection") < 0 || find("collections", "id", "name") < 0 {
		return
	}
	for i := range tables {
		tables[i].store = "Chroma"
	}
	tables[fields].key, tables[fields].covers = nil, []string{"embeddings", "embedding_fulltext_search_content", "embedding_fulltext_search_docsize"}
	tables[fields].joined = r.sqlRows(db, `SELECT false, coalesce(e.embedding_id, m.id) AS id, c.name AS collection,
		max(m.string_value) FILTER (WHERE m.key = 'chroma:document') AS document,
		json_group_object(m.key, coalesce(m.string_value, m.int_value, m.float_value)) FILTER (WHERE m.key <> 'chroma:document') AS metadata
		FROM embedding_metadata m LEFT JOIN embeddings e ON e.id = m.id LEFT JOIN segments s ON s.id = e.segment_id
		LEFT JOIN collections c ON c.id = s.collection GROUP BY m.id`)
}
