package access

import (
	"context"
	"fmt"
	"net/mail"
	"strings"
	"unicode"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const maxEmailBytes = 254

// CleanEmail returns the one spelling under which an address is stored. It accepts "Name <address>".
func CleanEmail(typed string) (string, error) {
	parsed, err := mail.ParseAddress(strings.TrimSpace(typed))
	if err != nil || len(parsed.Address) > maxEmailBytes || strings.ContainsFunc(parsed.Address, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return "", fault.Invalid("email", "Enter an email address, such as name@example.com.")
	}
	// Only ASCII is folded: Unicode would fold the Kelvin sign into someone else's k.
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII {
			return unicode.ToLower(r)
		}
		return r
	}, parsed.Address), nil
}

func userByEmail(db *gorm.DB, email string) (*models.User, error) {
	return first[models.User](db.Where("email = ?", email))
}

func membershipOf(db *gorm.DB, tenantID, userID int64) (*models.Membership, error) {
	return first[models.Membership](models.Of[models.Membership](db, tenantID).Where("user_id = ?", userID))
}

func principalOf(user *models.User, tenantID int64) rbac.Principal {
	return rbac.Principal{TenantID: tenantID, UserID: user.ID, Name: user.Email}
}

// account returns the account that someone joining a tenant will use: a new one with this
// password, not stored yet, or the one they have if the password is its own.
func (s *Service) account(ctx context.Context, email, password string) (*models.User, error) {
	user, err := userByEmail(s.db.Read(ctx), email)
	if err != nil {
		return nil, err
	}
	if user == nil {
		hash, err := rbac.HashPassword(password)
		return &models.User{Email: email, PasswordHash: hash, CreatedAt: models.Now()}, err
	}
	if !rbac.PasswordMatches(user.PasswordHash, password) {
		return nil, fault.Invalid("password", "%s already has an account, and that is not its password. The operator can set a new one with `mnemowatch user reset-password`.", email)
	}
	return user, nil
}

// enrol gives a user, stored or not, their first role in by's tenant.
func enrol(tx *database.Tx, by rbac.Principal, user *models.User, role rbac.Role, how string) error {
	if user.ID == 0 {
		if taken, err := userByEmail(tx.DB, user.Email); err != nil {
			return err
		} else if taken != nil {
			return fault.Conflict("An account for %s was made just now. Try again.", user.Email)
		}
		if err := tx.Create(user).Error; err != nil {
			return err
		}
	}
	if err := checkNotMember(tx.DB, by.TenantID, user.Email); err != nil {
		return err
	}
	// People work in the default namespace, which a tenant made by an import lacks.
	if _, err := models.EnsureNamespace(tx.DB, by.TenantID, models.DefaultName); err != nil {
		return err
	}
	if err := tx.Create(&models.Membership{TenantID: by.TenantID, UserID: user.ID, Role: string(role)}).Error; err != nil {
		return err
	}
	if err := withdrawInvitationsTo(tx, by.TenantID, user.Email); err != nil {
		return err
	}
	if err := endSetup(tx, role); err != nil {
		return err
	}
	return audit.Record(tx, by.Did("user.added", audit.Target("user", user.ID), fmt.Sprintf("%s as %s, %s", user.Email, role, how)))
}

func checkNotMember(db *gorm.DB, tenantID int64, email string) error {
	member, err := first[models.Membership](models.Of[models.Membership](db, tenantID).Where("user_id IN (SELECT id FROM users WHERE email = ?)", email))
	if member != nil {
		conflict := fault.Conflict("%s already exists here with the role %s. Change the role on the Access page, or with `mnemowatch user set-role`.", email, member.Role)
		conflict.Field = "email"
		return conflict
	}
	return err
}

// CreateUser adds a person to p's tenant with a password that the operator chose.
func (s *Service) CreateUser(ctx context.Context, p rbac.Principal, email, password string, role rbac.Role) (*models.User, error) {
	email, err := CleanEmail(email)
	if err != nil {
		return nil, err
	}
	if err := checkRole(role); err != nil {
		return nil, err
	}
	if err := checkNotMember(s.db.Read(ctx), p.TenantID, email); err != nil {
		return nil, err
	}
	user, err := s.account(ctx, email, password)
	if err != nil {
		return nil, err
	}
	return user, s.administer(ctx, p, func(tx *database.Tx) error { return enrol(tx, p, user, role, "with a password") })
}

// People lists the tenant's users.
func (s *Service) People(ctx context.Context, p rbac.Principal) ([]models.Person, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Administer); err != nil {
		return nil, err
	}
	return models.People(s.db.Read(ctx), p.TenantID)
}

// changePerson runs an admin's change to someone in their tenant.
func (s *Service) changePerson(ctx context.Context, p rbac.Principal, userID int64, change func(*database.Tx, *models.User, *models.Membership) error) error {
	return s.administer(ctx, p, func(tx *database.Tx) error {
		member, err := membershipOf(tx.DB, p.TenantID, userID)
		if err != nil {
			return err
		}
		if member == nil {
			return fault.NotFound("person")
		}
		var user models.User
		if err := tx.Where("id = ?", userID).Take(&user).Error; err != nil {
			return err
		}
		return change(tx, &user, member)
	})
}

// SetRole changes someone's role from their next request on. The last admin stays one.
func (s *Service) SetRole(ctx context.Context, p rbac.Principal, userID int64, role rbac.Role) error {
	return s.changePerson(ctx, p, userID, func(tx *database.Tx, user *models.User, member *models.Membership) error {
		if err := checkRole(role); err != nil || member.Role == string(role) {
			return err
		}
		if err := stepDown(tx, member); err != nil {
			return err
		}
		return setRole(tx, p, user, member, role, false)
	})
}

func setRole(tx *database.Tx, by rbac.Principal, user *models.User, member *models.Membership, role rbac.Role, fromGroups bool) error {
	err := models.Of[models.Membership](tx.DB, member.TenantID).Where("user_id = ?", user.ID).
		Select("role", "from_groups").Updates(models.Membership{Role: string(role), FromGroups: fromGroups}).Error
	if err != nil {
		return err
	}
	if err := endSetup(tx, role); err != nil {
		return err
	}
	return audit.Record(tx, by.Did("user.role_changed", audit.Target("user", user.ID), fmt.Sprintf("%s from %s to %s", user.Email, member.Role, role)))
}

// stepDown readies a member to lose their role. An admin's open invitations go with it, or they
// could let themselves back in.
func stepDown(tx *database.Tx, member *models.Membership) error {
	if member.Role != string(rbac.Admin) {
		return nil
	}
	other, err := first[models.Membership](models.Of[models.Membership](tx.DB, member.TenantID).Where("role = ? AND user_id <> ?", rbac.Admin, member.UserID))
	if err != nil {
		return err
	}
	if other == nil {
		return fault.Conflict("This is the last admin. Make someone else an admin first.").WithCode("LAST_ADMIN")
	}
	return withdrawInvitationsBy(tx, member)
}

func withdrawInvitationsBy(tx *database.Tx, member *models.Membership) error {
	return models.Of[models.Invitation](tx.DB, member.TenantID).Where("invited_by = ?", member.UserID).Delete(nil).Error
}

// RemovePerson takes someone out of the tenant and ends their sessions in it.
func (s *Service) RemovePerson(ctx context.Context, p rbac.Principal, userID int64) error {
	return s.changePerson(ctx, p, userID, func(tx *database.Tx, user *models.User, member *models.Membership) error {
		if err := stepDown(tx, member); err != nil {
			return err
		}
		if err := models.Of[models.Membership](tx.DB, p.TenantID).Where("user_id = ?", userID).Delete(nil).Error; err != nil {
			return err
		}
		// An account in no tenant has no use, and a later invitation should not ask for its old password.
		err := tx.Where("id = ? AND NOT EXISTS (SELECT 1 FROM memberships WHERE user_id = users.id)", userID).Delete(&models.User{}).Error
		if err != nil {
			return err
		}
		return audit.Record(tx, p.Did("user.removed", audit.Target("user", userID), user.Email))
	})
}

// SignOutPerson ends all of someone's sessions in the tenant.
func (s *Service) SignOutPerson(ctx context.Context, p rbac.Principal, userID int64) error {
	return s.changePerson(ctx, p, userID, func(tx *database.Tx, user *models.User, _ *models.Membership) error {
		if err := models.Of[models.Session](tx.DB, p.TenantID).Where("user_id = ?", userID).Delete(nil).Error; err != nil {
			return err
		}
		return audit.Record(tx, p.Did("session.revoked", audit.Target("user", userID), "every session of "+user.Email))
	})
}
