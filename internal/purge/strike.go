package purge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// One step reads up to this much, outside its transaction.
const (
	readRows  = 5000
	readBytes = 4 << 20
)

// traceFields say whose a trace is and what it cites, and are left as they are.
var traceFields = map[string]bool{
	"id": true, "agent_id": true, "session_id": true, "created_at": true, "outcome_type": true, "entity_path": true, "key": true, "causal_entries": true,
}

// A sweep goes through one kind of row in which someone may have quoted memory.
type sweep struct {
	table, column string
	rows          func(*gorm.DB) *gorm.DB
	strike        func([]byte) []byte
	// store strikes the rows again, as they now are.
	store func(tx *database.Tx, ids []int64) error
}

func (r *run) sweeps(strike func(string) string) []sweep {
	inBody := func(body []byte) []byte { return strikeJSON(body, strike, traceFields) }
	activities := func(kind string) sweep {
		return sweep{"activities", "body",
			func(db *gorm.DB) *gorm.DB { return r.scope(db, "activities").Where("kind = ?", kind) }, inBody,
			func(tx *database.Tx, ids []int64) error {
				rows, err := database.FindIn[models.Activity](tx.DB, "id IN ?", ids)
				for _, row := range rows {
					row.Body, row.OutcomeRef = inBody(row.Body), strike(row.OutcomeRef)
				}
				r.counts.Activities += int64(len(rows))
				return cmp.Or(err, database.Insert(tx, rows, database.Overwriting("body", "outcome_ref")))
			}}
	}
	notes := sweep{"finding_events", "note",
		func(db *gorm.DB) *gorm.DB {
			return r.scope(db, "entries").Where("note <> ''").
				Joins("JOIN findings ON findings.id = finding_events.finding_id JOIN entries ON entries.id = findings.entry_id")
		},
		func(note []byte) []byte { return []byte(strike(string(note))) },
		func(tx *database.Tx, ids []int64) error {
			rows, err := database.FindIn[models.FindingEvent](tx.DB, "id IN ?", ids)
			for _, row := range rows {
				row.Note = strike(row.Note)
			}
			r.counts.Notes += int64(len(rows))
			return cmp.Or(err, database.Insert(tx, rows, database.Overwriting("note")))
		}}
	return []sweep{activities(models.OutcomeActivity), activities(models.TraceActivity), notes}
}

// find returns the next rows that hold a quotation, and where to go on from, which is 0 at the end.
func (w sweep) find(db *gorm.DB, after int64) (hits []int64, next int64, err error) {
	id := w.table + ".id"
	rows, err := w.rows(db.Table(w.table)).Where(id+" > ?", after).Order(id).Limit(readRows).Select(id + ", " + w.column).Rows()
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	for count, size := 1, 0; rows.Next(); count++ {
		var text []byte
		if err := rows.Scan(&next, &text); err != nil {
			return nil, 0, err
		}
		if size += len(text); !bytes.Equal(w.strike(text), text) {
			hits = append(hits, next)
		}
		if count == readRows || size > readBytes || len(hits) == stepRows {
			return hits, next, nil
		}
	}
	return hits, 0, rows.Err()
}

// strikeQuotations takes each sweep past some of the doomed versions, then past the next.
func (r *run) strikeQuotations(ctx context.Context) (change, error) {
	db, place := r.store.DB.Read(ctx), r.purge.Place.V
	strike, through, err := r.striker(db, place.AfterVersionID)
	if err != nil {
		return nil, err
	}
	sweeps := r.sweeps(strike)
	hits := make([][]int64, len(sweeps))
	for place.Sweep < len(sweeps) {
		if hits[place.Sweep], place.AfterRowID, err = sweeps[place.Sweep].find(db, place.AfterRowID); err != nil {
			return nil, err
		}
		if place.AfterRowID != 0 {
			break
		}
		place.Sweep++
	}
	return func(tx *database.Tx) error {
		switch {
		case place.Sweep < len(sweeps):
			r.purge.Place.V = place
		case through != 0:
			r.purge.Place.V = models.PurgePlace{AfterVersionID: through}
		case distinctive(r.Secret):
			r.enter(models.Searching)
		default:
			r.enter(models.Removing)
		}
		for i, ids := range hits {
			if err := sweeps[i].store(tx, ids); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// striker returns what strikes quotations of the next doomed versions, and the last of those if
// there may be more.
func (r *run) striker(db *gorm.DB, afterVersionID int64) (strike func(string) string, through int64, err error) {
	if r.Kind == models.PurgeCredential {
		return r.strikeSecret, 0, nil
	}
	var items []memory.Item
	size, errFull := 0, errors.New("enough for one step")
	err = memory.EachItem(r.doomed(db).Where("versions.id > ?", afterVersionID).Order("versions.id").Limit(readRows), func(item memory.Item) error {
		if items, size = append(items, item), size+len(item.Version.Value); len(items) == readRows || size > readBytes {
			through = item.Version.ID
			return errFull
		}
		return nil
	})
	if err != nil && !errors.Is(err, errFull) {
		return nil, 0, err
	}
	known := sync.OnceValue(func() phrases { return r.phrasesOf(items) })
	return func(text string) string { return known().strike(text) }, through, nil
}

func (r *run) phrasesOf(items []memory.Item) phrases {
	known := phrases{}
	for _, item := range items {
		// Originals that do not open were altered from outside, and are deleted unread.
		pieces, _ := r.store.Memory.Pieces(item)
		for _, piece := range pieces {
			known.learn(piece.Value)
		}
		// With its placeholders it would match every text that has a secret of the same type.
		value, _ := seal.Reveal(item.Version.Value, pieces, seal.NoLimit)
		for l := range leavesOf(value) {
			if !l.isName {
				known.learn(seal.Text(value[l.start:l.end]))
			}
		}
	}
	return known
}
