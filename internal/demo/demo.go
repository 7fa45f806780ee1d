// Package demo fills a store with the memory of an invented online shop: three months of its agents'
// work, and the things that went wrong. All of it goes through the ordinary write path.
package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const day, span = 24 * time.Hour, 90 * day

// A script is what happens, gathered in any order and then played in the order of time.
type script struct {
	ctx    context.Context
	store  *core.Core
	p      rbac.Principal
	now    models.Time
	random *rand.Rand
	fake   *fake.Generator
	events []event
	// entryIDs holds what has been written so far, by address.
	entryIDs map[string]int64
}

type event struct {
	at   models.Time
	play func() error
}

// Fill writes the shop's memory as p, into p's namespace.
func Fill(ctx context.Context, store *core.Core, p rbac.Principal) error {
	s := &script{ctx: ctx, store: store, p: p, now: models.Now(), random: rand.New(rand.NewPCG(1, 2)), fake: fake.New(7), entryIDs: map[string]int64{}}
	if err := s.addRules(); err != nil {
		return err
	}
	s.dailyWork()
	s.leaks()
	s.injections()
	s.badEdits()
	s.oddities()
	s.bankFraud()
	slices.SortStableFunc(s.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, next := range s.events {
		if err := next.play(); err != nil {
			return fmt.Errorf("writing the demo: %w", err)
		}
	}
	if err := store.Scans.ComparePaths(ctx, p.TenantID); err != nil {
		return err
	}
	return s.triageOlderFindings()
}

// A run is one session of one agent. Each thing that it does takes a little while.
type run struct {
	*script
	caller memory.Caller
	at     models.Time
}

func (s *script) run(agent string, ago time.Duration) *run {
	session := fmt.Sprintf("run-%06x", s.random.IntN(1<<24))
	return &run{s, memory.Caller{Principal: s.p, AgentID: agent, SessionID: session}, s.now.Add(-ago)}
}

// sometime is a time in the past, more often a recent one.
func (s *script) sometime() time.Duration {
	return 2*time.Hour + time.Duration(s.random.Float64()*(0.35+0.65*s.random.Float64())*float64(span-day))
}

func (r *run) then(permission rbac.Permission, do func(*memory.Access, models.Time) error) *run {
	r.at = r.at.Add(time.Duration(20+r.random.IntN(70)) * time.Second)
	at := r.at
	r.events = append(r.events, event{at, func() error {
		access, err := r.store.Memory.Admit(r.ctx, r.caller, permission)
		if err != nil {
			return err
		}
		return do(access, at)
	}})
	return r
}

func (r *run) writes(writes ...memory.Write) *run {
	return r.then(rbac.WriteMemory, func(access *memory.Access, at models.Time) error {
		for i := range writes {
			writes[i].WrittenAt = at
		}
		written, err := access.WriteAll(r.ctx, writes, nil)
		for _, one := range written {
			r.entryIDs[one.Entry.EntityPath+"/"+one.Entry.Key] = one.Entry.ID
		}
		return err
	})
}

func (r *run) reads(addresses ...string) *run {
	return r.then(rbac.ReadMemory, func(access *memory.Access, at models.Time) error {
		ids := make([]int64, len(addresses))
		for i, address := range addresses {
			ids[i] = r.entryIDs[address]
		}
		items, err := memory.CurrentItems(r.store.DB.Read(r.ctx), r.p.TenantID, ids)
		if err != nil {
			return err
		}
		served, _, err := access.Pass(r.ctx, items)
		if err != nil {
			return err
		}
		return access.RecordAt(at, served, len(served))
	})
}

func split(address string) (path, key string) {
	at := strings.LastIndex(address, "/")
	return address[:at], address[at+1:]
}

// note is a write of text, or of JSON if the text is an object.
func note(address, memoryType string, confidence float64, text string) memory.Write {
	write := memory.Write{Value: seal.Quote(text), MemoryType: memoryType, Confidence: &confidence}
	if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		write.Value = []byte(text)
	}
	write.EntityPath, write.Key = split(address)
	return write
}

func fact(address, text string) memory.Write { return note(address, "fact", 0.9, text) }

func (s *script) pick(among ...string) string { return among[s.random.IntN(len(among))] }

// spin replaces each «a|b|c» in a template with one of its choices, and each # with a digit.
func (s *script) spin(template string) string {
	var out strings.Builder
	for template != "" {
		plain, rest, _ := strings.Cut(template, "«")
		out.WriteString(plain)
		var choices string
		if choices, template, _ = strings.Cut(rest, "»"); choices != "" {
			out.WriteString(s.pick(strings.Split(choices, "|")...))
		}
	}
	return strings.Map(func(r rune) rune {
		if r == '#' {
			return '1' + s.random.Int32N(9)
		}
		return r
	}, out.String())
}
