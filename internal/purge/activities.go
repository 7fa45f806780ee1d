package purge

import (
	"encoding/json"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

func (r *run) removeActivities(tx *database.Tx) (more bool, err error) {
	doomed := r.scope(tx.Table("activities"), "activities")
	if r.Kind == models.PurgePartition {
		doomed = doomed.Where("created_at <= ?", r.purge.FencedAt)
	}
	return removeSome(tx, "activities", doomed, &r.counts.Activities)
}

// An outline is what is kept of a trace or an outcome that rested on deleted memory: who did what
// and when, and what else it rested on. Its prose could restate the memory in any words.
type outline struct {
	ID          string    `json:"id,omitempty"`
	AgentID     string    `json:"agent_id"`
	SessionID   string    `json:"session_id"`
	OutcomeRef  string    `json:"outcome_ref,omitempty"`
	OutcomeType string    `json:"outcome_type,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	Entries     []cited   `json:"causal_entries"`
	EntryKeys   []string  `json:"causal_entry_keys,omitempty"`
	Purged      bool      `json:"purged"`
}

type cited struct {
	EntityPath string `json:"entity_path"`
	Key        string `json:"key"`
	Number     int64  `json:"version"`
}

// blankCiting cuts the activities that cite versions down to their outlines, as many as fit a step.
func (r *run) blankCiting(tx *database.Tx, versionIDs []int64) (more bool, err error) {
	var ids []int64
	err = tx.Table("versions CROSS JOIN citations").Where("versions.id IN ? AND citations.entry_id = versions.entry_id AND citations.version_id = versions.id", versionIDs).
		Distinct().Limit(stepRows).Pluck("citations.activity_id", &ids).Error
	if err != nil || len(ids) == 0 {
		return false, err
	}
	if err := tx.Exec("DELETE FROM citations WHERE activity_id IN ? AND version_id IN ?", ids, versionIDs).Error; err != nil {
		return false, err
	}
	activities, err := database.FindIn[models.Activity](tx.DB, "id IN ?", ids)
	if err != nil {
		return false, err
	}
	for _, activity := range activities {
		if activity.Body, err = outlineOf(tx, activity); err != nil {
			return false, err
		}
	}
	r.counts.Activities += int64(len(activities))
	return len(ids) == stepRows, database.Insert(tx, activities, database.Overwriting("body"))
}

func outlineOf(tx *database.Tx, activity *models.Activity) ([]byte, error) {
	kept := outline{
		ID: activity.TraceID, AgentID: activity.AgentID, SessionID: activity.SessionID, OutcomeRef: activity.OutcomeRef, OutcomeType: activity.OutcomeType,
		CreatedAt: activity.CreatedAt.Time(), Entries: []cited{}, Purged: true,
	}
	err := tx.Raw(`SELECT entries.entity_path, entries.key, versions.number FROM citations JOIN versions ON versions.id = citations.version_id
		JOIN entries ON entries.id = versions.entry_id WHERE citations.activity_id = ? ORDER BY versions.id`, activity.ID).Scan(&kept.Entries).Error
	if err != nil {
		return nil, err
	}
	if activity.Kind == models.OutcomeActivity {
		for _, entry := range kept.Entries {
			kept.EntryKeys = append(kept.EntryKeys, entry.EntityPath+"/"+entry.Key)
		}
	}
	return json.Marshal(kept)
}
