// Package policy holds what a tenant has decided: its settings, rules and allowlist.
package policy

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Policy is one revision of a tenant's decisions. It never changes.
type Policy struct {
	Revision int64
	Settings
	// Rules are all the enabled rules, and Masks those whose action is mask.
	Rules, Masks *rules.Set

	ruleActions map[int64]rules.Action
	allowlist   []*models.AllowlistEntry
}

// A Problem is as much of a match or finding as decides what is done about it.
type Problem struct {
	Category     detectors.Category     `json:"category"`
	Type         string                 `json:"type"`
	Severity     detectors.Severity     `json:"severity"`
	Verification detectors.Verification `json:"verification"`
	RuleID       int64                  `json:"rule_id,omitempty"`
}

// OfMatch describes a detector's match.
func OfMatch(m detectors.Match) Problem {
	return Problem{Category: m.Category, Type: m.Type, Severity: m.Severity, Verification: m.Verification}
}

// OfFinding describes a finding.
func OfFinding(f *models.Finding) Problem {
	return Problem{f.Category, f.Type, f.Severity, f.Verification, f.RuleID}
}

// Strong reports whether a problem is sure or grave enough to act on by default.
func (p Problem) Strong() bool {
	private := p.Category == detectors.Secret || p.Category == detectors.PII
	return p.Severity > detectors.Informational && (p.Verification.Confirmed() || private && p.Severity >= detectors.High)
}

// Action says what is done about a problem, the allowlist aside.
func (p *Policy) Action(problem Problem) rules.Action {
	if action, ok := p.ruleActions[problem.RuleID]; ok {
		return action
	}
	response, ok := p.OnWrite[problem.Category]
	if ok && (problem.Strong() || response.Potential && problem.Severity > detectors.Informational) {
		return response.Action
	}
	return rules.Flag
}

// Allows reports whether the allowlist drops a category's findings under an entity path.
func (p *Policy) Allows(entityPath string, category detectors.Category) bool {
	return slices.ContainsFunc(p.allowlist, func(a *models.AllowlistEntry) bool { return Covers(a, entityPath, category) })
}

// Unmasks reports whether the allowlist gives agents a category's text under an entity path.
func (p *Policy) Unmasks(entityPath string, category detectors.Category) bool {
	return slices.ContainsFunc(p.allowlist, func(a *models.AllowlistEntry) bool { return a.Unmask && Covers(a, entityPath, category) })
}

// Covers reports whether an allowlist entry applies, now, to a category under an entity path.
func Covers(a *models.AllowlistEntry, entityPath string, category detectors.Category) bool {
	return (len(a.Categories.V) == 0 || slices.Contains(a.Categories.V, category)) &&
		doublestar.MatchUnvalidated(a.Glob, entityPath) &&
		(a.ExpiresAt == 0 || a.ExpiresAt > models.Now())
}
