package models

import (
	"regexp"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// DefaultName is the tenant and the namespace used when none is named.
const DefaultName = "default"

// A Tenant is one organisation. Nothing crosses from one to another.
type Tenant struct {
	ID   int64
	Name string
	// Settings is JSON, which package policy reads.
	Settings string
	// PolicyRevision advances with each change to the settings, rules or allowlist.
	PolicyRevision int64
	CreatedAt      Time `gorm:"autoCreateTime:false"`
}

// TenantLock is the lock that every change to a tenant's memory shares. A change of policy or a
// purge takes it whole, so that no write is half-way through.
func TenantLock(tenantID int64) int64 { return 0x74656e<<32 + tenantID }

// A Namespace is one body of memory. Clearing it advances its generation.
type Namespace struct {
	ID         int64
	TenantID   int64
	Name       string
	Generation int64
}

var plainName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

func checkPlainName(field, name string) error {
	if len(name) > 64 || !plainName.MatchString(name) {
		return fault.Invalid(field, "A %s name is up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit.", field)
	}
	return nil
}

// EnsureTenant returns the named tenant, making it if it is new.
func EnsureTenant(tx *gorm.DB, name string) (*Tenant, error) {
	if err := checkPlainName("tenant", name); err != nil {
		return nil, err
	}
	return ensure(tx, &Tenant{Name: name, Settings: "{}", PolicyRevision: 1, CreatedAt: Now()}, "name = ?", name)
}

// EnsureNamespace returns the tenant's named namespace, making it if it is new.
func EnsureNamespace(tx *gorm.DB, tenantID int64, name string) (*Namespace, error) {
	if err := checkPlainName("namespace", name); err != nil {
		return nil, err
	}
	return ensure(tx, &Namespace{TenantID: tenantID, Name: name, Generation: 1}, "tenant_id = ? AND name = ?", tenantID, name)
}

func ensure[T any](tx *gorm.DB, fresh *T, where string, args ...any) (*T, error) {
	var row T
	if found := tx.Where(where, args...).Limit(1).Find(&row); found.Error != nil || found.RowsAffected > 0 {
		return &row, found.Error
	}
	if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(fresh).Error; err != nil {
		return nil, err
	}
	return &row, tx.Where(where, args...).Take(&row).Error
}

// Namespaces lists a tenant's namespaces by name.
func Namespaces(db *gorm.DB, tenantID int64) (namespaces []Namespace, err error) {
	err = Of[Namespace](db, tenantID).Order("name").Find(&namespaces).Error
	return namespaces, err
}
