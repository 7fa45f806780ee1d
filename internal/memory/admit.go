package memory

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Caller is a principal acting as an agent.
type Caller struct {
	rbac.Principal
	// AgentID is the agent that the request names. It defaults to the key's agent, or its name.
	AgentID   string
	SessionID string
	Partition string
}

// An Access is one request's admission to memory. Work done under it is refused once the
// namespace has been cleared, or its source purged.
type Access struct {
	Caller
	Fence models.Fence

	s          *Service
	policy     *policy.Policy
	tombstones bool
	admittedAt models.Time
}

// Admit checks that a caller may do something, and fixes where.
func (s *Service) Admit(ctx context.Context, caller Caller, permission rbac.Permission) (*Access, error) {
	access, err := s.authorise(ctx, caller, permission)
	if err != nil {
		return nil, err
	}
	return access, access.refresh(ctx)
}

// authorise is the part of admission that asks nothing of the database.
func (s *Service) authorise(ctx context.Context, caller Caller, permission rbac.Permission) (*Access, error) {
	if err := rbac.Require(ctx, s.db, caller.Principal, permission); err != nil {
		return nil, err
	}
	if caller.Partition != "" {
		if err := rbac.Require(ctx, s.db, caller.Principal, rbac.UsePartitions); err != nil {
			return nil, err
		}
	}
	caller.AgentID = cmp.Or(caller.AgentID, caller.Agent, caller.Name)
	if caller.Agent != "" && caller.AgentID != caller.Agent {
		return nil, rbac.Deny(ctx, s.db, caller.Principal, "another agent's name", fault.Forbidden("This API key can act only as the agent %q.", caller.Agent))
	}
	if isRemediation(caller.AgentID) {
		return nil, rbac.Deny(ctx, s.db, caller.Principal, models.RemediationAgent, fault.Forbidden("The agent name %s is reserved.", models.RemediationAgent))
	}
	if err := s.checkNames(name{"agent_id", caller.AgentID}, name{"session_id", caller.SessionID}, name{"user_partition", caller.Partition}); err != nil {
		return nil, err
	}
	return &Access{Caller: caller, s: s, admittedAt: models.Now(), Fence: models.Fence{
		TenantID: caller.TenantID, NamespaceID: caller.NamespaceID, Generation: caller.Generation, UserPartition: caller.Partition,
	}}, nil
}

func isRemediation(agent string) bool {
	return strings.EqualFold(strings.TrimSpace(agent), models.RemediationAgent)
}

func (a *Access) refresh(ctx context.Context) error {
	state, err := namespaceNow(a.s.db.Reader(ctx), a.Fence)
	if err == nil {
		err = state.admits(a.Fence)
	}
	if err != nil {
		return err
	}
	a.tombstones = state.tombstones
	a.policy, err = a.s.policies.Since(a.s.db.Read(ctx), a.TenantID, state.policyRevision)
	return err
}

// Hold keeps purges waiting until tx ends, and fails if the namespace was cleared or the partition
// erased since admission. Call it before storing anything else that belongs to the request.
func (a *Access) Hold(tx *database.Tx) error {
	if err := tx.Share(models.TenantLock(a.TenantID)); err != nil {
		return err
	}
	state, err := namespaceNow(tx.Reader(), a.Fence)
	if err != nil {
		return err
	}
	if err := state.admits(a.Fence); err != nil || !state.tombstones {
		return err
	}
	purged, err := a.s.purgeTimes(tx.Reader(), a.Fence)
	return cmp.Or(err, a.overtaken(purged))
}

func (a *Access) address(entityPath, key string) models.Address {
	return models.Address{Fence: a.Fence, EntityPath: entityPath, Key: key}
}

type namespaceState struct {
	generation, policyRevision int64
	tombstones                 bool
}

func namespaceNow(db database.Reader, fence models.Fence) (state namespaceState, err error) {
	err = db.Each(`SELECT n.generation, t.policy_revision, EXISTS (SELECT 1 FROM tombstones WHERE namespace_id = n.id AND generation = n.generation)
		FROM namespaces n JOIN tenants t ON t.id = n.tenant_id WHERE n.id = ? AND t.id = ?`, []any{fence.NamespaceID, fence.TenantID},
		func(row *sql.Rows) error {
			return row.Scan(&state.generation, &state.policyRevision, &state.tombstones)
		})
	return state, err
}

func (n namespaceState) admits(fence models.Fence) error {
	switch n.generation {
	case 0:
		return fault.NotFound("namespace")
	case fence.Generation:
		return nil
	}
	return fault.Conflict("The namespace was cleared while this request was under way. Nothing was stored or read.").WithCode("STALE_GENERATION")
}
