package connect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const chat = `CREATE TABLE chat (id INTEGER PRIMARY KEY, body TEXT);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < 500) INSERT INTO chat SELECT i, 'message number ' || i || ' of the chat' FROM n;`

func TestDeletedRowsAreReadAndLabelled(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		db, path := openSQLite(t, "PRAGMA journal_mode = "+mode+"; "+chat)
		if got := scan(t, fileAt(t, path)); got.deleted != "" {
			t.Errorf("%s: nothing was deleted, yet: %q", mode, got.deleted)
		}
		must(db.Exec("DELETE FROM chat WHERE id = 7 OR id BETWEEN 200 AND 480"))
		got := scan(t, fileAt(t, path))
		contains(t, "\n"+got.deleted, "\nmessage number 7 of the chat\n")
		log, _ := os.ReadFile(path + "-wal")
		onDisk := string(must(os.ReadFile(path))) + string(log)
		for id := 200; id <= 480; id++ {
			if message := fmt.Sprintf("message number %d of the chat", id); strings.Contains(onDisk, message) {
				contains(t, got.deleted, message)
			}
		}
		contains(t, got.live, `{"id":8,"body":"message number 8 of the chat"}`)
		if strings.Contains(got.live, "number 7 ") || strings.Contains(got.deleted, "message number 8 of the chat") || got.skips != nil {
			t.Errorf("%s: live and deleted text are mixed up: %v", mode, got.skips)
		}
	}
}

func TestDeletedColumnsDoNotRunTogether(t *testing.T) {
	for _, deletion := range []string{"id = 2", "id IN (2, 3)", "id > 1", "true"} {
		got := scan(t, sqliteFile(t, `CREATE TABLE chat (id INTEGER PRIMARY KEY, role, body, session, at);
			INSERT INTO chat VALUES (1, 'user', 'the first one', 's1', 1), (2, 'user', 'onelongsecretword', 's1', 1700000000), (3, 'tool', 'the third one', 's1', 3), (4, 'user', 'the last one', 's1', 4);
			DELETE FROM chat WHERE `+deletion))
		contains(t, got.deleted, "user\nonelongsecretword\ns1\n")
	}
}

func TestReadingLeavesNoFileBehind(t *testing.T) {
	db, path := openSQLite(t, "PRAGMA journal_mode = wal; "+chat)
	withLog := t.TempDir()
	for _, name := range []string{"store.db", "store.db-wal"} {
		write(t, withLog, name, string(must(os.ReadFile(filepath.Join(filepath.Dir(path), name)))))
	}
	_ = db.Close()
	for _, dir := range []string{withLog, filepath.Dir(path)} {
		before := len(must(os.ReadDir(dir)))
		contains(t, scan(t, fileAt(t, dir)).live, `{"id":500,`)
		same(t, len(must(os.ReadDir(dir))), before)
	}
}

func TestLockedDatabaseFailsAndIsStillRead(t *testing.T) {
	t.Parallel()
	got := scan(t, sqliteFile(t, chat+"BEGIN EXCLUSIVE"))
	contains(t, got.live, "message number 500 of the chat")
	if len(got.skips) != 1 || !got.skips[0].Failed() || !strings.Contains(got.skips[0].Reason, "locked") {
		t.Error(got.skips)
	}
}

func TestTextInBlobsIsRead(t *testing.T) {
	file := sqliteFile(t, fmt.Sprintf(`CREATE TABLE "odd ""name" (data BLOB); INSERT INTO "odd ""name" VALUES (x'%x'), (x'%x');
		CREATE VIRTUAL TABLE search USING fts5 (body); INSERT INTO search VALUES ('an indexed copy')`,
		zstded(`{"text": "a compressed event"}`), "\x82\x00\xc0\xb0a packed message\xc0"))
	contains(t, scan(t, file).live, `{"data":{"text":"a compressed event"}}`, "a packed message", "an indexed copy")
	contains(t, scan(t, inMemory("backup.gz", gzipped(string(must(os.ReadFile(file.Path)))))).live, "a packed message")
}

func TestPackedNamesStayBesideTheirValues(t *testing.T) {
	long := strings.Repeat("k", 108)
	packed := "\x83\xa8password\xa4plum\xa1n\xcd\x01\x00\xa1m\xc7\x6f\x05\x91\xd9\x6c" + long
	file := sqliteFile(t, fmt.Sprintf(`CREATE TABLE checkpoints (data BLOB); INSERT INTO checkpoints VALUES (x'%x'), (x'%x')`, packed, "\x81\xa1a\x00not packed after all"))
	contains(t, scan(t, file).live, `["password","plum","n","m","`+long+`"]`, "not packed after all")
}

func TestMem0HistoryTellsCurrentFromDeleted(t *testing.T) {
	got := scan(t, sqliteFile(t, mem0History))
	contains(t, got.live, "Thursdays")
	contains(t, got.deleted, "Tuesdays", "cycles")
	if strings.Contains(got.live, "Tuesdays") || strings.Contains(got.live, "cycles") || strings.Contains(got.deleted, "Thursdays") {
		t.Errorf("%+v", got)
	}
}
