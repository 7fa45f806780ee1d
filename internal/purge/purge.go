// Package purge deletes memory for good, and proves it with a signed receipt.
//
// One transaction sets a fence, from which on agents no longer get the target and work under way
// cannot store it. Short steps then remove it, each saving its place, so any process can go on.
package purge

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/signed"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service deletes memory.
type Service struct {
	// Patience is how long a request works on its deletion before it leaves the rest to a job.
	Patience time.Duration

	store    *core.Core
	key      ed25519.PrivateKey
	hashes   *keys.MAC
	box      *keys.Box
	stepping singleflight.Group
}

// New makes the service.
func New(store *core.Core) *Service {
	return &Service{Patience: 25 * time.Second, store: store, key: store.Keys.SigningKey(), hashes: store.Keys.MAC("purge"), box: store.Keys.Box("purge")}
}

// A DeleteRequest names a source, or else an entry.
type DeleteRequest struct {
	SourceID       string `json:"source_id,omitempty" jsonschema:"The source to delete, as remember returned it."`
	EntityPath     string `json:"entity_path,omitempty" jsonschema:"With key, the entry to delete in place of a source."`
	Key            string `json:"key,omitempty"`
	IdempotencyKey string `json:"idempotency_key,omitempty" jsonschema:"Sending the same key again returns the same receipt."`
	UserPartition  string `json:"user_partition,omitempty"`
	AgentID        string `json:"agent_id,omitempty"`
}

// A ClearRequest clears the caller's namespace, or if it names a user partition only that.
type ClearRequest struct {
	IdempotencyKey string `json:"idempotency_key"`
	UserPartition  string `json:"user_partition,omitempty"`
}

// The statuses of a Result.
const (
	Deleted = "deleted"
	Pending = "pending"
)

// A Result says how a deletion stands.
type Result struct {
	// Status is Pending while the target is out of agents' reach but not yet all removed.
	Status    string          `json:"status"`
	SourceID  string          `json:"source_id,omitempty"`
	ReceiptID string          `json:"receipt_id"`
	Receipt   signed.Document `json:"receipt,omitempty"`
}

// ResultOf describes a purge for the API.
func ResultOf(purge *models.Purge) *Result {
	result := &Result{Status: Pending, SourceID: purge.Report.V.Target.SourceID, ReceiptID: purge.ReceiptID}
	if purge.Stage == models.Purged {
		result.Status, result.Receipt = Deleted, signed.Document(purge.Receipt)
	}
	return result
}

// Delete removes a source or an entry of the caller's fence.
func (s *Service) Delete(ctx context.Context, caller memory.Caller, request DeleteRequest) (*Result, error) {
	caller.AgentID, caller.Partition = cmp.Or(request.AgentID, caller.AgentID), cmp.Or(request.UserPartition, caller.Partition)
	access, err := s.store.Memory.Admit(ctx, caller, rbac.DeleteMemory)
	if err != nil {
		return nil, err
	}
	what := subject{Kind: models.PurgeSource, Address: models.Address{Fence: access.Fence, EntityPath: request.EntityPath, Key: request.Key}, SourceID: request.SourceID}
	if request.SourceID == "" {
		what.Kind = models.PurgeEntry
	}
	if named := request.EntityPath != "" || request.Key != ""; named == (request.SourceID != "") {
		return nil, fault.Invalid("source_id", "Name either a source_id, or an entity_path and a key.")
	}
	return s.carryOut(ctx, order{by: caller.Principal, agent: access.AgentID, subject: what, idempotencyKey: request.IdempotencyKey})
}

// Clear removes everything in the caller's namespace and advances its generation, or erases one
// user partition.
func (s *Service) Clear(ctx context.Context, caller memory.Caller, request ClearRequest) (*Result, error) {
	p, partition := caller.Principal, cmp.Or(request.UserPartition, caller.Partition)
	// It is not admitted to a generation, as its own first attempt may have advanced that.
	if err := rbac.Require(ctx, s.store.DB, p, rbac.DeleteMemory); err != nil {
		return nil, err
	}
	if strings.TrimSpace(request.IdempotencyKey) == "" {
		return nil, fault.Invalid("idempotency_key", "idempotency_key is required, so that a retry does not clear what was written since.")
	}
	fence := models.Fence{TenantID: p.TenantID, NamespaceID: p.NamespaceID, Generation: p.Generation, UserPartition: partition}
	what := subject{Kind: models.PurgeNamespace, Address: models.Address{Fence: fence}}
	if partition != "" {
		if err := rbac.Require(ctx, s.store.DB, p, rbac.UsePartitions); err != nil {
			return nil, err
		}
		what.Kind = models.PurgePartition
	}
	// A key that is bound to no agent can act as each of them.
	return s.carryOut(ctx, order{by: p, agent: p.Agent, subject: what, idempotencyKey: request.IdempotencyKey})
}

// Purge removes any target of the principal's tenant.
func (s *Service) Purge(ctx context.Context, p rbac.Principal, target Target, idempotencyKey string) (*Result, error) {
	what, err := s.resolve(ctx, p, target)
	if err != nil {
		return nil, err
	}
	return s.carryOut(ctx, order{by: p, subject: what, idempotencyKey: idempotencyKey})
}

func (s *Service) carryOut(ctx context.Context, o order) (*Result, error) {
	purge, err := s.begin(ctx, o)
	if err == nil {
		purge, err = s.advance(ctx, purge, time.Now().Add(s.Patience))
	}
	if err != nil {
		return nil, err
	}
	return ResultOf(purge), nil
}
