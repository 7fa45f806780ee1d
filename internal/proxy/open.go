package proxy

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/proxy/wire"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// The most that one turn adds.
const (
	maxQuotes     = 6
	maxQuoteBytes = 2 << 10
	maxTurnBytes  = 6 << 10
)

// A planner works out one call's changes, a turn at a time.
type planner struct {
	hosted
	ticket
	access  *memory.Access
	changes []wire.Change
	// given is in the order of the turns.
	given []memory.Served
}

func (h hosted) Open(ctx context.Context, opening CallOpening) (*CallPlan, error) {
	caller := memory.Caller{Principal: h.p, AgentID: opening.AgentID, SessionID: opening.SessionID, Partition: opening.Partition}
	access, err := h.memory.Admit(ctx, caller, rbac.UseProxy)
	if err != nil {
		return nil, err
	}
	mode := opening.Mode.within(h.p.Can(rbac.ReadMemory), h.p.Can(rbac.WriteMemory))
	p := &planner{hosted: h, access: access, ticket: ticket{
		Admission: access.Admission(), SessionID: access.SessionID, Partition: access.Partition,
		Receipt: models.ProxyReceipt{
			ReceiptID: "req_" + strings.ToLower(rand.Text()), TenantID: access.TenantID, NamespaceID: access.NamespaceID, AgentID: access.AgentID,
			Protocol: string(opening.Protocol), Model: opening.Model[:min(len(opening.Model), maxModelBytes+1)],
			MemoryMode: string(mode), MemoryState: StateNotRead, StartedAt: models.Now(),
		},
	}}
	if err := p.replay(ctx, opening.Past, mode.reads()); err != nil {
		return nil, err
	}
	if mode.reads() {
		if err := p.recallFor(ctx, opening); err != nil {
			return nil, err
		}
	}
	// Only what is new in this turn counts as recalled, so it goes first.
	slices.Reverse(p.given)
	if err := access.Record(p.given, len(p.Quotes)); err != nil {
		return nil, err
	}
	issued, err := h.issue(&p.ticket)
	return &CallPlan{ReceiptID: p.Receipt.ReceiptID, Mode: mode, State: p.Receipt.MemoryState, Changes: p.changes, Ticket: issued}, err
}

// recallFor adds the evidence for the question, less what the conversation already holds.
func (p *planner) recallFor(ctx context.Context, opening CallOpening) error {
	var evidence []wire.Evidence
	if opening.Question != "" {
		found, err := p.recall.Find(ctx, p.access, recall.Query{Text: opening.Question, Limit: 2 * maxQuotes})
		if err != nil {
			return err
		}
		room := maxTurnBytes
		for _, one := range found.Evidence {
			if len(evidence) == maxQuotes || slices.Contains(p.Given, one.Version.ID) || wasSaid(one.Text, opening.Said) {
				continue
			}
			quote := quoteOf(one, opening.Question)
			if quote.End-quote.Start > room {
				continue
			}
			evidence, room = append(evidence, p.give(one.Served, quote)), room-(quote.End-quote.Start)
			p.Quotes = append(p.Quotes, quote)
			p.Receipt.Recalled.V = append(p.Receipt.Recalled.V, models.RecalledVersion{EntryID: one.Entry.ID, Version: one.Version.Number})
		}
	}
	p.addTurn(evidence)
	if p.Receipt.MemoryState = StateNoEvidence; len(p.given) > 0 {
		p.Receipt.MemoryState = StateRecalled
	}
	return nil
}

func wasSaid(text string, said []uint64) bool {
	return !slices.ContainsFunc(wire.Fingerprints(text), func(line uint64) bool { return !slices.Contains(said, line) })
}

// quoteOf takes a short text whole, and of a long one the stretch with most of the question's words.
func quoteOf(found recall.Evidence, question string) models.Quote {
	text := found.Text
	quote := models.Quote{VersionID: found.Version.ID, End: len(text)}
	if len(text) <= maxQuoteBytes {
		return quote
	}
	asked, best := map[string]bool{}, -1
	for _, word := range words.Split(question) {
		asked[word] = true
	}
	for start, end := 0, 0; end < len(text); start = wordEnd(text, start+maxQuoteBytes/2) {
		end = wordEnd(text, start+maxQuoteBytes)
		score := 0
		// Longer words tell more.
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words.Split(text[start:end])))) {
			if asked[word] {
				score += len(word)
			}
		}
		if score > best {
			best, quote.Start, quote.End = score, start, end
		}
	}
	return quote
}

// wordEnd moves a position back to white space, if there is any near.
func wordEnd(text string, at int) int {
	const near = 128
	if at >= len(text) {
		return len(text)
	}
	if gap := strings.LastIndexFunc(text[at-near:at], unicode.IsSpace); gap >= 0 {
		return at - near + gap
	}
	return at
}

// give makes evidence of a quote. It depends on nothing but what the gate served, so it comes out
// the same on every later turn for as long as the gate's answer does.
func (p *planner) give(served memory.Served, quote models.Quote) wire.Evidence {
	p.given, p.Given = append(p.given, served), append(p.Given, quote.VersionID)
	p.Private = p.Private || !served.Version.Shared
	text, version := seal.Text(served.Value), served.Version
	evidence := wire.Evidence{From: "observed", Text: strings.ToValidUTF8(text[min(quote.Start, len(text)):min(quote.End, len(text))], "")}
	if quote.Start > 0 {
		evidence.Text = "…" + evidence.Text
	}
	if quote.End < len(text) {
		evidence.Text += "…"
	}
	if version.Trust >= models.TrustUser {
		evidence.From = "user"
	} else if version.Trust <= models.TrustAssistant {
		evidence.From = "assistant"
	}
	if version.WrittenAt != 0 {
		evidence.Date = version.WrittenAt.Time().Format(time.DateOnly)
	}
	if !strings.HasPrefix(served.Entry.EntityPath, "memory/") {
		evidence.Entry = served.Entry.EntityPath + "/" + served.Entry.Key
	}
	return evidence
}

func (p *planner) addTurn(evidence []wire.Evidence) {
	if block := wire.Block(evidence); block != "" {
		p.Shown = p.marks.ID("shown", p.Shown, block)
		p.Receipt.RecalledTokens += estimateTokens(len(block))
	}
	p.changes = append(p.changes, wire.Change{Evidence: evidence})
}
