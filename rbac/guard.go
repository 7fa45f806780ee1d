package rbac

import (
	"context"
	"errors"
	"sync"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
	stringadapter "github.com/casbin/casbin/v2/persist/string-adapter"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
)

const casbinModel = `
[request_definition]
r = sub, act
[policy_definition]
p = sub, act
[role_definition]
g = _, _
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = g(r.sub, p.sub) && r.act == p.act
`

// The policy is fixed. Who holds which role or scope is read on each request, so that no node
// can miss a revocation.
const casbinPolicy = `
p, scope:memory:read, memory:read
p, scope:memory:write, memory:write
p, scope:memory:delete, memory:delete
p, scope:memory:partition, memory:partition
p, scope:receipt:read, receipt:read
p, scope:proxy, proxy
p, scope:security, security
p, role:security, memory:read
p, role:security, memory:write
p, role:security, memory:delete
p, role:security, memory:partition
p, role:security, receipt:read
p, role:security, security
p, role:admin, proxy
p, role:admin, admin
g, role:admin, role:security
`

var enforcer = sync.OnceValue(func() *casbin.SyncedCachedEnforcer {
	definition, err := model.NewModelFromString(casbinModel)
	if err != nil {
		panic(err)
	}
	made, err := casbin.NewSyncedCachedEnforcer(definition, stringadapter.NewAdapter(casbinPolicy))
	if err != nil {
		panic(err)
	}
	return made
})

func allows(subject string, permission Permission) bool {
	allowed, err := enforcer().Enforce(subject, string(permission))
	return allowed && err == nil
}

// Require returns nil if p has the permission. Otherwise it records the denial and returns the
// error to show. Call it before any transaction starts.
func Require(ctx context.Context, db *database.DB, p Principal, permission Permission) error {
	if p.Can(permission) {
		return nil
	}
	return Deny(ctx, db, p, string(permission), Refusal(p, permission))
}

// Refusal tells p that they lack a permission.
func Refusal(p Principal, permission Permission) *fault.Error {
	switch {
	case permission == Administer:
		return fault.Forbidden("Only an admin can do this.")
	case p.KeyID != 0:
		return fault.Forbidden("This API key lacks the %s scope.", permission)
	}
	return fault.Forbidden("This needs the security role. Ask an admin to grant it.")
}

// Deny records that p was refused something, and returns the refusal.
func Deny(ctx context.Context, db *database.DB, p Principal, target string, refusal *fault.Error) error {
	denial := p.Did("access.denied", target, "")
	denial.Denied = true
	if err := db.Write(ctx, func(tx *database.Tx) error { return audit.Record(tx, denial) }); err != nil {
		return errors.Join(refusal, err)
	}
	return refusal
}
