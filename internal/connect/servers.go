package connect

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
)

func (a api) amfs() []table {
	var whole bool
	rows := paged(func(offset int) ([]string, error) {
		if whole && offset > 0 {
			return nil, nil
		}
		answer, entries, err := a.list(fmt.Sprintf("/api/v1/entries?include_superseded=true&limit=%d&offset=%d", pageRows, offset), "", "entries")
		// An older server knows no paging, and sends everything at once.
		whole = len(entries) > pageRows || len(entries) < pageRows && int64(offset+len(entries)) >= answer.Get("total").Int()
		return raws(entries), err
	})
	// The server lists an entry's versions in no set order.
	inOrder := func(yield func(string, bool) error) error {
		var entries []string
		err := rows(func(entry string, _ bool) error {
			entries = append(entries, entry)
			return nil
		})
		return errors.Join(err, amfsHistory(entries, yield))
	}
	return []table{{name: "entries", store: "AMFS", rows: rows, joined: inOrder}}
}

func (a api) qdrant() (tables []table, err error) {
	_, collections, err := a.list("/collections", "", "result.collections")
	for _, collection := range collections {
		name := collection.Get("name").Str
		var next string
		tables = append(tables, table{name: name, store: "Qdrant", rows: paged(func(offset int) ([]string, error) {
			if offset == 0 {
				next = "null"
			} else if next == "null" {
				return nil, nil
			}
			answer, points, err := a.list("/collections/"+url.PathEscape(name)+"/points/scroll",
				fmt.Sprintf(`{"limit":%d,"offset":%s,"with_payload":true,"with_vector":false}`, pageRows, next), "result.points")
			next = cmp.Or(answer.Get("result.next_page_offset").Raw, "null")
			return raws(points), err
		})})
	}
	return tables, err
}

func (a api) chroma(query url.Values) (tables []table, err error) {
	base := "/api/v2/tenants/" + url.PathEscape(cmp.Or(query.Get("tenant"), "default_tenant")) +
		"/databases/" + url.PathEscape(cmp.Or(query.Get("database"), "default_database")) + "/collections"
	err = paged(func(offset int) ([]string, error) {
		_, collections, err := a.list(fmt.Sprintf("%s?limit=100&offset=%d", base, offset), "", "@this")
		return raws(collections), err
	})(func(collection string, _ bool) error {
		path := base + "/" + url.PathEscape(gjson.Get(collection, "id").Str) + "/get"
		tables = append(tables, table{name: gjson.Get(collection, "name").Str, store: "Chroma", rows: paged(func(offset int) ([]string, error) {
			return a.chromaPage(path, offset)
		})})
		return nil
	})
	return tables, err
}

// chromaPage turns Chroma's columns into rows.
func (a api) chromaPage(path string, offset int) ([]string, error) {
	answer, ids, err := a.list(path, fmt.Sprintf(`{"limit":%d,"offset":%d,"include":["documents","metadatas","uris"]}`, pageRows, offset), "ids")
	rows := raws(ids)
	column := func(name string) []string {
		return slices.Concat(raws(answer.Get(name).Array()), slices.Repeat([]string{"null"}, len(rows)))
	}
	documents, metadata, uris := column("documents"), column("metadatas"), column("uris")
	for i, id := range rows {
		rows[i] = fmt.Sprintf(`{"id":%s,"document":%s,"metadata":%s,"uri":%s}`, id, documents[i], metadata[i], uris[i])
	}
	return rows, err
}
