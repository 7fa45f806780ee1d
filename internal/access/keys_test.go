package access

import (
	"net/http"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func (f fixture) key(maker rbac.Principal, request KeyRequest) NewKey {
	f.t.Helper()
	request.Scopes = append(request.Scopes, rbac.ReadMemory)
	key, err := f.CreateKey(f.t.Context(), maker, request)
	f.ok(err)
	return key
}

func (f fixture) caller(key NewKey) rbac.Principal {
	f.t.Helper()
	p, err := f.Authenticate(f.t.Context(), key.Token)
	f.ok(err)
	return p
}

func (f fixture) refuses(key NewKey) {
	f.t.Helper()
	f.want(http.StatusUnauthorized, failure(f.Authenticate(f.t.Context(), key.Token)))
}

func TestAKeyCarriesItsFenceAsItIsNow(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		key, home := f.key(f.Admin, KeyRequest{Name: "bot", Namespace: "support", Agent: "helpdesk"}), f.In("default", "support")
		f.exec("UPDATE namespaces SET generation = 7")
		if p := f.caller(key); p.NamespaceID != home.NamespaceID || p.Generation != 7 || p.Agent != "helpdesk" || !p.Can(rbac.ReadMemory) || p.Can(rbac.WriteMemory) {
			t.Errorf("got %+v", p)
		}
		f.want(http.StatusForbidden, failure(f.CreateKey(t.Context(), f.caller(key), KeyRequest{Name: "child", Scopes: rbac.Scopes()})))
	})
}

func TestRotationKeepsTheLineage(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, first := t.Context(), f.key(f.Admin, KeyRequest{Name: "bot", Agent: "a", ExpiresAt: time.Now().Add(48 * time.Hour)})
		second, err := f.RotateKey(ctx, f.Admin, first.ID, time.Hour)
		f.ok(err)
		if before, after := f.caller(first), f.caller(second); before.KeyLineage != after.KeyLineage || before.KeyID == after.KeyID || after.Agent != "a" || second.ExpiresAt < first.ExpiresAt {
			t.Errorf("%+v became %+v", before, after)
		}
		f.want(http.StatusConflict, failure(f.RotateKey(ctx, f.Admin, first.ID, 0)))
		f.exec("UPDATE api_keys SET expires_at = expires_at - ?", time.Hour.Microseconds())
		f.refuses(first)
		third, err := f.RotateKey(ctx, f.Admin, second.ID, 0)
		f.ok(err)
		f.refuses(second)
		if f.caller(third).KeyLineage != first.ID {
			t.Error("the lineage was lost")
		}
	})
}

func TestAKeyLosesSecurityWithItsMaker(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.person("stays@example.com", rbac.Admin)
		maker := f.person("maker@example.com", rbac.Admin)
		key := f.key(maker.Principal, KeyRequest{Name: "soar", Scopes: []rbac.Permission{rbac.Investigate}})
		for _, role := range []rbac.Role{rbac.Member, rbac.Security} {
			f.ok(f.SetRole(t.Context(), f.Admin, maker.UserID, role))
			if p := f.caller(key); p.Can(rbac.Investigate) != (role == rbac.Security) || !p.Can(rbac.ReadMemory) {
				t.Errorf("a %s's key has %v", role, p.Scopes)
			}
		}
		f.ok(f.RemovePerson(t.Context(), f.Admin, maker.UserID))
		if f.caller(key).Can(rbac.Investigate) {
			t.Error("the key outranks a maker who has left")
		}
	})
}

func TestRevokingAnAgentsKeysSparesOthers(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		bound, named := f.key(f.Admin, KeyRequest{Name: "one", Agent: "rogue"}), f.key(f.Admin, KeyRequest{Name: "rogue"})
		anothers := f.key(f.Admin, KeyRequest{Name: "rogue", Agent: "innocent"})
		f.ok(failure(f.RevokeAgentKeys(t.Context(), f.person("a@example.com", rbac.Security).Principal, "rogue")))
		f.refuses(bound)
		f.refuses(named)
		f.caller(anothers)
	})
}

func TestBadKeyRequestsAreRefused(t *testing.T) {
	read := []rbac.Permission{rbac.ReadMemory}
	password, _ := rbac.NewToken("")
	for _, request := range []KeyRequest{
		{Name: " ", Scopes: read}, {Name: "a"}, {Name: "a", Scopes: []rbac.Permission{rbac.Administer}}, {Name: "a\x1b[2J", Scopes: read},
		{Name: "Security-Remediation", Scopes: read}, {Name: "a", Agent: "security-remediation ", Scopes: read},
		{Name: "a", Scopes: read, ExpiresAt: time.Now()}, {Name: "postgres://app:" + password + "@db.internal/app", Scopes: read},
	} {
		if statusOf(request.Check()) != http.StatusUnprocessableEntity {
			t.Errorf("accepted %+v", request)
		}
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	f := fixtureOn(b, coretest.Open(b, dbtest.SQLite(b)))
	f.keyRate = 1 << 30
	key := f.key(f.Admin, KeyRequest{Name: "bot"})
	b.ReportAllocs()
	for b.Loop() {
		if p, err := f.Authenticate(b.Context(), key.Token); err != nil || !p.Can(rbac.ReadMemory) {
			b.Fatal(err)
		}
	}
}
