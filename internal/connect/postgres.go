package connect

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgres reads every table of a database, or those that the URL's table parameter lists.
func (r *reading) postgres(address *url.URL) error {
	query := address.Query()
	wanted := strings.FieldsFunc(strings.Join(query["table"], ","), func(c rune) bool { return c == ',' })
	query.Del("table")
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		// The parser's error may quote the password.
		return errors.New("the URL is not valid: use postgres://user:password@host:5432/name")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	db := stdlib.OpenDB(*config)
	defer db.Close()
	conn, err := db.Conn(r.ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(r.ctx, "SET default_transaction_read_only = on; SET lock_timeout = '10s'"); err != nil {
		return err
	}
	// A table's name comes back as SQL, quoted where it has to be.
	tables, err := r.listColumns(conn, `SELECT c.oid::regclass::text, a.attname, coalesce(a.attnum = ANY(i.indkey), false)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped JOIN pg_type t ON t.oid = a.atttypid
		LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary
		WHERE (c.relkind IN ('r', 'p') AND NOT c.relispartition OR c.relkind = 'm' AND c.relispopulated)
		AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%' AND t.typname NOT IN ('vector', 'halfvec', 'sparsevec', 'tsvector')
		ORDER BY 1, a.attnum`)
	if err != nil {
		return err
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(tables, func(t table) bool { return t.name == name }) {
			r.report(place{}, fmt.Errorf("it has no table %s", name))
		}
	}
	tables = slices.DeleteFunc(tables, func(t table) bool { return len(wanted) > 0 && !slices.Contains(wanted, t.name) })
	for i, t := range tables {
		t.store = "Postgres"
		tables[i] = r.sqlTable(conn, t, t.name)
		var partial bool
		if err := conn.QueryRowContext(r.ctx, "SELECT row_security_active($1::text)", t.name).Scan(&partial); err == nil && partial {
			r.report(place{part: t.label()}, errors.New("row security may hide rows from this user; connect as one with BYPASSRLS"))
		}
	}
	return r.into.tables(place{}, tables)
}
