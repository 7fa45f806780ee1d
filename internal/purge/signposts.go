package purge

import (
	"bytes"
	"database/sql"
	"encoding/binary"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// A signpost is a row by which FTS5 finds a leaf of its index: the start of the word that was first
// on that leaf. Deleting the word leaves its signpost as it was. The format is described in
// https://sqlite.org/fts5.html#fts5_data_structures.
type signpost struct {
	segment int64
	term    []byte
}

const signpostsWithLeaves = `SELECT segid, term, block FROM entry_words_idx
	LEFT JOIN entry_words_data ON id = (segid << 37) + (pgno >> 1) WHERE length(term) > 0`

// staleSignposts finds those that do not begin the word that is now first on their leaf.
func staleSignposts(db database.Reader) (stale []signpost, err error) {
	err = db.Each(signpostsWithLeaves, nil, func(row *sql.Rows) error {
		var post signpost
		var leaf sql.RawBytes
		err := row.Scan(&post.segment, &post.term, &leaf)
		if !bytes.HasPrefix(firstTerm(leaf), post.term) {
			stale = append(stale, post)
		}
		return err
	})
	return stale, err
}

// renewSignposts names each after its leaf's first word, which keeps their order, or drops it if
// the leaf has been merged away.
func renewSignposts(tx *database.Tx, stale []signpost) error {
	for _, post := range stale {
		var leaf []byte
		err := tx.Reader().Each(signpostsWithLeaves+" AND segid = ? AND term = ?", []any{post.segment, post.term}, func(row *sql.Rows) error {
			return row.Scan(&post.segment, &post.term, &leaf)
		})
		first := firstTerm(leaf)
		switch {
		case err != nil:
		case leaf == nil:
			err = tx.Run("DELETE FROM entry_words_idx WHERE segid = ? AND term = ?", post.segment, post.term)
		case bytes.Compare(first, post.term) > 0:
			err = tx.Run("UPDATE entry_words_idx SET term = ? WHERE segid = ? AND term = ?", first, post.segment, post.term)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstTerm reads a leaf: its header says where its footer is, whose first number is where the
// first term is.
func firstTerm(leaf []byte) []byte {
	if len(leaf) < 4 {
		return nil
	}
	at, _ := varintAt(leaf, int(binary.BigEndian.Uint16(leaf[2:])))
	size, start := varintAt(leaf, at)
	if at == 0 || start+size > len(leaf) {
		return nil
	}
	return leaf[start : start+size]
}

// varintAt reads one of SQLite's varints, of up to three bytes, and returns where it ends.
func varintAt(data []byte, at int) (value, end int) {
	for end = at; end < min(len(data), at+3); end++ {
		if value = value<<7 | int(data[end]&0x7f); data[end] < 0x80 {
			return value, end + 1
		}
	}
	return 0, len(data)
}
