package access

import (
	"context"
	"errors"
	"net/http"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A session ends after SessionLife, or sooner if it is left unused. One from single sign-on lasts a
// working day, as the provider's word on the person is only heard at sign-in.
const (
	SessionLife    = 7 * 24 * time.Hour
	ssoSessionLife = 12 * time.Hour
	sessionIdle    = 24 * time.Hour
)

// A Visitor is a signed-in person.
type Visitor struct {
	rbac.Principal
	SessionID int64
	// Tenant is the name of the tenant they are working in.
	Tenant string
	// Tenants are all those they belong to.
	Tenants []models.Tenant
}

// SignedOut is the answer to a session that is missing or has ended.
func SignedOut() *fault.Error {
	return fault.New(http.StatusUnauthorized, "Your session has ended. Sign in again.")
}

func (s *Service) checkPasswordsOn() error {
	if s.PasswordsOff {
		return fault.Forbidden("Passwords are switched off on this server. Use single sign-on.")
	}
	return nil
}

// SignIn checks a password and returns the token of a new session.
func (s *Service) SignIn(ctx context.Context, typedEmail, password, address string) (token string, err error) {
	if err := s.checkPasswordsOn(); err != nil {
		return "", err
	}
	wrong := fault.New(http.StatusUnauthorized, "The email address or the password is wrong.")
	// What is no address matches no account, and is counted like any other.
	email, _ := CleanEmail(typedEmail)
	err = s.throttled(ctx, email, address, func() error {
		user, err := userByEmail(s.db.Read(ctx), email)
		if err != nil {
			return err
		}
		if user == nil {
			rbac.PasswordMatches("", password)
			return wrong
		}
		if !rbac.PasswordMatches(user.PasswordHash, password) {
			return errors.Join(wrong, s.db.Write(ctx, func(tx *database.Tx) error {
				return recordEverywhere(tx, user, models.AuditEvent{Actor: user.Email, Action: "session.refused", Detail: "wrong password from " + address, Denied: true})
			}))
		}
		return s.changePeople(ctx, func(tx *database.Tx) error {
			// A password that was changed while it was being checked opens nothing.
			member, err := first[models.Membership](tx.Where("user_id IN (SELECT id FROM users WHERE id = ? AND password_hash = ?)", user.ID, user.PasswordHash).
				Order("role = 'member', last_sign_in_at DESC, tenant_id"))
			if err != nil {
				return err
			}
			if member == nil {
				return wrong
			}
			token, err = startSession(tx, user, models.Session{TenantID: member.TenantID, Address: address})
			return err
		})
	})
	return token, err
}

// recordEverywhere records an event about an account in each tenant that it belongs to.
func recordEverywhere(tx *database.Tx, user *models.User, event models.AuditEvent) error {
	var tenants []int64
	if err := tx.Model(&models.Membership{}).Where("user_id = ?", user.ID).Pluck("tenant_id", &tenants).Error; err != nil {
		return err
	}
	event.Target = audit.Target("user", user.ID)
	events := make([]*models.AuditEvent, len(tenants))
	for i, tenant := range tenants {
		event.TenantID = tenant
		events[i] = new(event)
	}
	return audit.Record(tx, events...)
}

func startSession(tx *database.Tx, user *models.User, session models.Session) (token string, err error) {
	token, session.TokenHash = rbac.NewToken("")
	session.UserID, session.CreatedAt, session.LastSeenAt = user.ID, tx.Now, tx.Now
	if err := tx.Create(&session).Error; err != nil {
		return "", err
	}
	how := "password"
	if session.SingleSignOn {
		how = "single sign-on"
	}
	return token, enter(tx, principalOf(user, session.TenantID), session.ID, how+" from "+session.Address)
}

func enter(tx *database.Tx, p rbac.Principal, sessionID int64, how string) error {
	if err := models.Of[models.Membership](tx.DB, p.TenantID).Where("user_id = ?", p.UserID).Update("last_sign_in_at", tx.Now).Error; err != nil {
		return err
	}
	return audit.Record(tx, p.Did("session.started", audit.Target("session", sessionID), how))
}

func (s *Service) liveSessions(db *gorm.DB) *gorm.DB {
	now := models.Now()
	live := db.Model(&models.Session{}).Where("sessions.last_seen_at > ? AND sessions.created_at > ?", now.Add(-sessionIdle), now.Add(-SessionLife)).
		Where("(NOT sessions.single_sign_on OR sessions.created_at > ?)", now.Add(-ssoSessionLife))
	if s.PasswordsOff {
		return live.Where("sessions.single_sign_on")
	}
	return live
}

// Visit returns the person whose session this is, with the role that they have now.
func (s *Service) Visit(ctx context.Context, token string) (*Visitor, error) {
	var places []struct {
		SessionID, UserID, CurrentID, TenantID, NamespaceID, Generation int64
		LastSeenAt                                                      models.Time
		Email, Role, Tenant                                             string
	}
	err := s.liveSessions(s.db.Read(ctx)).Where("token_hash = ?", rbac.HashToken(token)).
		Select("sessions.id AS session_id, sessions.user_id, sessions.tenant_id AS current_id, sessions.last_seen_at, "+
			"u.email, m.tenant_id, m.role, t.name AS tenant, n.id AS namespace_id, n.generation").
		Joins("JOIN users u ON u.id = sessions.user_id JOIN memberships m ON m.user_id = u.id JOIN tenants t ON t.id = m.tenant_id").
		Joins("JOIN namespaces n ON n.tenant_id = t.id AND n.name = ?", models.DefaultName).Order("t.name").Scan(&places).Error
	if err != nil {
		return nil, err
	}
	visitor := &Visitor{}
	for _, place := range places {
		visitor.Tenants = append(visitor.Tenants, models.Tenant{ID: place.TenantID, Name: place.Tenant})
		if place.TenantID == place.CurrentID {
			visitor.SessionID, visitor.Tenant = place.SessionID, place.Tenant
			visitor.Principal = rbac.Principal{
				TenantID: place.TenantID, Name: place.Email, UserID: place.UserID, Role: rbac.Role(place.Role),
				NamespaceID: place.NamespaceID, Generation: place.Generation,
			}
		}
	}
	if visitor.SessionID == 0 {
		return nil, SignedOut()
	}
	if models.Now() > places[0].LastSeenAt.Add(noteEvery) {
		// A store that cannot be written, its disk full say, can still be looked at.
		_ = s.db.Write(ctx, func(tx *database.Tx) error { return ownSession(tx, visitor).Update("last_seen_at", tx.Now).Error })
	}
	return visitor, nil
}

func ownSession(tx *database.Tx, v *Visitor) *gorm.DB {
	return tx.Model(&models.Session{}).Where("id = ?", v.SessionID)
}

// SignOut ends the visitor's session, for any copy of its cookie too.
func (s *Service) SignOut(ctx context.Context, v *Visitor) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := ownSession(tx, v).Delete(nil).Error; err != nil {
			return err
		}
		return audit.Record(tx, v.Did("session.ended", audit.Target("session", v.SessionID), ""))
	})
}

// SwitchTenant moves the visitor's session to another of their tenants.
func (s *Service) SwitchTenant(ctx context.Context, v *Visitor, tenantID int64) error {
	return s.changePeople(ctx, func(tx *database.Tx) error {
		member, err := membershipOf(tx.DB, tenantID, v.UserID)
		if err != nil {
			return err
		}
		if member == nil {
			return fault.NotFound("tenant")
		}
		return moveSession(tx, v, tenantID)
	})
}

func moveSession(tx *database.Tx, v *Visitor, tenantID int64) error {
	if err := ownSession(tx, v).Update("tenant_id", tenantID).Error; err != nil {
		return err
	}
	there := v.Principal
	there.TenantID = tenantID
	return enter(tx, there, v.SessionID, "switched from another tenant")
}
