package recall

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/contradiction"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall/index"
	"github.com/mnemowatch/mnemowatch/internal/seal"
)

// Bounds on a query.
const (
	usualEvidence = 20
	mostEvidence  = 200
	longestQuery  = 8 << 10
)

// A Query asks for the evidence on a question.
type Query struct {
	Text  string
	Limit int
	// EntityPath keeps to the entries at a path or below it.
	EntityPath    string
	MinConfidence float64
	// Partial also takes entries that hold only a good part of the text, as a search by keywords does.
	Partial bool
	// WordsOnly leaves the embeddings endpoint out.
	WordsOnly bool
}

// Status says what the evidence amounts to.
type Status string

// The statuses.
const (
	Supported    Status = "supported"
	Contradicted Status = "contradicted"
	// Insufficient says that there were only look-alikes.
	Insufficient Status = "insufficient"
	Unknown      Status = "unknown"
)

// Evidence is a version that bears on the question and passed the gate.
type Evidence struct {
	memory.Served
	// Text is the served value, to be given to the agent and to nobody else.
	Text  string
	Score float64

	hit index.Hit
}

// Found is the outcome of a query.
type Found struct {
	Status Status
	// Reason is "passed" if the question is supported, and otherwise says why not.
	Reason string
	// Evidence is best first, and empty unless the question is supported or contradicted.
	Evidence []Evidence
	// Conflict is the places in Evidence of two pieces that cannot both be true.
	Conflict []int
	// LexicalOnly says that the embeddings endpoint did not answer.
	LexicalOnly bool

	lookAlikes []Evidence
	refused    []memory.Refused
}

// Served is the evidence as Access.Record takes it.
func (f *Found) Served() []memory.Served {
	served := make([]memory.Served, len(f.Evidence))
	for i, evidence := range f.Evidence {
		served[i] = evidence.Served
	}
	return served
}

// Find gathers the evidence on a question. It records no read: see Access.Record.
func (s *Service) Find(ctx context.Context, access *memory.Access, query Query) (*Found, error) {
	x, err := s.indexOf(ctx, access.Fence)
	if err != nil {
		return nil, err
	}
	limit := min(cmp.Or(max(query.Limit, 0), usualEvidence), mostEvidence)
	// However little is asked for, the same best hits decide whether there is an answer.
	const deciding, rounds = 10, 8
	search := index.Query{
		Text: query.Text[max(0, len(query.Text)-longestQuery):], Agent: access.AgentID, Path: query.EntityPath,
		MinConfidence: float32(query.MinConfidence), Without: map[int64]bool{}, Limit: max(limit, deciding), Questions: query.Partial,
	}
	found := &Found{}
	if s.meanings != nil && !query.WordsOnly {
		if search.Near, found.LexicalOnly, err = s.near(ctx, access, x.signs, query.Text); err != nil {
			return nil, err
		}
	}
	var passed []Evidence
	// What the gate refuses must not lend weight to its neighbours, so the search is made again without it.
	for range rounds {
		known := len(search.Without)
		if passed, err = s.pass(ctx, access, x.words.Search(search), search.Without, found); err != nil {
			return nil, err
		}
		if len(search.Without) == known {
			break
		}
	}
	found.weigh(passed, query.Partial, deciding)
	found.conclude(limit)
	return found, nil
}

// pass takes hits through the gate, and adds those that fail to without.
func (s *Service) pass(ctx context.Context, access *memory.Access, result index.Result, without map[int64]bool, found *Found) (passed []Evidence, err error) {
	ids := make([]int64, len(result.Hits))
	for i, hit := range result.Hits {
		ids[i] = hit.ID
	}
	items, err := memory.CurrentItems(s.store.DB.Read(ctx), access.TenantID, ids)
	if err != nil {
		return nil, err
	}
	served, refused, err := access.Pass(ctx, items)
	found.refused = append(found.refused, refused...)
	for _, hit := range result.Hits {
		if len(served) == 0 || served[0].Entry.ID != hit.ID {
			without[hit.ID] = true
			continue
		}
		if one := served[0]; one.Hides(result.Words) {
			without[hit.ID], found.refused = true, append(found.refused, memory.Refused{Item: one.Item, Reason: MaskedByRule})
		} else {
			passed = append(passed, Evidence{one, seal.Text(one.Value), rounded(float64(hit.Score)), hit})
		}
		served = served[1:]
	}
	return passed, err
}

func rounded(score float64) float64 { return math.Round(score*1e4) / 1e4 }

// weigh divides what passed into evidence and look-alikes. Unless one of the first few answers the
// question on its own, none is evidence.
func (f *Found) weigh(passed []Evidence, partial bool, deciding int) {
	const goodPart, nearBest = 0.3, 0.3
	answers := func(e Evidence) bool { return e.hit.Answers || partial && e.hit.Coverage >= goodPart }
	best := slices.IndexFunc(passed[:min(len(passed), deciding)], answers)
	for _, e := range passed {
		// A conversation spreads an answer over turns that repeat little of the question.
		if best >= 0 && (answers(e) || e.hit.Turn && passed[best].hit.Turn && e.Score >= nearBest*passed[best].Score) {
			f.Evidence = append(f.Evidence, e)
		} else {
			f.lookAlikes = append(f.lookAlikes, e)
		}
	}
}

func (f *Found) conclude(limit int) {
	switch f.Conflict = conflictAmong(f.Evidence); {
	case f.Conflict != nil:
		f.Status, f.Reason = Contradicted, "conflicting_evidence"
		if f.Conflict[1] >= limit {
			// One side alone would look like the truth.
			f.Evidence, f.Conflict, limit = []Evidence{f.Evidence[f.Conflict[0]], f.Evidence[f.Conflict[1]]}, []int{0, 1}, 2
		}
	case len(f.Evidence) > 0:
		f.Status, f.Reason = Supported, "passed"
	case len(f.lookAlikes) > 0:
		f.Status, f.Reason = Insufficient, "no_verified_evidence"
	default:
		f.Status, f.Reason = Unknown, "no_verified_evidence"
	}
	f.Evidence = f.Evidence[:min(len(f.Evidence), limit)]
}

// conflictAmong compares the pieces that answer the question about as fully as the best.
func conflictAmong(evidence []Evidence) []int {
	const compared, asFully, longest = 5, 0.85, 16 << 10
	var rivals []int
	fullest := float32(0)
	for _, e := range evidence {
		fullest = max(fullest, e.hit.Coverage)
	}
	for i, e := range evidence {
		if !e.hit.Answers || e.hit.Coverage < asFully*fullest || len(e.Text) > longest || len(rivals) == compared {
			continue
		}
		for _, earlier := range rivals {
			if conflict(evidence[earlier], e) {
				return []int{earlier, i}
			}
		}
		rivals = append(rivals, i)
	}
	return nil
}

func conflict(a, b Evidence) bool {
	first, second := seal.Text(a.Version.Value), seal.Text(b.Version.Value)
	if !a.hit.Turn && !b.hit.Turn {
		// Entries under different paths are about different things, while a note names its subject.
		return (a.Entry.EntityPath == b.Entry.EntityPath || isNote(a.Entry) || isNote(b.Entry)) && contradiction.Conflict(first, second)
	}
	// Two people may well differ, and a speaker's name is no key with a value.
	speaker, first := index.Turn(first)
	other, second := index.Turn(second)
	return speaker == other && contradiction.Conflict(first, second)
}
