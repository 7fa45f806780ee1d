package triage

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
)

// Values that a Filter takes besides the names of statuses and severities.
const (
	// Active is the status for open and triaged together.
	Active = "active"
	// All is the same as no filter.
	All = "all"
	// AboveInfo is the severity for all but info.
	AboveInfo = "above_info"
	// Newest is the sort that is not worst first.
	Newest = "newest"
)

// A Filter chooses findings, in the words that people send. An empty field matches everything.
type Filter struct {
	Lane       string `query:"lane" doc:"confirmed or potential"`
	Status     string `query:"status" doc:"open, triaged, resolved, false_positive, suppressed, active (the first two) or all (the default)"`
	Category   string `query:"category"`
	Type       string `query:"type"`
	Severity   string `query:"severity" doc:"critical, high, medium, low, info or above_info"`
	EntityPath string `query:"entity_path"`
	Under      string `query:"under" doc:"An entity path and all below it"`
	AgentID    string `query:"agent_id"`
	Assignee   int64  `query:"assignee" doc:"A user's id"`
	Search     string `query:"q" doc:"Words that must all be in the title, excerpt, path, key or agent"`
	Sort       string `query:"sort" doc:"worst (the default) or newest"`
}

// criteria is a Filter that has been checked.
type criteria struct {
	Filter
	// lowest and highest bound the severity.
	lowest, highest detectors.Severity
}

func (f Filter) check() (criteria, error) {
	for _, choice := range []struct {
		field   string
		value   *string
		allowed []string
	}{
		{"lane", &f.Lane, names(models.ConfirmedLane, models.PotentialLane)},
		{"status", &f.Status, append(names(models.Statuses()...), Active)},
		{"category", &f.Category, names(detectors.Categories()...)},
		{"severity", &f.Severity, append(names(detectors.Severities()...), AboveInfo)},
		{"sort", &f.Sort, names("worst", Newest)},
	} {
		*choice.value = strings.ToLower(strings.TrimSpace(*choice.value))
		if *choice.value == All {
			*choice.value = ""
		}
		if *choice.value != "" && !slices.Contains(choice.allowed, *choice.value) {
			return criteria{}, fault.Invalid(choice.field, "%s must be one of %s.", choice.field, strings.Join(choice.allowed, ", "))
		}
	}
	for field, text := range map[string]string{"type": f.Type, "entity_path": f.EntityPath, "under": f.Under, "agent_id": f.AgentID, "q": f.Search} {
		if err := checkText(field, text, longestFilter); err != nil {
			return criteria{}, err
		}
	}
	if len(strings.Fields(f.Search)) > mostWords {
		return criteria{}, fault.Invalid("q", "Search for at most %d words.", mostWords)
	}
	c := criteria{Filter: f, lowest: detectors.Informational, highest: detectors.Critical}
	if severity, err := detectors.ParseSeverity(f.Severity); err == nil {
		c.lowest, c.highest = severity, severity
	} else if f.Severity == AboveInfo {
		c.lowest = detectors.Low
	}
	return c, nil
}

const longestFilter, mostWords = 4096, 16

func checkText(field, text string, longest int) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return fault.Invalid(field, "%s must be UTF-8 text with no NUL character.", field)
	}
	if utf8.RuneCountInString(text) > longest {
		return fault.Invalid(field, "%s is longer than the limit of %d characters.", field, longest)
	}
	return nil
}

func names[T any](values ...T) (all []string) {
	for _, value := range values {
		all = append(all, fmt.Sprint(value))
	}
	return all
}

// tallied reports whether the running totals can count the criteria's matches.
func (c criteria) tallied() bool {
	return c.EntityPath == "" && c.Under == "" && c.AgentID == "" && c.Assignee == 0 && strings.TrimSpace(c.Search) == ""
}

func (c criteria) admits(k Kind) bool {
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	return matches(c.Lane, string(k.Lane)) && matches(c.Category, string(k.Category)) && matches(c.Type, k.Type) &&
		(matches(c.Status, string(k.Status)) || c.Status == Active && k.Status.Active()) && c.lowest <= k.Severity && k.Severity <= c.highest
}

// narrowed adds what the tallies prove about the matches, so that an index can skip the rest.
func (c criteria) narrowed(kinds Kinds) criteria {
	kinds = kinds.Where(c.admits)
	if len(kinds) == 0 {
		return c
	}
	c.lowest, c.highest = kinds[0].Severity, kinds[0].Severity
	for _, kind := range kinds {
		c.lowest, c.highest = min(c.lowest, kind.Severity), max(c.highest, kind.Severity)
	}
	if c.Type != "" && !slices.ContainsFunc(kinds, func(k Kind) bool { return k.Category != kinds[0].Category }) {
		c.Category = string(kinds[0].Category)
	}
	return c
}

// index names the index to use on SQLite, which keeps no statistics to choose one by.
func (c criteria) index() string {
	switch {
	case c.EntityPath != "" || c.Under != "":
		return "INDEXED BY findings_path"
	case c.Assignee > 0:
		return "INDEXED BY findings_assignee"
	case c.AgentID != "":
		return "INDEXED BY findings_agent"
	case c.Sort == Newest:
		return "NOT INDEXED"
	case c.Category != "":
		return "INDEXED BY findings_category"
	case c.Lane == "" || c.Status == "":
		return "INDEXED BY findings_worst"
	case c.Status == Active:
		return "INDEXED BY findings_active"
	}
	return "INDEXED BY findings_lane"
}

// query starts a query on a tenant's matching findings.
func (c criteria) query(db *gorm.DB, postgres bool, tenantID int64) *gorm.DB {
	table, like := "findings "+c.index(), "LIKE"
	if postgres {
		table, like = "findings", "ILIKE"
	}
	query := db.Table(table).Where("tenant_id = ?", tenantID)
	for _, equal := range [][2]string{{"lane", c.Lane}, {"category", c.Category}, {"type", c.Type}, {"entity_path", c.EntityPath}, {"agent_id", c.AgentID}} {
		if equal[1] != "" {
			query = query.Where(equal[0]+" = ?", equal[1])
		}
	}
	if root := strings.TrimSuffix(c.Under, "/"); c.Under != "" {
		// "0" is the character after "/".
		query = query.Where("entity_path >= ? AND entity_path < ?", root, root+"0").Where("entity_path = ? OR entity_path >= ?", root, root+"/")
	}
	// The conditions of partial indexes are spelled out, or the planner could not use them.
	if c.Status == Active {
		query = query.Where("status IN ('open', 'triaged')")
	} else if c.Status != "" {
		query = query.Where("status = ?", c.Status)
	}
	if c.Assignee != 0 {
		query = query.Where("assignee_id > 0").Where("assignee_id = ?", c.Assignee)
	}
	for word := range strings.FieldsSeq(c.Search) {
		escaped := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(word)
		query = query.Where(`title || ' ' || entity_path || '/' || key || ' ' || agent_id || ' ' || excerpt `+like+` ? ESCAPE '\'`, "%"+escaped+"%")
	}
	return query
}

// A cursor is the place just after a finding. The zero cursor is the start.
type cursor struct {
	severity detectors.Severity
	id       int64
}

func after(f *models.Finding) cursor { return cursor{f.Severity, f.ID} }

func (c cursor) String() string { return fmt.Sprintf("%d-%d", int(c.severity), c.id) }

func parseCursor(text string) (cursor, error) {
	if text == "" {
		return cursor{}, nil
	}
	rank, number, _ := strings.Cut(text, "-")
	severity, _ := strconv.Atoi(rank)
	id, _ := strconv.ParseInt(number, 10, 64)
	if id <= 0 || !slices.Contains(detectors.Severities(), detectors.Severity(severity)) {
		return cursor{}, fault.Invalid("cursor", "cursor must be the next_cursor of an earlier page.")
	}
	return cursor{detectors.Severity(severity), id}, nil
}
