// Package migrations holds the schema. Each file is goose SQL, written once for both databases:
// {{.ID}} and {{.Bytes}} stand for column types, and {{if .Postgres}} marks what differs.
package migrations

import (
	"bytes"
	"embed"
	"io/fs"
	"testing/fstest"
	"text/template"
)

//go:embed *.sql
var files embed.FS

type dialect struct {
	Postgres bool
	// ID is a primary key that is never used twice.
	ID    string
	Bytes string
	// Name is text that sorts by its bytes.
	Name string
	// Clustered stores a table in the order of its primary key, where the database can.
	Clustered string
}

// For returns the migrations for Postgres, or else for SQLite.
func For(postgres bool) (fs.FS, error) {
	types := dialect{ID: "INTEGER PRIMARY KEY AUTOINCREMENT", Bytes: "BLOB", Name: "TEXT", Clustered: "WITHOUT ROWID"}
	if postgres {
		types = dialect{Postgres: true, ID: "BIGSERIAL PRIMARY KEY", Bytes: "BYTEA", Name: `TEXT COLLATE "C"`}
	}
	templates, err := template.ParseFS(files, "*.sql")
	if err != nil {
		return nil, err
	}
	rendered := fstest.MapFS{}
	for _, file := range templates.Templates() {
		var sql bytes.Buffer
		if err := file.Execute(&sql, types); err != nil {
			return nil, err
		}
		rendered[file.Name()] = &fstest.MapFile{Data: sql.Bytes()}
	}
	return rendered, nil
}
