package govern

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const mostSamples = 10

// The budgets of a live preview: its first step answers between keystrokes, and later ones keep the count moving.
const FirstStep, LaterStep = 80 * time.Millisecond, 250 * time.Millisecond

// Progress is how far a preview has come. The server keeps nothing: to go on, pass it back.
type Progress struct {
	// Below is the last id that was checked, going from the newest down. It is 0 at the start.
	Below            int64
	Checked, Matches int64
	Done             bool
}

// A Preview is one step of a preview.
type Preview struct {
	Progress
	// Samples are those of the first ten matches that this step found.
	Samples []Sample
}

// A Sample is one match, redacted.
type Sample struct {
	EntryID, FindingID       int64
	EntityPath, Key, AgentID string
	// Matched is the part of Excerpt that a rule matched, where it can be shown.
	Excerpt, Matched string
}

// A Pace says where a preview goes on and how long it may take. The zero value does all of it.
type Pace struct {
	From   Progress
	Budget time.Duration
}

// PreviewRule counts the current entries that a rule would match.
func (s *Service) PreviewRule(ctx context.Context, p rbac.Principal, rule rules.Rule, pace Pace) (*Preview, error) {
	if err := s.allow(ctx, p); err != nil {
		return nil, err
	}
	rule.Name, rule.Disabled = "Preview", false
	rule, err := s.check(rule)
	if err != nil {
		return nil, err
	}
	return s.previewRules(ctx, p.TenantID, []rules.Rule{rule}, pace)
}

// WouldQuarantine counts the entries whose current value agents would lose if these rules were saved.
func (s *Service) WouldQuarantine(ctx context.Context, p rbac.Principal, proposed ...rules.Rule) (int64, error) {
	if err := s.allow(ctx, p); err != nil {
		return 0, err
	}
	var holding []rules.Rule
	for _, rule := range proposed {
		rule, err := rules.Check(rule)
		if err != nil {
			return 0, Explain(err)
		}
		if rule.Action == rules.Quarantine && !rule.Disabled {
			holding = append(holding, rule)
		}
	}
	if holding == nil {
		return 0, nil
	}
	preview, err := s.previewRules(ctx, p.TenantID, holding, Pace{})
	if err != nil {
		return 0, err
	}
	return preview.Matches, nil
}

func (s *Service) previewRules(ctx context.Context, tenantID int64, checked []rules.Rule, pace Pace) (*Preview, error) {
	set, err := rules.Compile(checked)
	if err != nil {
		return nil, err
	}
	decided, err := s.policies.Current(s.db.Read(ctx), tenantID)
	if err != nil {
		return nil, err
	}
	// Most of the time goes into reading columns, so only those that the rules use are read.
	entry, version := &models.Entry{}, &models.Version{}
	columns, targets := []string{"entries.id", "entries.entity_path", "versions.value"}, []any{&entry.ID, &entry.EntityPath, (*sql.RawBytes)(&version.Value)}
	for column, target := range map[string]any{
		"entries.key": &entry.Key, "entries.recall_count": &entry.RecallCount, "versions.agent_id": &version.AgentID,
		"versions.memory_type": &version.MemoryType, "versions.confidence": &version.Confidence, "versions.shared": &version.Shared,
	} {
		if _, field, _ := strings.Cut(column, "."); set.Uses(field) {
			columns, targets = append(columns, column), append(targets, target)
		}
	}
	query := s.db.Read(ctx).Table("entries").Joins(memory.JoinCurrent).Select(columns).
		Where("entries.tenant_id = ? AND entries.generation = (SELECT generation FROM namespaces WHERE namespaces.id = entries.namespace_id)", tenantID)
	if folder, _ := doublestar.SplitPattern(checked[0].Scope); len(checked) == 1 && folder != "." {
		query = memory.Under(query, folder, true)
	}
	progress, sampled, err := s.walk(ctx, "entries", query, pace, func(rows *sql.Rows) (int64, bool, error) {
		if err := rows.Scan(targets...); err != nil {
			return 0, false, err
		}
		hit := set.Match(memory.ForRules(memory.Item{Entry: entry, Version: version})) != nil
		return entry.ID, hit && !decided.Allows(entry.EntityPath, detectors.Policy), nil
	})
	if err != nil {
		return nil, err
	}
	items, err := memory.CurrentItems(s.db.Read(ctx), tenantID, sampled)
	preview := &Preview{Progress: progress}
	for _, item := range items {
		preview.Samples = append(preview.Samples, s.sample(item, set))
	}
	return preview, err
}

func (s *Service) sample(item memory.Item, set *rules.Set) Sample {
	entry := memory.ForRules(item)
	shown := detectors.Match{End: len(entry.Text)}
	if hits := set.Match(entry); hits != nil && hits[0].End > 0 {
		shown = hits[0].Match
	}
	sample := Sample{EntryID: item.Entry.ID, EntityPath: entry.EntityPath, Key: entry.Key, AgentID: entry.AgentID}
	sample.Excerpt = detectors.Excerpt(entry.Text, s.private().Scan(entry.Text), shown)
	if matched := entry.Text[shown.Start:shown.End]; shown.Type != "" && strings.Contains(sample.Excerpt, matched) {
		sample.Matched = matched
	}
	return sample
}

// PreviewAllowance counts the open findings that an allowlist entry would drop.
func (s *Service) PreviewAllowance(ctx context.Context, p rbac.Principal, entry models.AllowlistEntry, pace Pace) (*Preview, error) {
	if err := s.allow(ctx, p); err != nil {
		return nil, err
	}
	if err := s.checkCoverage(&entry); err != nil {
		return nil, err
	}
	db := s.db.Read(ctx)
	query := models.Of[models.Finding](db, p.TenantID).Select("id, entity_path, category, status")
	progress, sampled, err := s.walk(ctx, "findings", query, pace, func(rows *sql.Rows) (int64, bool, error) {
		var f models.Finding
		err := rows.Scan(&f.ID, &f.EntityPath, &f.Category, &f.Status)
		return f.ID, f.Status.Active() && policy.Covers(&entry, f.EntityPath, f.Category), err
	})
	if err != nil {
		return nil, err
	}
	var findings []models.Finding
	err = models.Of[models.Finding](db, p.TenantID).Where("id IN ?", sampled).Find(&findings).Error
	slices.SortFunc(findings, func(a, b models.Finding) int { return cmp.Compare(b.ID, a.ID) })
	preview := &Preview{Progress: progress}
	for _, f := range findings {
		preview.Samples = append(preview.Samples, Sample{
			EntryID: f.EntryID, FindingID: f.ID, EntityPath: f.EntityPath, Key: f.Key, AgentID: f.AgentID, Excerpt: f.Title + ": " + f.Excerpt,
		})
	}
	return preview, err
}

// walk gives a query's rows to check, newest first, until the budget is spent, and returns the ids
// to sample. It reads a window of ids at a time, so that no query outlasts the budget by much
// however few rows it finds.
func (s *Service) walk(ctx context.Context, table string, query *gorm.DB, pace Pace, check func(*sql.Rows) (id int64, matches bool, err error)) (at Progress, sampled []int64, err error) {
	const window = 4000
	started := time.Now()
	spent := func() bool { return pace.Budget > 0 && time.Since(started) > pace.Budget }
	var newest int64
	if err := s.db.Read(ctx).Raw("SELECT COALESCE(MAX(id), 0) FROM " + table).Scan(&newest).Error; err != nil {
		return at, nil, err
	}
	if at = pace.From; at.Below <= 0 || at.Below > newest {
		at.Below = newest + 1
	}
	query = query.Order(table + ".id DESC").Session(&gorm.Session{})
	readWindow := func() error {
		floor := max(1, at.Below-window)
		rows, err := query.Where(table+".id >= ? AND "+table+".id < ?", floor, at.Below).Rows()
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			id, matches, err := check(rows)
			if err != nil {
				return err
			}
			if at.Below, at.Checked = id, at.Checked+1; matches {
				if at.Matches++; at.Matches <= mostSamples {
					sampled = append(sampled, id)
				}
			}
			if spent() {
				return nil
			}
		}
		at.Below = floor
		return rows.Err()
	}
	for more := true; more; more = err == nil && !at.Done && !spent() {
		err = readWindow()
		at.Done = at.Below <= 1
	}
	return at, sampled, err
}
