package connect

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
)

func TestPostgresStores(t *testing.T) {
	address := dbtest.Postgres(t).URL
	db := must(sql.Open("pgx", address))
	defer db.Close()
	must(db.Exec(`CREATE TABLE amfs_memory_entries (entity_path text, key text, version int, value jsonb, confidence numeric(6,4), agent_id text,
			written_at timestamptz, shared boolean, pattern_refs text[], superseded_at timestamptz);
		INSERT INTO amfs_memory_entries VALUES ('ops', 'host', 2, '"two"', 0.5, 'b', now(), false, '{}', NULL), ('ops', 'host', 1, '{"n": 1}', 1, 'a', now(), true, '{}', now());
		CREATE TABLE mem0 (id text PRIMARY KEY, payload jsonb); INSERT INTO mem0 VALUES ('m1', '{"data": "Likes tea", "user_id": "u1"}');
		CREATE SCHEMA "Other"; CREATE TABLE "Other".blobs (data bytea); INSERT INTO "Other".blobs VALUES ('\xff0061207061636b6564206e6f7465')`))
	same(t, outline(t, fileAt(t, address)), []string{`AMFS [ops] [host] #1 by a past = {"n":1}`, `AMFS [ops] [host] #2 by b private = "two"`,
		`Postgres ["Other".blobs] [] = {"data":"a packed note\n"}`, `mem0 [u1] [m1] = "Likes tea"`})
	same(t, outline(t, fileAt(t, address+"&table=mem0,absent")), []string{`mem0 [u1] [m1] = "Likes tea"`, "unreadable 0"})
	contains(t, scan(t, fileAt(t, address)).deleted, `{"n":1}`)
}

// rowsFrom lists up to three of seven rows, as a server that caps its pages would.
func rowsFrom(offset int, row func(int) string) string {
	var rows []string
	for i := offset; i < min(offset+3, 7); i++ {
		rows = append(rows, row(i))
	}
	return "[" + strings.Join(rows, ",") + "]"
}

func TestServersArePagedToTheEndWithOnlyTheirOwnKey(t *testing.T) {
	for _, variable := range []string{"AMFS_API_KEY", "QDRANT_API_KEY", "CHROMA_API_KEY"} {
		t.Setenv(variable, variable)
	}
	const collections = "/api/v2/tenants/default_tenant/databases/default_database/collections"
	fact := func(i int) string { return fmt.Sprintf(`"fact %d"`, i) }
	always := func(answer string) func(int) string { return func(int) string { return answer } }
	for _, server := range []struct {
		header, key, open string
		routes            map[string]func(offset int) string
	}{
		{"X-Amfs-Api-Key", "AMFS_API_KEY", "/health", map[string]func(int) string{"/health": always(`{"status":"ok"}`), "/api/v1/entries": func(offset int) string {
			return `{"total":7,"entries":` + rowsFrom(offset, func(i int) string { return amfsEntry(7-i, "a", fact(6-i)) }) + "}"
		}}},
		{"Api-Key", "QDRANT_API_KEY", "/", map[string]func(int) string{"/": always(`{"title":"qdrant - vector search engine"}`),
			"/collections": always(`{"result":{"collections":[{"name":"notes"}]}}`),
			"/collections/notes/points/scroll": func(offset int) string {
				return fmt.Sprintf(`{"result":{"next_page_offset":%s,"points":%s}}`, []string{"3", "6", "null"}[offset/3],
					rowsFrom(offset, func(i int) string { return fmt.Sprintf(`{"id":%d,"payload":{"data":%s}}`, i, fact(i)) }))
			}}},
		{"X-Chroma-Token", "CHROMA_API_KEY", "/api/v2/heartbeat", map[string]func(int) string{"/api/v2/heartbeat": always(`{"nanosecond heartbeat":1}`),
			collections: func(offset int) string { return []string{`[{"id":"c1","name":"notes"}]`, "[]"}[offset] },
			collections + "/c1/get": func(offset int) string {
				return `{"ids":` + rowsFrom(offset, strconv.Itoa) + `,"documents":` + rowsFrom(offset, fact) + `,"metadatas":null}`
			}}},
	} {
		stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			route := server.routes[r.URL.Path]
			offset, _ := strconv.Atoi(r.URL.Query().Get("offset") + gjson.GetBytes(must(io.ReadAll(r.Body)), "offset").String())
			switch sent := strings.Count(fmt.Sprint(r.Header), "_API_KEY"); {
			case sent > 1 || sent == 1 && r.Header.Get(server.header) != server.key:
				t.Errorf("another server's key was sent to %s", r.URL)
			case route == nil:
				http.NotFound(w, r)
			case sent == 0 && r.URL.Path != server.open:
				w.WriteHeader(http.StatusUnauthorized)
			default:
				fmt.Fprint(w, route(offset))
			}
		}))
		records, skips := recordsOf(t, Mapper{}, fileAt(t, stub.URL))
		same(t, fmt.Sprint(valuesOf(records), skips), `["fact 0" "fact 1" "fact 2" "fact 3" "fact 4" "fact 5" "fact 6"] []`)
		contains(t, scan(t, fileAt(t, stub.URL)).live, "fact 0", "fact 6")
		t.Setenv(server.key, "")
		contains(t, fmt.Sprint(scan(t, fileAt(t, stub.URL)).skips), "refused access", server.key)
		t.Setenv(server.key, server.key)
		stub.Close()
	}
}

func TestURLsAreShownWithoutCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://me:pw@db:5432/app?sslmode=require&table=a": "postgres://db:5432/app?table=a",
		"postgres://db/app?password=pw":                        "postgres://db/app",
		"postgres://me:12/pw@db/app":                           "postgres://…",
		"postgres://me:12?pw@db/app":                           "postgres://…",
		"postgres://me:p w#@db/app":                            "postgres://…",
	} {
		same(t, ShownURL(address), want)
	}
}
