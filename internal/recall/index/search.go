package index

import (
	"cmp"
	"slices"
	"strings"
)

// A Query asks for the documents that bear on a question.
type Query struct {
	Text string
	// Agent's private documents are searched with the shared ones. With Everyone, all are.
	Agent    string
	Everyone bool
	// Path keeps to the documents at a path or below it.
	Path          string
	MinConfidence float32
	// Questions also takes notes that only ask, which answer nothing.
	Questions bool
	// Without are documents to treat as absent.
	Without map[int64]bool
	// Near gives documents' likeness to the question in meaning, from 0 to 1, by some other measure.
	Near  map[int64]float32
	Limit int
}

// A Hit is a document that bears on the question.
type Hit struct {
	ID int64
	// Score is from 0 to 1, and Coverage the share of the question's subject that was found.
	Score, Coverage float32
	// Answers says that it is evidence on its own, and not a look-alike.
	Answers bool
	// Turn says that it is part of a conversation, and was read with the turns around it.
	Turn bool
}

// A Result is the hits, best first.
type Result struct {
	Hits []Hit
	// Words are the question's, and the stored ones that were taken for them.
	Words []string
}

type search struct {
	view
	question
	Query
	// meanings leads from a stored term to the concepts that it stands for.
	meanings map[termID][]meaning
	matches  map[slot]*match
}

type meaning struct {
	concept  int
	strength float32
}

// Search ranks the documents. Equal indexes give equal results, in whatever order they were filled.
func (x *Index) Search(query Query) (result Result) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s := &search{view: view{x, x.owners[query.Agent]}, Query: query, meanings: map[termID][]meaning{}, matches: map[slot]*match{}}
	s.question = s.parse(query.Text)
	for i, c := range s.concepts {
		result.Words = append(result.Words, c.word)
		for _, v := range c.variants {
			s.meanings[v.term] = append(s.meanings[v.term], meaning{i, v.strength})
			result.Words = append(result.Words, s.terms[v.term].stem)
		}
	}
	var ranked []scored
	for _, at := range s.pool() {
		if hit := s.score(at); hit.Score > 0 {
			ranked = append(ranked, hit)
		}
	}
	for _, hit := range spread(ranked, query.Limit) {
		result.Hits = append(result.Hits, hit.Hit)
	}
	return result
}

// pool is the candidates, those near in meaning, and the turns beside the best of them.
func (s *search) pool() []slot {
	const least, withNeighbours = 150, 40
	pool := s.candidates(max(least, 2*s.Limit))
	for _, at := range pool[:min(len(pool), withNeighbours)] {
		for _, turn := range s.around(at, 2) {
			if s.eligible(turn.slot) {
				pool = append(pool, turn.slot)
			}
		}
	}
	for id := range s.Near {
		if at, known := s.position(s.byID, id); known && s.eligible(s.byID[at]) {
			pool = append(pool, s.byID[at])
		}
	}
	slices.Sort(pool)
	return slices.Compact(pool)
}

func (s *search) visible(at slot) bool {
	r := &s.records[at]
	return r.terms != nil && (r.owner == none || r.owner == s.owner || s.Everyone) && !s.Without[r.id]
}

func (s *search) eligible(at slot) bool {
	r := &s.records[at]
	if !s.visible(at) || s.MinConfidence > 0 && r.confidence < s.MinConfidence {
		return false
	}
	if r.traits&(asks|states) == asks && r.speaker == none && !s.Questions {
		return false
	}
	rest, under := strings.CutPrefix(s.threads[r.thread].path, strings.TrimSuffix(s.Path, "/"))
	return s.Path == "" || under && (rest == "" || rest[0] == '/')
}

type neighbour struct {
	slot slot
	// offset is negative for an earlier turn.
	offset int
}

// around returns the turns within reach of one. A record has none unless two people take turns there:
// notes that merely follow each other say nothing of each other.
func (s *search) around(at slot, reach int) (turns []neighbour) {
	r := &s.records[at]
	if !s.speaks(r.speaker) {
		return nil
	}
	slots, dialogue := s.threads[r.thread].slots, false
	middle, _ := s.position(slots, r.id)
	for i := max(0, middle-reach); i < min(len(slots), middle+reach+1); i++ {
		if speaker := s.records[slots[i]].speaker; i != middle && s.speaks(speaker) && s.visible(slots[i]) {
			turns, dialogue = append(turns, neighbour{slots[i], i - middle}), dialogue || speaker != r.speaker
		}
	}
	if !dialogue {
		return nil
	}
	return turns
}

// spread keeps the best hits, each further record of a source counting for less than the last.
func spread(hits []scored, limit int) []scored {
	const repeat = 0.8
	order := func(a, b scored) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID)) }
	slices.SortFunc(hits, order)
	discounts := make(map[int64]float32, len(hits))
	for i, hit := range hits {
		discount := cmp.Or(discounts[hit.source], 1)
		hits[i].Score, discounts[hit.source] = hit.Score*discount, max(discount*repeat, 0.4)
	}
	slices.SortFunc(hits, order)
	return hits[:min(len(hits), limit)]
}
