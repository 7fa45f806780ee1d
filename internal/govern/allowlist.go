package govern

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	allowlistEntry = "allowlist entry"
	longestReason  = 500
	// Every finding is compared with every entry.
	mostAllowances = 1000
)

// Allowlist lists the tenant's allowlist, expired entries included, oldest first.
func (s *Service) Allowlist(ctx context.Context, p rbac.Principal) (entries []*models.AllowlistEntry, err error) {
	if err := s.allow(ctx, p); err != nil {
		return nil, err
	}
	err = models.Of[models.AllowlistEntry](s.db.Read(ctx), p.TenantID).Order("id").Find(&entries).Error
	return entries, err
}

// Allowance returns one allowlist entry.
func (s *Service) Allowance(ctx context.Context, p rbac.Principal, id int64) (*models.AllowlistEntry, error) {
	if err := s.allow(ctx, p); err != nil {
		return nil, err
	}
	return models.Get[models.AllowlistEntry](s.db.Read(ctx), p.TenantID, id, allowlistEntry)
}

// SaveAllowance changes an allowlist entry as edit says, or with id nil adds one.
func (s *Service) SaveAllowance(ctx context.Context, p rbac.Principal, id *int64, edit func(*models.AllowlistEntry) error) (entry *models.AllowlistEntry, err error) {
	err = s.change(ctx, p, rbac.Investigate, func(tx *database.Tx) (*models.AuditEvent, error) {
		action := "allowlist.changed"
		if id == nil {
			action, entry = "allowlist.added", &models.AllowlistEntry{TenantID: p.TenantID, CreatedBy: p.Actor(), CreatedAt: tx.Now}
			err = checkRoom(tx, p.TenantID)
		} else {
			entry, err = models.Get[models.AllowlistEntry](tx.DB, p.TenantID, *id, allowlistEntry)
		}
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(edit(entry), s.checkCoverage(entry), s.checkReason(entry)); err != nil {
			return nil, err
		}
		err := tx.Save(entry).Error
		return allowanceEvent(p, action, entry), err
	})
	return entry, err
}

// DeleteAllowance removes an allowlist entry. The rescan brings back the findings that it dropped.
func (s *Service) DeleteAllowance(ctx context.Context, p rbac.Principal, id int64) error {
	return s.change(ctx, p, rbac.Investigate, func(tx *database.Tx) (*models.AuditEvent, error) {
		entry, err := models.Get[models.AllowlistEntry](tx.DB, p.TenantID, id, allowlistEntry)
		if err != nil {
			return nil, err
		}
		return allowanceEvent(p, "allowlist.removed", entry), tx.Delete(entry).Error
	})
}

// allowanceEvent holds no glob: the log outlives a purge, so it names no path.
func allowanceEvent(p rbac.Principal, action string, entry *models.AllowlistEntry) *models.AuditEvent {
	detail := "all categories"
	if len(entry.Categories.V) > 0 {
		detail = strings.Trim(fmt.Sprint(entry.Categories.V), "[]")
	}
	if entry.Unmask {
		detail += ", unmasked for agents"
	}
	if entry.ExpiresAt != 0 {
		detail += ", until " + entry.ExpiresAt.Time().Format(time.RFC3339)
	}
	return p.Did(action, audit.Target(allowlistEntry, entry.ID), detail)
}

func checkRoom(tx *database.Tx, tenantID int64) error {
	var count int64
	if err := models.Of[models.AllowlistEntry](tx.DB, tenantID).Count(&count).Error; err != nil || count < mostAllowances {
		return err
	}
	return fault.TooLarge("", "The allowlist has at most %d entries. Remove expired ones, or cover several paths with one glob.", mostAllowances)
}

// checkCoverage checks and tidies the glob and the categories.
func (s *Service) checkCoverage(entry *models.AllowlistEntry) error {
	if entry.Glob = strings.TrimSpace(entry.Glob); entry.Glob == "" {
		return fault.Invalid("glob", "glob: give the entity paths to allow, such as fixtures/**.")
	}
	var categories []detectors.Category
	for _, name := range entry.Categories.V {
		category, err := detectors.ParseCategory(string(name))
		if err != nil {
			return fault.Invalid("categories", "categories: use any of %v.", detectors.Categories())
		}
		if !slices.Contains(categories, category) {
			categories = append(categories, category)
		}
	}
	entry.Categories.V = categories
	if err := rules.CheckGlob("glob", entry.Glob); err != nil {
		return Explain(err)
	}
	return s.refuseSecret("glob", entry.Glob)
}

func (s *Service) checkReason(entry *models.AllowlistEntry) error {
	reason := strings.Join(strings.Fields(entry.Reason), " ")
	if reason == "" {
		return fault.Invalid("reason", "reason: say why these findings are acceptable.")
	}
	if utf8.RuneCountInString(reason) > longestReason || !utf8.ValidString(reason) || strings.ContainsFunc(reason, unicode.IsControl) {
		return fault.Invalid("reason", "reason: use plain text of at most %d characters.", longestReason)
	}
	entry.Reason = s.masked(reason)
	return nil
}

// ParseExpiry reads a time, or a day that lasts to its end in UTC. Empty means never.
func ParseExpiry(text string) (models.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if day, dayErr := time.Parse(time.DateOnly, text); dayErr == nil {
		at, err = day.Add(24*time.Hour-time.Second), nil
	}
	// A time at the epoch would be stored as "never".
	if err != nil || at.Unix() <= 0 {
		return 0, fault.Invalid("expires_at", "expires_at: give a day such as 2030-01-31, or a time with its zone such as 2030-01-31T17:00:00Z.")
	}
	return models.At(at), nil
}
