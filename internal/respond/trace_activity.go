package respond

import (
	"database/sql"
	"errors"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

var errEnough = errors.New("enough was loaded")

func (t *tracer) loadWrites(agent string, from models.Time, limit int) (versions []*models.Version, ended bool, err error) {
	query := "SELECT " + database.Columns[models.Version]("versions") + " FROM versions WHERE tenant_id = ? AND agent_id = ? AND written_at >= ? ORDER BY written_at LIMIT ?"
	err = t.db.Each(query, []any{t.Entry.TenantID, agent, from, limit}, func(row *sql.Rows) error {
		v := &models.Version{}
		if err := row.Scan(database.Targets(v)...); err != nil {
			return err
		}
		if !t.afford(len(v.Value) + len(v.Sealed)) {
			return errEnough
		}
		v.Extras, versions = nil, append(versions, v)
		return nil
	})
	if errors.Is(err, errEnough) {
		return versions, false, nil
	}
	return versions, len(versions) < limit, err
}

const activityColumns = "a.id, a.namespace_id, a.user_partition, a.kind, a.trace_id, a.agent_id, a.session_id, a.outcome_ref, a.outcome_type, a.created_at"

func (t *tracer) activities(query string, args ...any) (found []*models.Activity, err error) {
	err = t.db.Each("SELECT "+activityColumns+query, args, func(row *sql.Rows) error {
		a := &models.Activity{}
		found = append(found, a)
		return row.Scan(&a.ID, &a.NamespaceID, &a.UserPartition, &a.Kind, &a.TraceID, &a.AgentID, &a.SessionID, &a.OutcomeRef, &a.OutcomeType, &a.CreatedAt)
	})
	return found, err
}

func (t *tracer) loadActivities(agent string, from models.Time, limit int) ([]*models.Activity, bool, error) {
	if t.left.Outcomes == 0 || !t.afford(0) {
		return nil, false, nil
	}
	found, err := t.activities(" FROM activities a WHERE tenant_id = ? AND agent_id = ? AND created_at >= ? ORDER BY created_at LIMIT ?", t.Entry.TenantID, agent, from, limit)
	t.afford(128 * len(found))
	return found, len(found) < limit, err
}

// addCited adds the outcomes and traces that name sources. It returns, by source, the other
// versions that those name.
func (t *tracer) addCited(sources []*Write) (map[int64]map[int64]bool, error) {
	const citing = " FROM citations c JOIN activities a ON a.id = c.activity_id WHERE c.entry_id = ? AND c.version_id = ? ORDER BY c.activity_id LIMIT ?"
	beside := map[int64]map[int64]bool{}
	for _, source := range sources {
		found, err := t.activities(citing, source.Entry.ID, source.Version.ID, t.left.Outcomes+1)
		if err != nil {
			return nil, err
		}
		named := map[int64]bool{}
		for _, a := range found {
			t.addOutcome(&Outcome{Activity: a, Link: Cited, Source: source})
			cited, err := rowsOf[models.Citation](t.db, "SELECT "+database.Columns[models.Citation]("citations")+" FROM citations WHERE activity_id = ?", a.ID)
			if err != nil {
				return nil, err
			}
			for _, citation := range cited {
				named[citation.VersionID] = true
			}
		}
		beside[source.Version.ID] = named
	}
	return beside, nil
}

// addFollowing adds the outcomes and traces of the runs that made a reading.
func (t *tracer) addFollowing(reading *Reading) error {
	found, _, err := t.did.after(reading.AgentID, reading.starts())
	read := reading.Of.Entry
	for _, a := range found {
		sameRun, inferred := reading.includes(a.SessionID, a.CreatedAt)
		if sameRun && (!inferred || a.NamespaceID == read.NamespaceID && a.UserPartition == read.UserPartition) {
			t.addOutcome(&Outcome{Activity: a, Link: Followed, Source: reading.Of, Inferred: inferred})
		}
	}
	return err
}

func (t *tracer) addOutcome(o *Outcome) {
	if known := t.outcomes[o.ID]; known != nil {
		if known.Link == Followed && o.Link == Cited && (o.Source.Tainted || !known.Source.Tainted) {
			*known = *o
		}
		return
	}
	if t.left.Outcomes == 0 {
		return
	}
	t.outcomes[o.ID], t.Outcomes = o, append(t.Outcomes, o)
	if t.left.Outcomes--; t.left.Outcomes == 0 {
		t.cut("Only the first %d outcomes and traces are listed.", t.bounds.Outcomes)
	}
}
