package connect

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func seeds() []string {
	contents := []string{"---\na: b\n---\n# Ops\n- one\n```\nx\n```\n", "a,password\n1,\"2\"\n", "<html><p hidden>x</p>", zipped("word/document.xml", "<p>x</p>")}
	for _, s := range jsonSamples() {
		contents = append(contents, s.content)
	}
	return contents
}

// readsSoundly checks that any content gives records of JSON, and that removing one keeps JSON valid.
func readsSoundly(t *testing.T, content string) {
	for _, name := range []string{"a.md", "a.json", "a.jsonl", "a.csv"} {
		scan(t, inMemory(name, content))
		records, _ := recordsOf(t, Mapper{}, inMemory(name, content))
		for _, record := range records {
			if !record.Removed && !json.Valid([]byte(record.Value)) {
				t.Fatalf("%s: %q of %q is not JSON", name, record.Value, content)
			}
			changed, err := Rewrite([]byte(content), record, "")
			if err == nil && name == "a.json" && strings.Contains("{[", content[:1]) && json.Valid([]byte(content)) && !json.Valid(changed) {
				t.Fatalf("removing %s from %q left %q", record.Value, content, changed)
			}
		}
	}
}

func FuzzRecords(f *testing.F) {
	for _, content := range seeds() {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if !strings.HasPrefix(content, "%PDF") {
			readsSoundly(t, content)
		}
	})
}

// mutate replaces a few stretches of content with others of its own, or with odd bytes.
func mutate(random *rand.Rand, content string, keepSize bool) string {
	for range 1 + random.IntN(4) {
		at, from := random.IntN(len(content)), random.IntN(len(content))
		patch := content[from:min(len(content), from+random.IntN(12))]
		if odd := []string{"\x00", "\xff", "\n", `"`, "\\", "[", "}", "null", "[]", "{}", "\\ud800", "\r"}; random.IntN(2) == 0 {
			patch = odd[random.IntN(len(odd))]
		}
		cut := len(patch)
		if !keepSize {
			cut = random.IntN(len(patch) + 1)
		}
		content = content[:at] + patch + content[min(len(content), at+cut):]
	}
	return content
}

func TestDamagedFilesAreReadSoundly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, content := range seeds() {
		for range 100 {
			readsSoundly(t, mutate(random, content, false))
		}
	}
	database, dir := string(must(os.ReadFile(sqliteFile(t, smallChat).Path))), t.TempDir()
	for range 500 {
		hasSoundRemains(t, dir, mutate(random, database, true))
	}
}

const smallChat = `PRAGMA page_size = 512; CREATE TABLE chat (id INTEGER PRIMARY KEY, body TEXT);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < 40) INSERT INTO chat SELECT i, 'message number ' || i FROM n;
	DELETE FROM chat WHERE id > 20 OR id = 3`

// hasSoundRemains checks that what is recovered from any bytes is in them.
func hasSoundRemains(t *testing.T, dir, content string) {
	db := openPages(write(t, dir, "store.db", content))
	defer db.close()
	for _, live := range []bool{true, false} {
		if db.pageSize == 0 {
			return
		}
		_ = db.eachRun(live, func(run string) error {
			contains(t, content, strings.Split(run, "\n")...)
			return nil
		})
	}
}

func FuzzRemains(f *testing.F) {
	f.Add(must(os.ReadFile(sqliteFile(f, smallChat).Path)))
	f.Fuzz(func(t *testing.T, content []byte) { hasSoundRemains(t, t.TempDir(), string(content)) })
}
