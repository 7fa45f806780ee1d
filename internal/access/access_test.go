package access

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const password, address = "long enough", "192.0.2.1"

type fixture struct {
	*Service
	*coretest.Store
	t testing.TB
}

func fixtureOn(t testing.TB, store *coretest.Store) fixture {
	return fixture{New(store.Core), store, t}
}

func each(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Parallel()
	coretest.Each(t, func(t *testing.T, store *coretest.Store) { test(t, fixtureOn(t, store)) })
}

func statusOf(err error) int {
	if shown := fault.From(err); shown != nil {
		return shown.Status
	} else if err != nil {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

func (f fixture) want(status int, err error) {
	f.t.Helper()
	if statusOf(err) != status {
		f.t.Fatalf("got %v, want status %d", err, status)
	}
}

func (f fixture) ok(err error) {
	f.t.Helper()
	f.want(http.StatusOK, err)
}

func failure[T any](_ T, err error) error { return err }

func (f fixture) exec(statement string, args ...any) {
	f.t.Helper()
	f.ok(f.DB.Write(f.t.Context(), func(tx *database.Tx) error { return tx.Exec(statement, args...).Error }))
}

func (f fixture) visit(token string, err error) *Visitor {
	f.t.Helper()
	f.ok(err)
	visitor, err := f.Visit(f.t.Context(), token)
	f.ok(err)
	return visitor
}

func (f fixture) person(email string, role rbac.Role) *Visitor {
	f.t.Helper()
	f.ok(failure(f.CreateUser(f.t.Context(), f.Admin, email, password, role)))
	return f.visit(f.SignIn(f.t.Context(), email, password, address))
}

func TestTwoAdminsCannotEachDemoteTheOther(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		admins := []*Visitor{f.person("a@example.com", rbac.Admin), f.person("b@example.com", rbac.Admin)}
		statuses := make([]int, 2)
		var both sync.WaitGroup
		both.Go(func() {
			statuses[0] = statusOf(f.SetRole(t.Context(), admins[0].Principal, admins[1].UserID, rbac.Member))
		})
		both.Go(func() { statuses[1] = statusOf(f.RemovePerson(t.Context(), admins[1].Principal, admins[0].UserID)) })
		both.Wait()
		if slices.Sort(statuses); !slices.Equal(statuses, []int{http.StatusOK, http.StatusConflict}) {
			t.Errorf("statuses %v", statuses)
		}
	})
}

func TestAnotherTenantsPeopleAndKeysDoNotExist(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, outsider := t.Context(), f.In("other", "default")
		person, key := f.person("a@example.com", rbac.Security), f.key(f.Admin, KeyRequest{Name: "bot"})
		f.ok(failure(f.Invite(ctx, f.Admin, "b@example.com", rbac.Member)))
		for _, err := range []error{
			f.SetRole(ctx, outsider, person.UserID, rbac.Admin), f.RemovePerson(ctx, outsider, person.UserID), f.SignOutPerson(ctx, outsider, person.UserID),
			f.RevokeKey(ctx, outsider, key.ID), failure(f.RotateKey(ctx, outsider, key.ID, 0)), f.Withdraw(ctx, outsider, 1), f.SwitchTenant(ctx, person, outsider.TenantID),
		} {
			f.want(http.StatusNotFound, err)
		}
		people, _ := f.People(ctx, outsider)
		keys, _ := f.Keys(ctx, outsider)
		invitations, _ := f.Invitations(ctx, outsider)
		revoked, _ := f.RevokeAgentKeys(ctx, outsider, "bot")
		if seen := len(people) + len(keys) + len(invitations) + len(revoked); seen != 0 {
			t.Errorf("the outsider sees %d rows", seen)
		}
	})
}

func TestSetupLinksEndWithTheFirstAdmin(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		first, _ := f.SetupToken(ctx)
		second, _ := f.SetupToken(ctx)
		f.want(http.StatusUnprocessableEntity, failure(f.Accept(ctx, first, "a@example.com", "short", address)))
		if admin := f.visit(f.Accept(ctx, first, " A Name <A@Example.com> ", password, address)); admin.Name != "a@example.com" || admin.Role != rbac.Admin {
			t.Errorf("got %+v", admin)
		}
		f.want(http.StatusNotFound, failure(f.Accept(ctx, first, "b@example.com", password, address)))
		f.want(http.StatusNotFound, failure(f.Accept(ctx, second, "b@example.com", password, address)))
		if token, err := f.SetupToken(ctx); token != "" || err != nil {
			t.Errorf("a link was made with an admin in place: %v", err)
		}
	})
}

func TestInvitations(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, other := t.Context(), f.In("other", "default")
		a, b := f.person("a@example.com", rbac.Admin), f.person("b@example.com", rbac.Admin)

		// Another tenant's admin holds the link, and still cannot take the account.
		token, _ := f.Invite(ctx, other, a.Name, rbac.Security)
		f.want(http.StatusUnprocessableEntity, failure(f.Accept(ctx, token, "", "a password of my own", address)))
		f.want(http.StatusForbidden, f.Join(ctx, b, token))
		if joined := f.visit(f.Accept(ctx, token, "ignored@example.com", password, address)); joined.Name != a.Name || joined.Tenant != "other" || joined.Role != rbac.Security || len(joined.Tenants) != 2 {
			t.Errorf("got %+v", joined)
		}
		f.want(http.StatusNotFound, failure(f.Offer(ctx, token)))
		f.want(http.StatusConflict, failure(f.Invite(ctx, other, a.Name, rbac.Admin)))

		token, _ = f.Invite(ctx, b.Principal, "way-back-in@example.com", rbac.Admin)
		f.ok(f.SetRole(ctx, a.Principal, b.UserID, rbac.Security))
		f.want(http.StatusNotFound, failure(f.Offer(ctx, token)))

		token, _ = f.Invite(ctx, a.Principal, "late@example.com", rbac.Admin)
		f.exec("UPDATE invitations SET expires_at = expires_at - ?", invitationLife.Microseconds())
		f.want(http.StatusNotFound, failure(f.Offer(ctx, token)))
	})
}

func TestSessionsEnd(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, person := t.Context(), f.person("a@example.com", rbac.Security)
		for name, end := range map[string]func(){
			"idle":         func() { f.exec("UPDATE sessions SET last_seen_at = last_seen_at - ?", sessionIdle.Microseconds()) },
			"old":          func() { f.exec("UPDATE sessions SET created_at = created_at - ?", SessionLife.Microseconds()) },
			"by admin":     func() { f.ok(f.SignOutPerson(ctx, f.Admin, person.UserID)) },
			"by self":      func() { f.ok(f.SignOutOthers(ctx, person)) },
			"changed":      func() { f.ok(failure(f.ChangePassword(ctx, person, password, password, address))) },
			"reset":        func() { f.ok(f.ResetPassword(ctx, person.Name, password)) },
			"switched off": func() { f.PasswordsOff = true },
		} {
			token, err := f.SignIn(ctx, person.Name, password, address)
			f.visit(token, err)
			if end(); statusOf(failure(f.Visit(ctx, token))) != http.StatusUnauthorized {
				t.Errorf("%s: the session lives on", name)
			}
			f.PasswordsOff = false
		}
	})
}

func TestGuessesAreLimitedAcrossNodes(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, person := t.Context(), f.person("a@example.com", rbac.Security)
		statuses := make([]int, 3*attemptsForPair)
		var guesses sync.WaitGroup
		for i := range statuses {
			node := fixtureOn(t, f.Store)
			guesses.Go(func() {
				statuses[i] = statusOf(failure(node.SignIn(ctx, " A@example.com", "wrong", fmt.Sprintf("2001:db8::%x", i))))
			})
		}
		guesses.Wait()
		if slices.Sort(statuses); slices.Index(statuses, http.StatusTooManyRequests) != attemptsForPair || statuses[0] != http.StatusUnauthorized {
			t.Errorf("statuses %v", statuses)
		}
		f.want(http.StatusTooManyRequests, failure(f.SignIn(ctx, person.Name, password, "2001:db8::1")))
		f.ok(failure(f.SignIn(ctx, person.Name, password, address)))
		f.exec("UPDATE sign_in_attempts SET resets_at = resets_at - ?", attemptWindow.Microseconds())
		f.ok(failure(f.SignIn(ctx, person.Name, password, "2001:db8::1")))

		wrong := func() error { return SignedOut() }
		for i := range attemptsForAddress {
			f.want(http.StatusUnauthorized, f.throttled(ctx, fmt.Sprint(i), address, wrong))
		}
		f.want(http.StatusTooManyRequests, f.throttled(ctx, "one more", address, wrong))
	})
}

func TestGroupsGiveAndTakeRoles(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		identity := Identity{Issuer: "https://idp.invalid", Subject: "1", Email: "a@example.com", Verified: true, Tenant: "default"}
		signIn := func(fromGroups, want rbac.Role) *Visitor {
			t.Helper()
			identity.Role = fromGroups
			visitor := f.visit(f.SignInAs(ctx, identity, address))
			if visitor.Role != want {
				t.Fatalf("groups of %s gave %s, want %s", fromGroups, visitor.Role, want)
			}
			return visitor
		}
		person := signIn(rbac.Member, rbac.Member)
		signIn(rbac.Admin, rbac.Admin)
		signIn(rbac.Security, rbac.Security)
		signIn(rbac.Member, rbac.Member)
		f.ok(f.SetRole(ctx, f.Admin, person.UserID, rbac.Security))
		identity.Email = "renamed@example.com"
		if renamed := signIn(rbac.Member, rbac.Security); renamed.UserID != person.UserID || renamed.Name != identity.Email {
			t.Errorf("got %+v", renamed)
		}

		identity.Subject = "2"
		f.want(http.StatusForbidden, failure(f.SignInAs(ctx, identity, address)))
		identity.Email, identity.Verified = "b@example.com", false
		f.want(http.StatusForbidden, failure(f.SignInAs(ctx, identity, address)))
		identity.Verified = true
		f.ok(failure(f.Invite(ctx, f.Admin, identity.Email, rbac.Security)))
		signIn(rbac.Member, rbac.Security)

		// Whoever made an account under this address in another tenant gains nothing.
		identity.Subject, identity.Email = "3", "c@example.com"
		f.ok(failure(f.CreateUser(ctx, f.In("other", "default"), identity.Email, password, rbac.Admin)))
		squatter, _ := f.SignIn(ctx, identity.Email, password, address)
		signIn(rbac.Admin, rbac.Admin)
		f.want(http.StatusUnauthorized, failure(f.Visit(ctx, squatter)))
		f.want(http.StatusUnauthorized, failure(f.SignIn(ctx, identity.Email, password, address)))
	})
}

func TestParseExpiry(t *testing.T) {
	now := time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	for typed, want := range map[string]string{
		" 90D ": "2030-04-01T09:00:00Z", "12h": "2030-01-01T21:00:00Z", "2030-01-31": "2030-02-01T00:00:00Z",
		"2030-01-31T09:00:00+01:00": "2030-01-31T08:00:00Z", "Never": "0001-01-01T00:00:00Z", "01/02/2030": "", "90": "",
	} {
		if got, err := ParseExpiry(typed, now); (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q gives %v, %v", typed, got, err)
		}
	}
}
