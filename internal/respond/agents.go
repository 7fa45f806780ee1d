package respond

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// PageSize is how many agents a page lists.
const PageSize = 50

// MostAgents bounds the names that the list gathers from each of writes, reads and lists.
const MostAgents = 10_000

// A depth says how far an agent's figures are counted, so that they do not slow with the store.
type depth struct{ rows, repeats, edits int64 }

var inList, alone = depth{10_000, 1000, 500}, depth{100_000, 10_000, 10_000}

// A Tally is a count that may have stopped early.
type Tally struct {
	Count int64
	// More says that there may be more than that.
	More bool
}

// An Agent is one name under which memory was written or read.
type Agent struct {
	ID            string
	Writes, Reads Tally
	LastWriteAt   models.Time
	// Findings counts the active ones above info.
	Findings int64
	// Overwrote lists whose versions it replaced, most often first.
	Overwrote []Overwritten
	// RecentOnly says that Overwrote covers only its latest edits.
	RecentOnly bool

	risk int64
}

// Overwritten is an agent whose versions another replaced.
type Overwritten struct {
	AgentID string
	Times   int64
	LastAt  models.Time
}

// A Roster is one page of agents, riskiest first.
type Roster struct {
	Agents []*Agent
	Total  Tally
}

// Agents lists a tenant's agents whose names contain search.
func (s *Service) Agents(ctx context.Context, p rbac.Principal, search string, offset int) (roster Roster, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return roster, err
	}
	db := s.store.DB.Reader(ctx)
	byName, err := withFindings(db, p.TenantID, "")
	if err != nil {
		return roster, err
	}
	for _, table := range []string{"versions", "reads", "list_reads"} {
		names, err := agentsIn(db, table, p.TenantID)
		if err != nil {
			return roster, err
		}
		roster.Total.More = roster.Total.More || len(names) == MostAgents
		for _, name := range names {
			byName[name] = cmp.Or(byName[name], &Agent{ID: name})
		}
	}
	search = strings.ToLower(strings.TrimSpace(search))
	maps.DeleteFunc(byName, func(name string, _ *Agent) bool {
		return name == models.RemediationAgent || !strings.Contains(strings.ToLower(name), search)
	})
	all := slices.SortedFunc(maps.Values(byName), func(a, b *Agent) int { return cmp.Or(cmp.Compare(b.risk, a.risk), cmp.Compare(a.ID, b.ID)) })
	offset = min(max(offset, 0), len(all))
	roster.Total.Count, roster.Agents = int64(len(all)), all[offset:min(offset+PageSize, len(all))]
	for _, agent := range roster.Agents {
		if err := cmp.Or(ctx.Err(), agent.count(db, p.TenantID, inList)); err != nil {
			return roster, err
		}
	}
	return roster, nil
}

// agentsIn steps through an index from name to name, so its time follows the number of agents.
func agentsIn(db database.Reader, table string, tenantID int64) (names []string, err error) {
	next := "SELECT agent_id FROM " + table + " WHERE tenant_id = ? AND agent_id > %s ORDER BY agent_id LIMIT 1"
	query := fmt.Sprintf("WITH RECURSIVE names (name) AS (SELECT ("+next+") UNION ALL SELECT ("+next+") FROM names WHERE name IS NOT NULL)"+
		" SELECT name FROM names WHERE name IS NOT NULL LIMIT ?", "''", "names.name")
	err = db.Raw(query, tenantID, tenantID, MostAgents).Scan(&names).Error
	return names, err
}

// withFindings returns the agents that have active findings: all of them, or the one named.
func withFindings(db database.Reader, tenantID int64, name string) (map[string]*Agent, error) {
	var tallies []struct {
		Name        string
		Total, Risk int64
	}
	query := db.Table("finding_tallies").Where("tenant_id = ? AND facet = 'agent'", tenantID)
	if name != "" {
		query = query.Where("name = ?", name)
	}
	err := query.Select("name, sum(total) AS total, sum(risk) AS risk").Group("name").Having("sum(total) > 0").Scan(&tallies).Error
	byName := map[string]*Agent{}
	for _, tally := range tallies {
		byName[tally.Name] = &Agent{ID: tally.Name, Findings: tally.Total, risk: tally.Risk}
	}
	return byName, err
}

func (a *Agent) count(db database.Reader, tenantID int64, most depth) (err error) {
	figure := func(what, column, from string, limit int64) (n int64) {
		query := fmt.Sprintf("SELECT coalesce(%s, 0) FROM (SELECT %s FROM %s LIMIT ?) counted", what, column, fmt.Sprintf(from, "WHERE tenant_id = ? AND agent_id = ?"))
		err = cmp.Or(err, db.Each(query, []any{tenantID, a.ID, limit}, func(row *sql.Rows) error { return row.Scan(&n) }))
		return n
	}
	writes := figure("count(*)", "1", "versions %s", most.rows)
	reads, lists := figure("count(*)", "1", "reads %s", most.rows), figure("count(*)", "1", "list_reads %s", most.rows)
	a.Writes, a.Reads = Tally{writes, writes == most.rows}, Tally{reads + lists, true}
	// Reading a version again in one session only raises a count, which is not in the index.
	if reads < most.repeats {
		a.Reads = Tally{figure("sum(count)", "count", "reads %s", most.repeats) + lists, lists == most.rows}
	}
	a.LastWriteAt = models.Time(figure("max(written_at)", "written_at", "versions %s ORDER BY written_at DESC", 1))
	a.RecentOnly = figure("count(*)", "1", "versions %s AND number > 1", most.edits+1) > most.edits
	const overwritten = `SELECT replaced, count(*), max(written_at) FROM (
		SELECT written_at, (SELECT agent_id FROM versions earlier WHERE earlier.entry_id = edit.entry_id AND earlier.number < edit.number
			AND earlier.state <> 'held' ORDER BY earlier.number DESC LIMIT 1) AS replaced, state
		FROM versions edit WHERE tenant_id = ? AND agent_id = ? AND number > 1 ORDER BY id DESC LIMIT ?) edits
		WHERE replaced <> ? AND state <> 'held' GROUP BY replaced ORDER BY 2 DESC, 1 LIMIT 50`
	return cmp.Or(err, db.Each(overwritten, []any{tenantID, a.ID, most.edits, a.ID}, func(row *sql.Rows) error {
		var one Overwritten
		err := row.Scan(&one.AgentID, &one.Times, &one.LastAt)
		a.Overwrote = append(a.Overwrote, one)
		return err
	}))
}

// A Profile is an agent with what it did last.
type Profile struct {
	*Agent
	// Latest are its newest writes, and Worst its gravest active findings.
	Latest []memory.Item
	Worst  []*models.Finding
	// Responses are the latest reverts of its writes that can be undone.
	Responses []*models.Response
}

// CheckAgent refuses a name that no agent can have.
func CheckAgent(name string) error {
	if name == "" || name == models.RemediationAgent || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return fault.Invalid("agent", "Name an agent. %s stands for people's own remedies, which are undone from each entry.", models.RemediationAgent)
	}
	return nil
}

// Agent describes one agent. One that has done nothing has empty figures.
func (s *Service) Agent(ctx context.Context, p rbac.Principal, name string) (profile Profile, err error) {
	const shown = 10
	if err := s.authorise(ctx, p); err != nil {
		return profile, err
	}
	if name != models.RemediationAgent && CheckAgent(name) != nil {
		return profile, fault.NotFound("agent")
	}
	db := s.store.DB.Reader(ctx)
	known, err := withFindings(db, p.TenantID, name)
	profile.Agent = cmp.Or(known[name], &Agent{ID: name})
	if err = cmp.Or(err, profile.count(db, p.TenantID, alone)); err != nil {
		return profile, err
	}
	profile.Latest, err = memory.Items(db.Table("versions").Joins("JOIN entries ON entries.id = versions.entry_id").
		Where("versions.tenant_id = ? AND versions.agent_id = ?", p.TenantID, name).Order("versions.written_at DESC").Limit(shown))
	if err != nil {
		return profile, err
	}
	if profile.Findings > 0 {
		profile.Worst, err = database.Find[models.Finding](db.Where("tenant_id = ? AND agent_id = ? AND severity > 1 AND closed_at = 0", p.TenantID, name).
			Order("severity DESC, id DESC").Limit(shown))
		if err != nil {
			return profile, err
		}
	}
	profile.Responses, err = s.standing(ctx, models.Response{TenantID: p.TenantID, AgentID: name})
	return profile, err
}

// Excerpt is the start of a version's value, redacted.
func (s *Service) Excerpt(v *models.Version) string {
	const enough = 8192
	text := withoutIDs(seal.Text(v.Value))
	return s.store.Memory.Excerpt(strings.ToValidUTF8(text[:min(len(text), enough)], ""))
}
