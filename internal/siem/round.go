package siem

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	// parallelRequests go at once to a destination that takes one event a request.
	parallelRequests = 8
	// rowsPerCommit keeps the record of a large summary from holding up writes.
	rowsPerCommit = 2000
)

// A round is one pass over the head of a destination's queue.
type round struct {
	to  *destination
	end time.Time

	mu sync.Mutex
	// settled holds the ids of the deliveries that were attempted, by what became of them.
	settled   map[settlement][]int64
	delivered int
	setbacks  int
	// trouble is the gravest outcome that was no success, and receipt the one that awaits an acknowledgement.
	trouble, receipt outcome
}

type settlement struct {
	state   models.DeliveryState
	problem string
}

// round sends what is next, starting no request after end, and returns how many events it found.
func (s *Service) round(ctx context.Context, to *destination, end time.Time) (int, error) {
	if to.AckDeadline != 0 {
		if err := s.confirm(ctx, to); err != nil || to.AckDeadline != 0 {
			return 0, err
		}
	}
	events, err := s.queuedEvents(ctx, to)
	if err != nil || len(events) == 0 {
		return 0, err
	}
	r := &round{to: to, end: end, settled: map[settlement][]int64{}}
	if to.kind.perRequest == 1 {
		r.sendSingly(ctx, events)
	} else {
		r.send(ctx, events)
	}
	// What was sent is recorded even during a shutdown, or it would be sent again.
	return len(events), s.record(context.WithoutCancel(ctx), r)
}

// sendSingly keeps the events of one finding in order, and lets different findings overlap.
func (r *round) sendSingly(ctx context.Context, events []event) {
	var order []int64
	byFinding := map[int64][]event{}
	for _, e := range events {
		if byFinding[e.FindingID] == nil {
			order = append(order, e.FindingID)
		}
		byFinding[e.FindingID] = append(byFinding[e.FindingID], e)
	}
	var requests errgroup.Group
	requests.SetLimit(parallelRequests)
	for _, findingID := range order {
		requests.Go(func() error {
			for one := range slices.Chunk(byFinding[findingID], 1) {
				if !r.send(ctx, one) {
					break
				}
			}
			return nil
		})
	}
	_ = requests.Wait()
}

// send makes a request, or several if it is too large, and reports whether later events may follow.
func (r *round) send(ctx context.Context, events []event) bool {
	if r.over() {
		return false
	}
	result := r.to.kind.send(ctx, r.to, events)
	if half := len(events) / 2; result.verdict == tooLarge && half > 0 && r.to.kind.detailed == 0 {
		return r.send(ctx, events[:half]) && r.send(ctx, events[half:])
	}
	if result.status == 0 && errors.Is(ctx.Err(), context.Canceled) {
		return false // Our own shutdown says nothing about the destination.
	}
	return r.note(events, result)
}

// over lets a round go on past a few setbacks, so that an event that a receiver chokes on blocks no other.
func (r *round) over() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	late := len(r.settled) > 0 && time.Now().After(r.end)
	return late || r.setbacks >= parallelRequests
}

func (r *round) note(events []event, result outcome) (goOn bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := models.DeliveryQueued
	switch result.verdict {
	case accepted:
		state = models.DeliveryDone
		r.delivered += len(events)
	case unconfirmed:
		state, r.receipt = models.DeliveryUnconfirmed, result
	case rejected, tooLarge:
		state = models.DeliveryFailed
		if r.setbacks == 0 {
			r.trouble = result
		}
	case retryLater, halt:
		if r.setbacks++; result.verdict == halt || result.retryAfter > 0 || result.status == http.StatusTooManyRequests {
			r.setbacks = parallelRequests
		}
		if result.retryAfter = max(result.retryAfter, r.trouble.retryAfter); r.trouble.verdict != halt {
			r.trouble = result
		}
	}
	became := settlement{state, result.problem}
	for _, e := range events {
		r.settled[became] = append(r.settled[became], e.ID)
	}
	return state == models.DeliveryDone || state == models.DeliveryFailed
}

// record stores what became of the deliveries and, with the last of them, the destination's health.
func (s *Service) record(ctx context.Context, r *round) error {
	type update struct {
		settlement
		ids []int64
	}
	var updates []update
	for became, ids := range r.settled {
		for some := range slices.Chunk(ids, database.MaxList) {
			updates = append(updates, update{became, some})
		}
	}
	for len(updates) > 0 {
		some := updates[:min(len(updates), rowsPerCommit/database.MaxList)]
		updates = updates[len(some):]
		err := s.db.Write(ctx, func(tx *database.Tx) error {
			if len(updates) == 0 {
				if err := r.to.thisTurn(tx).Updates(r.health(tx.Now)).Error; err != nil {
					return err
				}
			}
			for _, u := range some {
				err := tx.Exec("UPDATE deliveries SET state = ?, problem = ?, attempts = attempts + 1, attempted_at = ? WHERE id IN ? AND state <> ?",
					u.state, u.problem, tx.Now, u.ids, models.DeliveryDone).Error
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// health is the integration's columns after the round.
func (r *round) health(now models.Time) map[string]any {
	to := r.to
	columns := map[string]any{"problem": r.trouble.problem}
	failures, since, wait := to.Failures, to.FailingSince, time.Duration(0)
	if r.delivered > 0 {
		failures, since, columns["last_delivered_at"] = 0, 0, now
		if to.kind.rest != nil {
			wait = to.kind.rest(r.delivered)
		}
	}
	if r.trouble.verdict != 0 {
		failures, since = failures+1, cmp.Or(since, now)
	}
	switch {
	case r.trouble.verdict == halt:
		columns["sender"] = models.SenderHalted
	case r.setbacks > 0:
		wait = max(backoff(failures), r.trouble.retryAfter)
	case r.receipt.verdict != 0:
		columns["ack_id"], columns["ack_deadline"] = r.receipt.ackID, now.Add(splunkAckWait)
	}
	columns["failures"], columns["failing_since"], columns["next_attempt_at"] = failures, since, models.Time(0)
	if wait > 0 {
		columns["next_attempt_at"] = now.Add(wait)
	}
	return columns
}
