// Package index ranks the entries of one fence for a question. It works in memory, does no I/O and
// decides nothing about access: what it finds must still pass the gate.
package index

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// A Document is what the index is told of an entry.
type Document struct {
	ID int64
	// Path groups the turns of a conversation, whose order is that of their ids.
	Path string
	// Text is the entry's prose, and Labels further words that it is found by.
	Text, Labels string
	// Owner is the only agent that may see it, if it is Private.
	Owner   string
	Private bool
	// Source is the same for the records of one text.
	Source uint64
	// Weight scales its score, and Confidence is negative if unknown.
	Weight, Confidence float32
}

// A slot is a document's place in Index.records, and a termID a term's in Index.terms.
type (
	slot   = int32
	termID = int32
)

// none is the term that no word has, and the owner of what is shared.
const none = 0

type record struct {
	id, source int64
	// terms are the text's, in order, then the labels'. A removed record has none.
	terms              []termID
	thread, owner      int32
	speaker            termID
	weight, confidence float32
	traits             traits
}

type term struct {
	stem string
	// postings are the records that hold it, ascending.
	postings []slot
	// shared counts the postings that every agent may see, and turns the shared records it speaks.
	shared, turns int32
}

type thread struct {
	path  string
	slots []slot
}

type ownedTerm struct {
	owner int32
	term  termID
}

// An Index is safe for concurrent use.
type Index struct {
	mu      sync.RWMutex
	records []record
	// byID lists every slot in the order of the documents' ids.
	byID    []slot
	terms   []term
	termIDs map[string]termID
	// spellings leads from a dimension of the terms' letter vectors to the terms that have it.
	spellings map[trigram][]termID
	threads   []thread
	threadIDs map[string]int32
	owners    map[string]int32
	// private counts each owner's postings, so that no agent's scores depend on another's secrets.
	// The term none stands for all records.
	private map[ownedTerm]int32
	removed int
}

// New makes an empty index.
func New() *Index {
	return &Index{
		terms: make([]term, 1), termIDs: map[string]termID{}, spellings: map[trigram][]termID{},
		threadIDs: map[string]int32{}, owners: map[string]int32{}, private: map[ownedTerm]int32{},
	}
}

// Update removes the documents with the given ids, then adds the given documents.
func (x *Index) Update(ids []int64, documents []Document) {
	analysed := make([]analysis, len(documents))
	for i, document := range documents {
		analysed[i] = analyse(document.Text, document.Labels)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, id := range ids {
		if at, ok := x.position(x.byID, id); ok {
			x.remove(x.byID[at])
		}
	}
	for i, document := range documents {
		x.add(document, analysed[i])
	}
}

// Worn reports whether so much was removed that a new index would be far smaller.
func (x *Index) Worn() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.removed > 1000+2*len(x.records)
}

// position finds an id among slots that are in the order of their ids.
func (x *Index) position(slots []slot, id int64) (int, bool) {
	if n := len(slots); n == 0 || x.records[slots[n-1]].id < id {
		return n, false
	}
	return slices.BinarySearchFunc(slots, id, func(s slot, id int64) int { return cmp.Compare(x.records[s].id, id) })
}

func (x *Index) add(document Document, text analysis) {
	at, known := x.position(x.byID, document.ID)
	if !known {
		x.byID, x.records = slices.Insert(x.byID, at, slot(len(x.records))), append(x.records, record{id: document.ID})
	}
	s := x.byID[at]
	x.remove(s)
	r := &x.records[s]
	*r = record{id: document.ID, source: int64(document.Source), weight: document.Weight, confidence: document.Confidence, traits: text.traits}
	r.terms = make([]termID, len(text.stems))
	for i, stem := range text.stems {
		r.terms[i] = x.intern(stem)
	}
	if text.spoken {
		r.speaker = r.terms[0]
	}
	if document.Private {
		if x.owners[document.Owner] == none {
			x.owners[document.Owner] = int32(len(x.owners) + 1)
		}
		r.owner = x.owners[document.Owner]
	}
	if r.thread, known = x.threadIDs[document.Path]; !known {
		r.thread = int32(len(x.threads))
		x.threadIDs[document.Path], x.threads = r.thread, append(x.threads, thread{path: document.Path})
	}
	turns := &x.threads[r.thread].slots
	at, _ = x.position(*turns, r.id)
	*turns = slices.Insert(*turns, at, s)
	for _, id := range r.terms {
		postings := &x.terms[id].postings
		if n := len(*postings); n == 0 || (*postings)[n-1] < s {
			*postings = append(*postings, s)
		} else if at, held := slices.BinarySearch(*postings, s); !held {
			*postings = slices.Insert(*postings, at, s)
		} else {
			continue
		}
		x.count(r, id, 1)
	}
	x.count(r, none, 1)
}

func (x *Index) remove(s slot) {
	r := &x.records[s]
	if r.terms == nil {
		return
	}
	for _, id := range r.terms {
		postings := &x.terms[id].postings
		if at, held := slices.BinarySearch(*postings, s); held {
			*postings = slices.Delete(*postings, at, at+1)
			x.count(r, id, -1)
		}
	}
	x.count(r, none, -1)
	turns := &x.threads[r.thread].slots
	at, _ := x.position(*turns, r.id)
	*turns = slices.Delete(*turns, at, at+1)
	*r = record{id: r.id}
	x.removed++
}

func (x *Index) count(r *record, id termID, change int32) {
	if r.owner != none {
		x.private[ownedTerm{r.owner, id}] += change
		return
	}
	x.terms[id].shared += change
	if id != none && id == r.speaker {
		x.terms[id].turns += change
	}
}

func (x *Index) intern(stem string) termID {
	id, known := x.termIDs[stem]
	if !known {
		// A copy, so that the text that it was cut from is not kept.
		id, stem = termID(len(x.terms)), strings.Clone(stem)
		x.termIDs[stem], x.terms = id, append(x.terms, term{stem: stem})
		for _, gram := range trigrams(stem) {
			x.spellings[gram] = append(x.spellings[gram], id)
		}
	}
	return id
}
