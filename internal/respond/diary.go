package respond

import (
	"cmp"
	"slices"

	"github.com/mnemowatch/mnemowatch/models"
)

// A diary is what agents did of one kind, loaded in stretches that begin at their reads. So the
// work follows the reads in a radius, however much those agents did at other times.
type diary[T any] struct {
	// load returns up to limit of an agent's rows from a time on, and whether there are no more.
	load func(agent string, from models.Time, limit int) (rows []*T, ended bool, err error)
	at   func(*T) models.Time
	// fewest is how many rows a stretch must hold after a read.
	fewest    int
	stretches map[string][]stretch[T]
}

type stretch[T any] struct {
	from  models.Time
	rows  []*T
	ended bool
}

// after returns what an agent did after each start, oldest first, and whether that is all it did
// since the first.
func (d *diary[T]) after(agent string, starts []models.Time) (rows []*T, whole bool, err error) {
	whole = true
	for _, start := range starts {
		some, ended, err := d.from(agent, start)
		if err != nil {
			return nil, false, err
		}
		if len(rows) > 0 {
			reached := d.at(rows[len(rows)-1])
			whole, some = whole && start <= reached, some[d.index(some, reached+1):]
		}
		if rows = append(rows, some...); ended {
			return rows, whole, nil
		}
	}
	return rows, false, nil
}

func (d *diary[T]) index(rows []*T, from models.Time) int {
	i, _ := slices.BinarySearchFunc(rows, from, func(row *T, from models.Time) int { return cmp.Compare(d.at(row), from) })
	return i
}

func (d *diary[T]) from(agent string, start models.Time) (rows []*T, ended bool, err error) {
	for _, known := range d.stretches[agent] {
		if rows = known.rows[d.index(known.rows, start):]; known.from <= start && (known.ended || len(rows) >= d.fewest) {
			return rows, known.ended, nil
		}
	}
	if rows, ended, err = d.load(agent, start, 2*d.fewest); err == nil && (ended || len(rows) > 0) {
		d.stretches[agent] = append(d.stretches[agent], stretch[T]{start, rows, ended})
	}
	return rows, ended, err
}
