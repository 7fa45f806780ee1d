// Package recall answers questions from memory with evidence, or says that it has none. An index
// proposes entries; only those that then pass the gate are given.
package recall

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Service remembers and recalls for every tenant.
type Service struct {
	store       *core.Core
	ids, tokens *keys.MAC
	// meanings is nil without an embeddings endpoint.
	meanings *meanings

	mu      sync.Mutex
	shelves *simplelru.LRU[models.Fence, *shelf]
}

// New makes the service, on a store that Attach was given.
func New(store *core.Core) *Service {
	s := &Service{store: store, ids: store.Keys.MAC("recall ids"), tokens: store.Keys.MAC("read tokens")}
	s.shelves, _ = simplelru.NewLRU[models.Fence, *shelf](mostShelves, nil)
	return s
}
