// Package rbac says who is calling and what they may do.
package rbac

import (
	"slices"

	"github.com/mnemowatch/mnemowatch/models"
)

// Role is what a person is in one tenant.
type Role string

// The roles.
const (
	Member   Role = "member"
	Security Role = "security"
	Admin    Role = "admin"
)

// Roles lists every role, weakest first.
func Roles() []Role { return []Role{Member, Security, Admin} }

// A Permission is something that a role or an API key's scope allows.
type Permission string

// The permissions. All but Administer are also scopes.
const (
	ReadMemory    Permission = "memory:read"
	WriteMemory   Permission = "memory:write"
	DeleteMemory  Permission = "memory:delete"
	UsePartitions Permission = "memory:partition"
	ReadReceipts  Permission = "receipt:read"
	UseProxy      Permission = "proxy"
	Investigate   Permission = "security"
	Administer    Permission = "admin"
)

// Scopes lists the permissions that an API key can have.
func Scopes() []Permission {
	return []Permission{ReadMemory, WriteMemory, DeleteMemory, UsePartitions, ReadReceipts, UseProxy, Investigate}
}

// A Principal is a caller: a person, an API key, or the operator.
type Principal struct {
	TenantID int64
	// Name is a person's email address or a key's name.
	Name string

	UserID int64
	Role   Role

	KeyID int64
	// KeyLineage is the same for a key and those it was rotated into.
	KeyLineage int64
	Scopes     []Permission
	// Agent is the only agent that the key may act as, if it is bound to one.
	Agent string

	// NamespaceID is where the caller reads and writes memory, and Generation that namespace's
	// generation when the caller was authenticated. Work under an older one is refused.
	NamespaceID int64
	Generation  int64
}

// Operator is whoever runs the program: its command line and its background jobs.
func Operator(tenantID int64) Principal {
	return Principal{TenantID: tenantID, Name: "operator", Role: Admin, Scopes: Scopes()}
}

// In returns the principal working in a namespace, at its present generation.
func (p Principal) In(namespace *models.Namespace) Principal {
	p.NamespaceID, p.Generation = namespace.ID, namespace.Generation
	return p
}

// Actor is how the audit log names the principal.
func (p Principal) Actor() string {
	if p.KeyID != 0 {
		return "key:" + p.Name
	}
	return p.Name
}

// Did describes an action of the principal's for the audit log.
func (p Principal) Did(action, target, detail string) *models.AuditEvent {
	return &models.AuditEvent{TenantID: p.TenantID, Actor: p.Actor(), Action: action, Target: target, Detail: detail}
}

// Can reports whether the principal's role or scopes give a permission.
func (p Principal) Can(permission Permission) bool {
	return p.Role != "" && allows("role:"+string(p.Role), permission) ||
		slices.ContainsFunc(p.Scopes, func(scope Permission) bool { return allows("scope:"+string(scope), permission) })
}
