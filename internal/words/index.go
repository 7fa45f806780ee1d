package words

import (
	"errors"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// A Document is what an entry is found by.
type Document struct {
	EntryID int64
	// Name is the entity path and the key.
	Name string
	// Value is the current value as stored, or nil if the entry has none.
	Value []byte
	// New says that the entry was never indexed.
	New bool
}

// Update makes the full-text index match the documents.
func Update(tx *database.Tx, documents []Document) error {
	var outdated []int64
	var rows []any
	for _, document := range documents {
		if !document.New && (document.Value == nil || !tx.Postgres) {
			outdated = append(outdated, document.EntryID)
		}
		if document.Value != nil {
			rows = append(rows, document.EntryID, indexed(document.Name+" "+Prose(document.Value)))
		}
	}
	for _, id := range outdated {
		if err := tx.Run("DELETE FROM entry_words WHERE rowid = ?", id); err != nil {
			return err
		}
	}
	if tx.Postgres {
		return tx.InsertValues("INSERT INTO entry_words (rowid, words)", "(?, strip(to_tsvector('english', ?)))",
			"ON CONFLICT (rowid) DO UPDATE SET words = excluded.words", rows)
	}
	return tx.InsertValues("INSERT INTO entry_words (rowid, words)", "(?, ?)", "", rows)
}

// indexed is the text that the database stems. Postgres holds 1 MB of words a row, so a long text
// gives each word once, as far as there is room.
func indexed(text string) string {
	const long, room = 64 << 10, 300 << 10
	all := Split(text)
	if len(text) > long {
		seen, size := map[string]bool{}, 0
		all = slices.DeleteFunc(all, func(word string) bool {
			if seen[word] || size > room {
				return true
			}
			seen[word], size = true, size+len(word)+1
			return false
		})
	}
	return strings.Join(all, " ")
}

// Having starts a query on the entries that hold every one of the words.
func Having(db database.Reader, words []string) *gorm.DB {
	// CROSS JOIN makes SQLite start from the index.
	return holding(db, "entry_words CROSS JOIN entries", words).Where("entries.id = entry_words.rowid")
}

// NewestHaving selects, as id, the entries of any tenant that hold every word, newest first.
func NewestHaving(db database.Reader, words []string) *gorm.DB {
	return holding(db, "entry_words", words).Select("rowid AS id").Order("rowid DESC")
}

func holding(db database.Reader, from string, words []string) *gorm.DB {
	if db.Postgres {
		return db.Table(from).Where("entry_words.words @@ plainto_tsquery('english', ?)", strings.Join(words, " "))
	}
	return db.Table(from).Where("entry_words MATCH ?", `"`+strings.Join(words, `" "`)+`"`)
}

// Compact does a step of rewriting SQLite's index without the words that were deleted, which it
// keeps until then: erasing them at once would cost every overwrite milliseconds. Call it with begin
// set, and then without until it is done.
func Compact(tx *database.Tx, begin bool) (done bool, err error) {
	if tx.Postgres {
		return true, nil
	}
	pages := 300
	if begin {
		// A negative count merges all segments into one.
		pages = -pages
	}
	var before, after int64
	err = errors.Join(
		tx.Raw("SELECT total_changes()").Row().Scan(&before),
		tx.Run("INSERT INTO entry_words (entry_words, rank) VALUES ('merge', ?)", pages),
		tx.Raw("SELECT total_changes()").Row().Scan(&after),
	)
	// The command itself counts as one change.
	return after-before < 2, err
}
