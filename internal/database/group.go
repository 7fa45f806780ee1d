package database

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

const maxGroup = 256

// A Group commits the items of concurrent callers in one transaction, so that they share its
// statements and its wait for the disk.
type Group[T any] struct {
	db    *DB
	apply func(*Tx, []T) error

	mu      sync.Mutex
	waiting []waiter[T]
	running bool
}

type waiter[T any] struct {
	item T
	done chan error
}

// NewGroup makes a group. apply may be given the same item again if its transaction fails.
func NewGroup[T any](db *DB, apply func(*Tx, []T) error) *Group[T] {
	return &Group[T]{db: db, apply: apply}
}

// Commit returns once item is committed, or has failed.
func (g *Group[T]) Commit(item T) error {
	done := make(chan error, 1)
	g.mu.Lock()
	g.waiting = append(g.waiting, waiter[T]{item, done})
	if !g.running {
		g.running = true
		go g.drain()
	}
	g.mu.Unlock()
	return <-done
}

func (g *Group[T]) drain() {
	for {
		g.mu.Lock()
		size := min(len(g.waiting), maxGroup)
		group := g.waiting[:size]
		if g.waiting = g.waiting[size:]; size == 0 {
			g.running, g.waiting = false, nil
			g.mu.Unlock()
			return
		}
		g.mu.Unlock()

		err := g.commit(group)
		for i, member := range group {
			// A commit whose answer was lost may have happened, so trying again could store an item twice.
			if err != nil && size > 1 && !errors.Is(err, errCommit) && Outage(err) == nil {
				// One bad item must not fail the others.
				member.done <- g.commit(group[i : i+1])
			} else {
				member.done <- err
			}
		}
	}
}

func (g *Group[T]) commit(group []waiter[T]) (err error) {
	// No request's recovery reaches this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	items := make([]T, len(group))
	for i, member := range group {
		items[i] = member.item
	}
	return g.db.Write(context.Background(), func(tx *Tx) error { return g.apply(tx, items) })
}
