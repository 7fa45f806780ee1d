package access

import (
	"context"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// An Account is what someone may see and change of their own sign-in.
type Account struct {
	UsesPassword bool
	Sessions     []models.Session
}

// Account returns the visitor's own.
func (s *Service) Account(ctx context.Context, v *Visitor) (account Account, err error) {
	user, err := s.Find(ctx, v.Name)
	if err != nil {
		return account, err
	}
	account.UsesPassword = user.PasswordHash != "" && !s.PasswordsOff
	err = s.liveSessions(s.db.Read(ctx)).Where("user_id = ?", v.UserID).Order("id DESC").Find(&account.Sessions).Error
	return account, err
}

// Find returns the account of an email address.
func (s *Service) Find(ctx context.Context, typedEmail string) (*models.User, error) {
	email, err := CleanEmail(typedEmail)
	if err != nil {
		return nil, err
	}
	user, err := userByEmail(s.db.Read(ctx), email)
	if user == nil && err == nil {
		return nil, fault.NotFound("person")
	}
	return user, err
}

// SignOutOthers ends all the visitor's sessions but this one.
func (s *Service) SignOutOthers(ctx context.Context, v *Visitor) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := endSessions(tx, v.UserID, v.SessionID); err != nil {
			return err
		}
		return audit.Record(tx, v.Did("session.revoked", audit.Target("user", v.UserID), "their other sessions"))
	})
}

func endSessions(tx *database.Tx, userID, exceptID int64) error {
	return tx.Where("user_id = ? AND id <> ?", userID, exceptID).Delete(&models.Session{}).Error
}

// ChangePassword sets the visitor's password. It ends every session, as a thief may hold a copy of
// this one, and returns the token of a new one.
func (s *Service) ChangePassword(ctx context.Context, v *Visitor, current, next, address string) (token string, err error) {
	if err := s.checkPasswordsOn(); err != nil {
		return "", err
	}
	hash, err := rbac.HashPassword(next)
	if err != nil {
		return "", err
	}
	user, err := s.Find(ctx, v.Name)
	if err != nil {
		return "", err
	}
	err = s.throttled(ctx, user.Email, address, func() error {
		if !rbac.PasswordMatches(user.PasswordHash, current) {
			return rbac.Deny(ctx, s.db, v.Principal, "password change", fault.Invalid("current", "That is not your current password."))
		}
		return s.changePeople(ctx, func(tx *database.Tx) (err error) {
			if err := setPassword(tx, user, hash, models.AuditEvent{Actor: v.Actor(), Action: "user.password_changed"}); err != nil {
				return err
			}
			token, err = startSession(tx, user, models.Session{TenantID: v.TenantID, Address: address})
			return err
		})
	})
	return token, err
}

// ResetPassword is the operator's way to let someone back in. It ends their sessions, lifts the
// limits on signing in, and unlinks their single sign-on until they next use it.
func (s *Service) ResetPassword(ctx context.Context, email, password string) error {
	user, err := s.Find(ctx, email)
	if err != nil {
		return err
	}
	hash, err := rbac.HashPassword(password)
	if err != nil {
		return err
	}
	return s.changePeople(ctx, func(tx *database.Tx) error {
		if err := tx.Exec("DELETE FROM sign_in_attempts").Error; err != nil {
			return err
		}
		if err := tx.Model(user).Update("sso_subject", "").Error; err != nil {
			return err
		}
		return setPassword(tx, user, hash, models.AuditEvent{Actor: rbac.Operator(0).Actor(), Action: "user.password_reset"})
	})
}

func setPassword(tx *database.Tx, user *models.User, hash string, event models.AuditEvent) error {
	if err := tx.Model(user).Update("password_hash", hash).Error; err != nil {
		return err
	}
	if err := endSessions(tx, user.ID, 0); err != nil {
		return err
	}
	event.Detail = user.Email
	return recordEverywhere(tx, user, event)
}
