package models

import (
	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
)

// A Rule is a stored policy rule.
type Rule struct {
	ID         int64
	TenantID   int64
	Name       string
	Definition JSON[rules.Rule]
	Enabled    bool
	CreatedBy  string
	CreatedAt  Time `gorm:"autoCreateTime:false"`
	UpdatedAt  Time `gorm:"autoUpdateTime:false"`
}

// An AllowlistEntry drops the findings of the entity paths that match its glob.
type AllowlistEntry struct {
	ID       int64
	TenantID int64
	Glob     string
	Reason   string
	// Categories is empty for all of them.
	Categories JSON[[]detectors.Category]
	// Unmask also gives agents the secrets that it covers.
	Unmask    bool
	ExpiresAt Time
	CreatedBy string
	CreatedAt Time `gorm:"autoCreateTime:false"`
}
