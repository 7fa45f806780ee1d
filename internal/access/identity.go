package access

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// An Identity is what an identity provider says about someone.
type Identity struct {
	Issuer, Subject, Email string
	// Verified is the provider's word that the email address is theirs.
	Verified bool
	// Tenant is where the provider's people belong, and Role what their groups give them there.
	Tenant string
	Role   rbac.Role
}

// providerActor is how the audit log names the identity provider.
const providerActor = "single-sign-on"

// SignInAs returns the token of a new session for an identity, making its account if it is new.
func (s *Service) SignInAs(ctx context.Context, identity Identity, address string) (token string, err error) {
	if identity.Email, err = CleanEmail(identity.Email); err != nil {
		return "", fault.Forbidden("The identity provider gave no email address for you. Ask its administrator to release the email claim.")
	}
	var person rbac.Principal
	err = s.changePeople(ctx, func(tx *database.Tx) error {
		tenant, err := models.EnsureTenant(tx.DB, identity.Tenant)
		if err != nil {
			return err
		}
		person = rbac.Principal{TenantID: tenant.ID, Name: identity.Email}
		if !identity.Verified {
			// The refusal is recorded below, under a tenant that must outlast this transaction.
			return nil
		}
		user, err := accountOf(tx, identity)
		if err != nil {
			return err
		}
		if err := place(tx, user, tenant.ID, identity.Role); err != nil {
			return err
		}
		token, err = startSession(tx, user, models.Session{TenantID: tenant.ID, SingleSignOn: true, Address: address})
		return err
	})
	refusal := fault.From(err)
	if err == nil && !identity.Verified {
		refusal = fault.Forbidden("The identity provider has not verified your email address. Verify it there, then sign in again.")
	}
	if refusal != nil && person.TenantID != 0 {
		return "", rbac.Deny(ctx, s.db, person, "single sign-on", refusal)
	}
	return token, err
}

// accountOf finds an identity's account by the provider's own id for it, or the first time by address.
func accountOf(tx *database.Tx, identity Identity) (*models.User, error) {
	linked, err := first[models.User](tx.Where("sso_issuer = ? AND sso_subject = ? AND sso_subject <> ''", identity.Issuer, identity.Subject))
	if err != nil {
		return nil, err
	}
	named, err := userByEmail(tx.DB, identity.Email)
	if err != nil {
		return nil, err
	}
	switch {
	case linked != nil && named != nil:
		return linked, nil
	case linked != nil:
		return linked, tx.Model(linked).Update("email", identity.Email).Error
	case named == nil:
		return &models.User{Email: identity.Email, SSOIssuer: identity.Issuer, SSOSubject: identity.Subject, CreatedAt: tx.Now}, nil
	case named.SSOSubject != "" && named.SSOIssuer == identity.Issuer:
		return nil, fault.Forbidden("Your email address belongs to another identity here. Ask an admin to remove that person from the Access page.")
	}
	return named, tx.Model(named).Updates(models.User{SSOIssuer: identity.Issuer, SSOSubject: identity.Subject}).Error
}

// place gives someone the role that their groups call for. Groups raise any role, and lower only
// one that they gave.
func place(tx *database.Tx, user *models.User, tenantID int64, role rbac.Role) error {
	provider := rbac.Principal{TenantID: tenantID, Name: providerActor}
	member, err := membershipOf(tx.DB, tenantID, user.ID)
	if err != nil {
		return err
	}
	joins := member == nil
	if joins {
		member = &models.Membership{TenantID: tenantID, Role: string(rbac.Member)}
		if invitation, err := first[models.Invitation](openInvitations(tx.DB, tenantID).Where("email = ?", user.Email)); err != nil {
			return err
		} else if invitation != nil {
			member.Role = invitation.Role
		}
		if err := enrol(tx, provider, user, rbac.Role(member.Role), "at their first sign-in"); err != nil {
			return err
		}
		member.UserID = user.ID
	}
	change := slices.Index(rbac.Roles(), role) - slices.Index(rbac.Roles(), rbac.Role(member.Role))
	// What the provider grants, only the provider may open. A password would outlast the person's
	// groups, and may have been set by another tenant's admin who invited this address.
	if (joins || change > 0) && user.PasswordHash != "" {
		if err := setPassword(tx, user, "", models.AuditEvent{Actor: providerActor, Action: "user.password_removed"}); err != nil {
			return err
		}
	}
	if change == 0 || change < 0 && !member.FromGroups {
		return nil
	}
	if err := withdrawInvitationsBy(tx, member); err != nil {
		return err
	}
	return setRole(tx, provider, user, member, role, role != rbac.Member)
}
