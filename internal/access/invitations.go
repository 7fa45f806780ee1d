package access

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	invitationLife = 7 * 24 * time.Hour
	setupLife      = 24 * time.Hour
)

// NeedsSetup reports whether no tenant has an admin.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) { return adminless(s.db.Read(ctx)) }

func adminless(db *gorm.DB) (bool, error) {
	admin, err := first[models.Membership](db.Where("role = ?", rbac.Admin))
	return admin == nil && err == nil, err
}

// SetupToken returns the token of a link that makes the first admin, or nothing if there is one.
func (s *Service) SetupToken(ctx context.Context) (token string, err error) {
	err = s.changePeople(ctx, func(tx *database.Tx) error {
		if needed, err := adminless(tx.DB); !needed {
			return err
		}
		tenant, err := models.EnsureTenant(tx.DB, models.DefaultName)
		if err != nil {
			return err
		}
		setup := models.Invitation{TenantID: tenant.ID, Role: string(rbac.Admin), ExpiresAt: tx.Now.Add(setupLife)}
		token, setup.TokenHash = rbac.NewToken("")
		return tx.Create(&setup).Error
	})
	return token, err
}

// endSetup voids the set-up links, of every node and every start, once anyone is made an admin.
func endSetup(tx *database.Tx, granted rbac.Role) error {
	if granted != rbac.Admin {
		return nil
	}
	return tx.Where("email = ''").Delete(&models.Invitation{}).Error
}

// Invite returns the token of a link with which someone joins p's tenant. It replaces any that they had.
func (s *Service) Invite(ctx context.Context, p rbac.Principal, typedEmail string, role rbac.Role) (token string, err error) {
	err = s.administer(ctx, p, func(tx *database.Tx) error {
		email, err := CleanEmail(typedEmail)
		if err != nil {
			return err
		}
		if err := checkRole(role); err != nil {
			return err
		}
		if err := checkNotMember(tx.DB, p.TenantID, email); err != nil {
			return err
		}
		if err := withdrawInvitationsTo(tx, p.TenantID, email); err != nil {
			return err
		}
		invitation := models.Invitation{TenantID: p.TenantID, Email: email, Role: string(role), InvitedBy: p.UserID, ExpiresAt: tx.Now.Add(invitationLife)}
		token, invitation.TokenHash = rbac.NewToken("")
		if err := tx.Create(&invitation).Error; err != nil {
			return err
		}
		return audit.Record(tx, p.Did("invitation.created", audit.Target("invitation", invitation.ID), fmt.Sprintf("%s as %s", email, role)))
	})
	return token, err
}

func withdrawInvitationsTo(tx *database.Tx, tenantID int64, email string) error {
	return models.Of[models.Invitation](tx.DB, tenantID).Where("email = ?", email).Delete(nil).Error
}

func openInvitations(db *gorm.DB, tenantID int64) *gorm.DB {
	return models.Of[models.Invitation](db, tenantID).Where("email <> '' AND expires_at > ?", models.Now())
}

// Invitations lists those that are still open.
func (s *Service) Invitations(ctx context.Context, p rbac.Principal) (open []models.Invitation, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Administer); err != nil {
		return nil, err
	}
	err = openInvitations(s.db.Read(ctx), p.TenantID).Order("email").Find(&open).Error
	return open, err
}

// Withdraw voids an invitation's link.
func (s *Service) Withdraw(ctx context.Context, p rbac.Principal, id int64) error {
	return s.administer(ctx, p, func(tx *database.Tx) error {
		invitation, err := models.Get[models.Invitation](tx.DB, p.TenantID, id, "invitation")
		if err != nil {
			return err
		}
		if err := tx.Delete(invitation).Error; err != nil {
			return err
		}
		return audit.Record(tx, p.Did("invitation.withdrawn", audit.Target("invitation", id), invitation.Email))
	})
}

// An Offer is what a link's holder is invited to.
type Offer struct {
	models.Invitation
	Tenant     string
	HasAccount bool
}

// Offer returns what a link offers, without using it up.
func (s *Service) Offer(ctx context.Context, token string) (*Offer, error) {
	return offerOf(s.db.Read(ctx), token)
}

func offerOf(db *gorm.DB, token string) (*Offer, error) {
	offer, err := first[Offer](db.Table("invitations i").Joins("JOIN tenants t ON t.id = i.tenant_id").
		Select("i.*, t.name AS tenant, EXISTS (SELECT 1 FROM users WHERE email = i.email) AS has_account").
		Where("token_hash = ? AND expires_at > ?", rbac.HashToken(token), models.Now()))
	if offer == nil && err == nil {
		return nil, fault.New(http.StatusNotFound, "This link was already used, has expired or was withdrawn. Sign in, or ask an admin for a new one. A server with no admin prints a new link when it starts.")
	}
	return offer, err
}

func (o *Offer) how() string {
	if o.Email == "" {
		return "by the set-up link"
	}
	return fmt.Sprintf("by invitation %d", o.ID)
}

// Accept uses up a link and returns a session's token. Someone who has an account must give its
// password, so that no tenant's admin can take an account over by inviting it. Only the set-up
// link takes an email address.
func (s *Service) Accept(ctx context.Context, token, typedEmail, password, address string) (session string, err error) {
	if err := s.checkPasswordsOn(); err != nil {
		return "", err
	}
	offer, err := s.Offer(ctx, token)
	if err != nil {
		return "", err
	}
	email := offer.Email
	if email == "" {
		if email, err = CleanEmail(typedEmail); err != nil {
			return "", err
		}
	}
	var user *models.User
	find := func() (err error) {
		user, err = s.account(ctx, email, password)
		return err
	}
	if offer.HasAccount {
		err = s.throttled(ctx, email, address, find)
	} else {
		err = find()
	}
	if err != nil {
		return "", err
	}
	err = s.changePeople(ctx, func(tx *database.Tx) (err error) {
		if _, err := takeOffer(tx, token, user); err != nil {
			return err
		}
		session, err = startSession(tx, user, models.Session{TenantID: offer.TenantID, Address: address})
		return err
	})
	return session, err
}

// Join uses up a link for someone who is signed in, and moves them to its tenant.
func (s *Service) Join(ctx context.Context, v *Visitor, token string) error {
	return s.changePeople(ctx, func(tx *database.Tx) error {
		offer, err := takeOffer(tx, token, &models.User{ID: v.UserID, Email: v.Name})
		if err != nil {
			return err
		}
		return moveSession(tx, v, offer.TenantID)
	})
}

func takeOffer(tx *database.Tx, token string, user *models.User) (*Offer, error) {
	offer, err := offerOf(tx.DB, token)
	if err != nil {
		return nil, err
	}
	if offer.Email != "" && offer.Email != user.Email {
		return nil, fault.Forbidden("This invitation is for someone else. Sign out, and open the link again.")
	}
	member, err := membershipOf(tx.DB, offer.TenantID, user.ID)
	if err != nil {
		return nil, err
	}
	if member != nil {
		// Only the set-up link is open to a member: joining withdraws one's invitations.
		return offer, setRole(tx, principalOf(user, offer.TenantID), user, member, rbac.Role(offer.Role), false)
	}
	return offer, enrol(tx, principalOf(user, offer.TenantID), user, rbac.Role(offer.Role), offer.how())
}
