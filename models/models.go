// Package models holds the stored rows and their queries. Every query starts from a tenant.
package models

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// Of starts a query on a tenant's rows of T.
func Of[T any](db *gorm.DB, tenantID int64) *gorm.DB {
	return db.Model(new(T)).Where(clause.Eq{Column: clause.Column{Table: clause.CurrentTable, Name: "tenant_id"}, Value: tenantID})
}

// Get loads a tenant's row by id. Another tenant's row is "no such thing".
func Get[T any](db *gorm.DB, tenantID, id int64, thing string) (*T, error) {
	var row T
	err := Of[T](db, tenantID).Where("id = ?", id).Take(&row).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return nil, fault.NotFound(thing)
	}
	if err != nil {
		return nil, err
	}
	return &row, nil
}

// ForUpdate locks the rows that a query reads until its transaction ends.
func ForUpdate(db *gorm.DB) *gorm.DB {
	return db.Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate})
}

// Time is microseconds since the Unix epoch, which both databases store and compare alike.
// Zero means none. GORM fills fields named CreatedAt and UpdatedAt with seconds unless they are
// tagged `gorm:"autoCreateTime:false"` or `gorm:"autoUpdateTime:false"`.
type Time int64

// Now is the current time.
func Now() Time { return At(time.Now()) }

// At converts a time; the zero time becomes zero.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMicro())
}

// Time converts back, to UTC.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t)).UTC()
}

// OrNil is the time for JSON, where none is null.
func (t Time) OrNil() *time.Time {
	if t == 0 {
		return nil
	}
	return new(t.Time())
}

// Add moves the time by d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// JSON is a column that stores V as JSON text.
type JSON[T any] struct{ V T }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.V)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j *JSON[T]) Scan(stored any) error {
	text, ok := stored.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds %T", stored)
	}
	return json.Unmarshal([]byte(text), &j.V)
}

// GormDataType tells GORM that this is a column, not an association.
func (JSON[T]) GormDataType() string { return "text" }
