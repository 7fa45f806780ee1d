// Package memory holds what agents remember. Every write comes in through commit, which has it
// scanned and sealed first, and every value goes out to an agent through Access.Pass.
package memory

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/words"
)

// A Service is the memory of every tenant.
type Service struct {
	db       *database.DB
	limits   limits.Limits
	policies *policy.Service
	findings *findings.Service
	engine   func() *engine.Engine
	sealer   *seal.Sealer

	digests, fingerprints, signatures *keys.MAC

	writes *database.Group[*draft]
	reads  *database.Group[*reading]
	// harmlessNames saves scanning the same paths and agents' names on every request.
	harmlessNames *lru.Cache[string, struct{}]

	indexers  []Indexer
	remedying []func(*database.Tx, []*Remediation) error
}

// New makes the service.
func New(db *database.DB, ring *keys.Ring, bounds limits.Limits, policies *policy.Service, found *findings.Service) *Service {
	s := &Service{
		db: db, limits: bounds, policies: policies, findings: found,
		engine:  sync.OnceValue(func() *engine.Engine { return engine.New() }),
		sealer:  seal.New(ring),
		digests: ring.MAC("digest"), fingerprints: ring.MAC("fingerprint"), signatures: ring.MAC("signature"),
	}
	s.harmlessNames, _ = lru.New[string, struct{}](4096)
	s.writes = database.NewGroup(db, s.commit)
	s.reads = database.NewGroup(db, s.commitReads)
	s.Index(IndexWords)
	found.Listen(s.followVerdicts)
	return s
}

// Current is an entry and the version that agents now get, which is nil if there is none.
type Current struct {
	Item
	// New says that no indexer has been given the entry before.
	New bool
}

// An Indexer keeps something derived in step with entries, in the transaction that changes them.
// It sees values as stored, with their secrets sealed.
type Indexer func(*database.Tx, []Current) error

// Index adds an indexer. Call it before any write.
func (s *Service) Index(indexer Indexer) { s.indexers = append(s.indexers, indexer) }

// Reindex gives entries to every indexer.
func (s *Service) Reindex(tx *database.Tx, changed []Current) error {
	if len(changed) == 0 {
		return nil
	}
	for _, indexer := range s.indexers {
		if err := indexer(tx, changed); err != nil {
			return err
		}
	}
	return nil
}

// IndexWords is the indexer of full-text search.
func IndexWords(tx *database.Tx, changed []Current) error {
	documents := make([]words.Document, len(changed))
	for i, current := range changed {
		documents[i] = words.Document{EntryID: current.Entry.ID, Name: current.Entry.EntityPath + " " + current.Entry.Key, New: current.New}
		if current.Version != nil {
			documents[i].Value = current.Version.Value
		}
	}
	return words.Update(tx, documents)
}
