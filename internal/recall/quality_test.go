package recall_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/words"
)

type labelled struct{ question, sourceID string }

// storeConversation remembers each turn as a source, and returns the questions that are answered
// and those that are not.
func storeConversation(f *fixture, path string) (answered []labelled, unanswered []string) {
	text, err := os.ReadFile(path)
	f.must(err)
	var date, sourceID string
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		switch line[0] {
		case '#':
			date = line[2:]
		case '?':
			answered = append(answered, labelled{line[2:], sourceID})
		case '!':
			unanswered = append(unanswered, line[2:])
		default:
			sourceID = "turn-" + strconv.Itoa(i)
			_, err := f.Remember(f.t.Context(), f.caller, recall.RememberRequest{Text: line, SourceID: sourceID, SourceTimestamp: date})
			f.must(err)
		}
	}
	return answered, unanswered
}

func indexForBM25(f *fixture) {
	f.exec("CREATE VIRTUAL TABLE baseline USING fts5 (body, tokenize = 'porter unicode61')")
	f.exec("INSERT INTO baseline (rowid, body) SELECT entry_id, CAST(value AS TEXT) FROM versions")
}

// bm25 is SQLite's own ranking of the entries that hold any word of a question.
func bm25(f *fixture, question string) (entryIDs []int64) {
	f.must(f.store.DB.Read(f.t.Context()).Raw("SELECT rowid FROM baseline WHERE baseline MATCH ? ORDER BY rank LIMIT 10",
		`"`+strings.Join(words.Split(question), `" OR "`)+`"`).Scan(&entryIDs).Error)
	return entryIDs
}

// TestQuality prints its figures with -v.
func TestQuality(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	fixtures, answered, unanswered := make([]*fixture, len(paths)), make([][]labelled, len(paths)), make([][]string, len(paths))
	for i, path := range paths {
		fixtures[i] = open(t, dbtest.SQLite(t))
		answered[i], unanswered[i] = storeConversation(fixtures[i], path)
		indexForBM25(fixtures[i])
	}
	var ours, theirs [11]int
	var asked, strange, unknown int
	statuses := map[recall.Status]int{}
	for i, f := range fixtures {
		for _, q := range answered[i] {
			asked++
			answer := f.ask(q.question)
			if statuses[answer.Decision.Status]++; answer.Decision.Status != recall.Supported {
				t.Logf("%s: %s", answer.Decision.Status, q.question)
			}
			var entryID int64
			f.must(f.store.DB.Read(t.Context()).Raw("SELECT entry_id FROM versions WHERE source_id = ?", q.sourceID).Scan(&entryID).Error)
			countFrom(&ours, slices.Index(sourcesOf(answer), q.sourceID))
			countFrom(&theirs, slices.Index(bm25(f, q.question), entryID))
		}
		t.Logf("up to %s: top 10 of %d questions: recall %d, BM25 %d", paths[i], asked, ours[10], theirs[10])
		for _, q := range answered[(i+1)%len(paths)] {
			unanswered[i] = append(unanswered[i], q.question)
		}
		for _, question := range unanswered[i] {
			if strange++; f.ask(question).Answer == recall.UnknownAnswer {
				unknown++
			} else {
				t.Logf("answered: %s", question)
			}
		}
	}
	for _, top := range []int{1, 3, 10} {
		t.Logf("top %d of %d questions: recall %d, BM25 %d", top, asked, ours[top], theirs[top])
		if ours[top] <= theirs[top] {
			t.Errorf("top %d: recall is no better than BM25", top)
		}
	}
	if t.Logf("answerable questions: %v", statuses); statuses[recall.Supported]*100 < asked*85 || statuses[recall.Contradicted]*100 > asked {
		t.Error("too many answerable questions were refused or contradicted")
	}
	if t.Logf("UNKNOWN for %d of %d questions on subjects never stored", unknown, strange); unknown*10 < strange*9 {
		t.Error("too many look-alikes were taken for evidence")
	}
}

func countFrom(within *[11]int, rank int) {
	for top := rank + 1; rank >= 0 && top < len(within); top++ {
		within[top]++
	}
}
