package models

import "gorm.io/gorm"

// A User is a person. One account serves all their tenants.
type User struct {
	ID    int64
	Email string
	// PasswordHash is empty for someone who only uses single sign-on.
	PasswordHash string
	SSOIssuer    string `gorm:"column:sso_issuer"`
	SSOSubject   string `gorm:"column:sso_subject"`
	CreatedAt    Time   `gorm:"autoCreateTime:false"`
}

// A Membership gives a user their role in one tenant.
type Membership struct {
	TenantID int64
	UserID   int64
	Role     string
	// FromGroups is set while the role comes from the identity provider, which may take it back.
	FromGroups   bool
	LastSignInAt Time
}

// A Person is a user as one tenant sees them.
type Person struct {
	Membership
	Email        string
	SingleSignOn bool
}

// People lists a tenant's users by email address.
func People(db *gorm.DB, tenantID int64) (people []Person, err error) {
	err = Of[Membership](db, tenantID).Joins("JOIN users ON users.id = memberships.user_id").
		Select("memberships.*, users.email, users.sso_subject <> '' AS single_sign_on").Order("users.email").Scan(&people).Error
	return people, err
}

// A Session is one signed-in browser.
type Session struct {
	ID           int64
	TokenHash    []byte
	TenantID     int64
	UserID       int64
	SingleSignOn bool
	Address      string
	CreatedAt    Time `gorm:"autoCreateTime:false"`
	LastSeenAt   Time
}

// An Invitation lets whoever holds its link join a tenant, once.
type Invitation struct {
	ID        int64
	TokenHash []byte
	TenantID  int64
	// Email is empty in the link that makes the first admin.
	Email     string
	Role      string
	InvitedBy int64
	ExpiresAt Time
}

// An APIKey admits a program to one namespace. Only its hash is kept.
type APIKey struct {
	ID          int64
	TokenHash   []byte
	TenantID    int64
	NamespaceID int64
	// Lineage is the id of the first key in a line of rotations.
	Lineage int64
	Name    string
	// Hint is the key's last characters, by which people recognise it.
	Hint string
	// Scopes are separated by spaces.
	Scopes  string
	AgentID string
	// MakerID is the user who made the key, or zero for the operator.
	MakerID    int64
	CreatedAt  Time `gorm:"autoCreateTime:false"`
	ExpiresAt  Time
	RotatedAt  Time
	RevokedAt  Time
	LastUsedAt Time
}

// Works reports whether the key is neither revoked nor expired.
func (k *APIKey) Works(now Time) bool {
	return k.RevokedAt == 0 && (k.ExpiresAt == 0 || now < k.ExpiresAt)
}

// AgentKeys starts a query on the working keys that are bound to an agent, or unbound and named after it.
func AgentKeys(db *gorm.DB, tenantID int64, agent string) *gorm.DB {
	return Of[APIKey](db, tenantID).Where("revoked_at = 0 AND (expires_at = 0 OR expires_at > ?)", Now()).
		Where("COALESCE(NULLIF(agent_id, ''), name) = ?", agent).Order("id")
}
