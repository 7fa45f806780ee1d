package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// mostCited bounds the entries that one outcome or trace names.
const mostCited = 1000

// An Outcome is how an agent's task ended, and the entries that it rested on.
type Outcome struct {
	Ref, Type string
	// Cites name entries as entity_path/key.
	Cites []string
	// Body is the JSON object that the agent sent.
	Body []byte
}

// OutcomeTypes lists the ways a task can end: four, and another name for each.
func OutcomeTypes() []string {
	return []string{"success", "minor_failure", "failure", "critical_failure", "clean_deploy", "regression", "p2_incident", "p1_incident"}
}

// RecordOutcome stores an outcome for the blast radius. It changes no confidence. It counts the
// cited entries that exist, and returns them if the caller may read.
func (s *Service) RecordOutcome(ctx context.Context, caller Caller, outcome Outcome) (affected int, served []Served, err error) {
	a, err := s.Admit(ctx, caller, rbac.WriteMemory)
	if err != nil {
		return 0, nil, err
	}
	switch {
	case outcome.Ref == "":
		return 0, nil, fault.Invalid("outcome_ref", "outcome_ref is required.")
	case !slices.Contains(OutcomeTypes(), outcome.Type):
		return 0, nil, fault.Invalid("outcome_type", "outcome_type must be one of %s.", strings.Join(OutcomeTypes(), ", "))
	}
	var cites []citation
	for _, cited := range outcome.Cites {
		cites = append(cites, citation{readings: Readings(strings.Split(cited, "/"))})
	}
	items, err := a.resolve(ctx, cites)
	if err != nil {
		return 0, nil, err
	}
	items = distinct(items)
	body, err := s.checkJSON("The outcome", outcome.Body)
	if err == nil {
		err = a.storeActivity(ctx, &models.Activity{Kind: models.OutcomeActivity, OutcomeRef: outcome.Ref, OutcomeType: outcome.Type, Body: body}, items)
	}
	if err != nil {
		return 0, nil, err
	}
	if served, _, err = a.Pass(ctx, items); err != nil || !caller.Can(rbac.ReadMemory) {
		return len(served), nil, err
	}
	for _, one := range served {
		one.Entry.OutcomeCount++
	}
	return len(served), served, a.recordList(served)
}

// Readings lists the ways to split segments into an entity path and a key, likeliest first.
func Readings(segments []string) (readings []Name) {
	const most = 8
	for cut := len(segments) - 1; cut > 0 && len(readings) < most; cut-- {
		readings = append(readings, Name{strings.Join(segments[:cut], "/"), strings.Join(segments[cut:], "/")})
	}
	return readings
}

// A citation names an entry, and one of its versions or else 0.
type citation struct {
	readings []Name
	number   int64
}

// resolve finds the version that each citation means, or leaves its item empty. Where it names
// none, that is the one the agent last read, or else the current one.
func (a *Access) resolve(ctx context.Context, cites []citation) ([]Item, error) {
	if len(cites) > mostCited {
		return nil, fault.TooLarge("causal_entries", "An outcome or a trace can name up to %d entries.", mostCited)
	}
	items := make([]Item, len(cites))
	for i, cited := range cites {
		item, err := a.find(ctx, cited.readings)
		if err != nil {
			return nil, err
		}
		if items[i] = item; item.Entry == nil || cited.number == item.Version.Number || item.Entry.LatestNumber == 1 && cited.number == 0 {
			continue
		}
		query := a.s.db.Read(ctx).Where("versions.entry_id = ?", item.Entry.ID).Limit(1)
		if cited.number != 0 {
			query, items[i] = query.Where("number = ?", cited.number), Item{}
		} else {
			query = query.Joins("JOIN reads ON reads.version_id = versions.id AND reads.agent_id = ?", a.AgentID).Order("reads.last_at DESC")
		}
		versions, err := database.Find[models.Version](query)
		if err != nil {
			return nil, err
		}
		if len(versions) > 0 {
			items[i] = Item{item.Entry, versions[0]}
		}
	}
	return items, nil
}

func distinct(items []Item) []Item {
	seen := map[int64]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool {
		if item.Entry == nil || seen[item.Version.ID] {
			return true
		}
		seen[item.Version.ID] = true
		return false
	})
}

func (a *Access) storeActivity(ctx context.Context, activity *models.Activity, cited []Item) error {
	activity.Fence, activity.AgentID, activity.SessionID = a.Fence, a.AgentID, a.SessionID
	activity.OutcomeRef, activity.OutcomeType, activity.Body = a.s.CleanName(activity.OutcomeRef), a.s.CleanName(activity.OutcomeType), a.s.Scrub(activity.Body)
	ids := make([]int64, len(cited))
	for i, item := range cited {
		ids[i] = item.Entry.ID
	}
	err := a.s.db.Write(ctx, func(tx *database.Tx) error {
		if err := a.Hold(tx); err != nil {
			return err
		}
		entries, err := LockEntries(tx, a.TenantID, ids)
		if err != nil {
			return err
		}
		activity.ID, activity.CreatedAt = 0, tx.Now
		if err := tx.Create(activity).Error; err != nil {
			return err
		}
		var citations []*models.Citation
		for _, item := range cited {
			if slices.ContainsFunc(entries, func(entry *models.Entry) bool { return entry.ID == item.Entry.ID }) {
				citations = append(citations, &models.Citation{TenantID: a.TenantID, EntryID: item.Entry.ID, VersionID: item.Version.ID, ActivityID: activity.ID})
			}
		}
		if activity.Kind == models.OutcomeActivity && len(ids) > 0 {
			if err := tx.Exec("UPDATE entries SET outcome_count = outcome_count + 1 WHERE id IN ?", ids).Error; err != nil {
				return err
			}
		}
		return database.Insert(tx, citations, "")
	})
	if errors.Is(err, gorm.ErrDuplicatedKey) {
		return fault.Conflict("Another trace has this id. Send this one with a new id, or with none.").WithCode(traceExists)
	}
	return err
}

// An ActivityQuery asks for outcomes or traces, newest first.
type ActivityQuery struct {
	// EntityPath keeps those that cite an entry of that path.
	EntityPath, AgentID, OutcomeType string
	Since, Until                     models.Time
	Limit, Offset                    int
	// Before is the id of the last one on the previous page, or 0.
	Before int64
}

// Outcomes lists the outcomes of a caller's namespace.
func (s *Service) Outcomes(ctx context.Context, caller Caller, query ActivityQuery) ([]*models.Activity, error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	outcomes, _, err := a.activities(ctx, models.OutcomeActivity, query)
	return outcomes, err
}

func (a *Access) activities(ctx context.Context, kind string, q ActivityQuery) (found []*models.Activity, more bool, err error) {
	const usual, most = 100, 1000
	limit, err := bounded(q.Limit, usual)
	if err = cmp.Or(err, a.s.checkSpelling(name{"entity_path", q.EntityPath}, name{"agent_id", q.AgentID}, name{"outcome_type", q.OutcomeType})); err != nil {
		return nil, false, err
	}
	limit = min(limit, most)
	query := between(a.Fence.Within(a.s.db.Read(ctx), "activities").Where("kind = ?", kind), "created_at", q.Since, q.Until)
	if q.EntityPath != "" {
		cited := Under(a.Fence.Within(a.s.db.Read(ctx).Table("entries"), "entries"), q.EntityPath, false).Joins("JOIN citations ON citations.entry_id = entries.id")
		query = query.Where("activities.id IN (?)", cited.Select("citations.activity_id"))
	}
	if q.AgentID != "" {
		query = query.Where("agent_id = ?", q.AgentID)
	}
	if q.OutcomeType != "" {
		query = query.Where("outcome_type = ?", q.OutcomeType)
	}
	if q.Before != 0 {
		query = query.Where("activities.id < ?", q.Before)
	}
	found, err = database.Find[models.Activity](query.Order("activities.id DESC").Limit(limit + 1).Offset(q.Offset))
	return found[:min(len(found), limit)], len(found) > limit, err
}
