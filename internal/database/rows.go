package database

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"
)

// MaxList is how many values to put in one IN list. Both databases cap a statement's parameters.
const MaxList = 500

// layout is a model's table and columns, as GORM names them, with where each sits in the struct.
type layout struct {
	table   string
	columns []string
	fields  [][]int
}

var layouts, schemas sync.Map

func layoutOf[T any]() *layout {
	model := reflect.TypeFor[T]()
	if known, ok := layouts.Load(model); ok {
		return known.(*layout)
	}
	parsed, err := schema.Parse(new(T), &schemas, schema.NamingStrategy{})
	if err != nil {
		panic(err)
	}
	made := &layout{table: parsed.Table, columns: parsed.DBNames}
	for _, column := range made.columns {
		made.fields = append(made.fields, parsed.FieldsByDBName[column].StructField.Index)
	}
	layouts.Store(model, made)
	return made
}

// Columns lists T's columns for a SELECT, each behind the table's alias.
func Columns[T any](alias string) string {
	return alias + "." + strings.Join(layoutOf[T]().columns, ", "+alias+".")
}

// Targets returns pointers to row's fields in the order of Columns, for sql.Rows.Scan.
func Targets[T any](row *T) []any {
	fields, value := layoutOf[T]().fields, reflect.ValueOf(row).Elem()
	targets := make([]any, len(fields))
	for i, field := range fields {
		targets[i] = value.FieldByIndex(field).Addr().Interface()
	}
	return targets
}

// Find runs a query for whole rows of T, at a fraction of the cost of GORM's Find.
func Find[T any](query *gorm.DB) ([]*T, error) {
	table := layoutOf[T]().table
	rows, err := query.Table(table).Select(Columns[T](table)).Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []*T
	for rows.Next() {
		row := new(T)
		if err := rows.Scan(Targets(row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// FindIn is Find for a condition such as "id IN ?" with any number of values.
func FindIn[T, V any](query *gorm.DB, condition string, values []V) (found []*T, err error) {
	query = query.Session(&gorm.Session{})
	for some := range slices.Chunk(values, MaxList) {
		rows, err := Find[T](query.Where(condition, some))
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}

// Insert stores many rows, at a fraction of the cost of GORM's Create. Rows whose ID is zero are
// given one by the database and do not learn it: see NextIDs. onConflict may be empty.
func Insert[T any](tx *Tx, rows []*T, onConflict string) error {
	if len(rows) == 0 {
		return nil
	}
	model := layoutOf[T]()
	columns, fields := model.columns, model.fields
	if columns[0] == "id" && reflect.ValueOf(rows[0]).Elem().FieldByIndex(fields[0]).IsZero() {
		columns, fields = columns[1:], fields[1:]
	}
	values := make([]any, 0, len(rows)*len(fields))
	for _, row := range rows {
		value := reflect.ValueOf(row).Elem()
		for _, field := range fields {
			values = append(values, plain(value.FieldByIndex(field)))
		}
	}
	tuple := "(?" + strings.Repeat(", ?", len(columns)-1) + ")"
	return tx.InsertValues("INSERT INTO "+model.table+" ("+strings.Join(columns, ", ")+")", tuple, onConflict, values)
}

// plain unwraps named numbers and strings, which database/sql is slow to convert.
func plain(field reflect.Value) any {
	switch field.Kind() {
	case reflect.Int, reflect.Int64:
		return field.Int()
	case reflect.String:
		return field.String()
	}
	return field.Interface()
}

// Overwriting is the onConflict clause that updates the given columns of a row with the same id.
func Overwriting(columns ...string) string {
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = column + " = excluded." + column
	}
	return "ON CONFLICT (id) DO UPDATE SET " + strings.Join(assignments, ", ")
}

// InsertValues runs "insert VALUES tuple suffix" for each tuple's worth of values, in the way that
// is quickest on the database: SQLite reuses one statement, Postgres saves round trips.
func (tx *Tx) InsertValues(insert, tuple, suffix string, values []any) error {
	width := strings.Count(tuple, "?")
	if !tx.Postgres {
		return tx.execEach(insert+" VALUES "+tuple+" "+suffix, width, values)
	}
	const rowsAtOnce = 100
	pieces := strings.Split(tuple, "?")
	for some := range slices.Chunk(values, width*rowsAtOnce) {
		var statement strings.Builder
		statement.WriteString(insert + " VALUES ")
		for i := range some {
			if i > 0 && i%width == 0 {
				statement.WriteString(pieces[width] + ", ")
			}
			statement.WriteString(pieces[i%width] + "$" + strconv.Itoa(i+1))
		}
		if _, err := tx.SQL.ExecContext(tx.Context(), statement.String()+pieces[width]+" "+suffix, some...); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) execEach(statement string, width int, values []any) error {
	for row := range slices.Chunk(values, width) {
		if err := tx.Run(statement, row...); err != nil {
			return err
		}
	}
	return nil
}
