package memory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// A reading is the versions that one request gave an agent.
type reading struct {
	access *Access
	served []Served
	// credited is how many of the first have their recall count raised.
	credited int
	listed   bool
	at       models.Time
}

// Record notes that the agent was given these versions, and raises the recall count of the first
// credited of them. It returns once that is stored, so no read is missing from a blast radius.
func (a *Access) Record(served []Served, credited int) error {
	return a.RecordAt(0, served, credited)
}

// RecordAt is Record, backdated. It is for the operator's use, never a request's.
func (a *Access) RecordAt(at models.Time, served []Served, credited int) error {
	if len(served) == 0 {
		return nil
	}
	credited = min(credited, len(served))
	err := a.s.reads.Commit(&reading{access: a, served: served, credited: credited, at: at})
	for _, one := range served[:credited] {
		one.Entry.RecallCount++
	}
	return err
}

// recordList notes a list or a history as one row, which does not count towards contamination.
func (a *Access) recordList(served []Served) error {
	if len(served) == 0 {
		return nil
	}
	return a.s.reads.Commit(&reading{access: a, served: served, listed: true})
}

func (s *Service) commitReads(tx *database.Tx, readings []*reading) error {
	type reader struct {
		versionID      int64
		agent, session string
	}
	reads, recalls := map[reader]*models.Read{}, map[int64]int64{}
	spreading := map[*Access][]int64{}
	var lists []*models.ListRead
	var tenants, locks []int64
	for _, r := range readings {
		a, at := r.access, cmp.Or(r.at, tx.Now)
		if r.listed {
			lists, tenants = append(lists, r.asList(at)), append(tenants, models.TenantLock(a.TenantID))
			continue
		}
		for i, one := range r.served {
			key := reader{one.Version.ID, a.AgentID, a.SessionID}
			if reads[key] == nil {
				reads[key] = &models.Read{TenantID: a.TenantID, VersionID: key.versionID, AgentID: a.AgentID, SessionID: a.SessionID, EntryID: one.Entry.ID, FirstAt: at, LastAt: at}
			}
			reads[key].Count++
			spreads := doubtful(one.Version, a.policy) && one.Version.AgentID != a.AgentID
			if spreads {
				spreading[a] = append(spreading[a], one.Entry.ID)
			}
			if i < r.credited {
				recalls[one.Entry.ID]++
			}
			if tx.Postgres && (spreads || i < r.credited) {
				tenants, locks = append(tenants, models.TenantLock(a.TenantID)), append(locks, one.Entry.Lock())
			}
		}
	}
	if err := cmp.Or(tx.Share(tenants...), tx.Lock(locks...)); err != nil {
		return err
	}
	if err := forgetPurgedPaths(tx, lists); err != nil {
		return err
	}
	rows := slices.SortedFunc(maps.Values(reads), func(a, b *models.Read) int {
		return cmp.Or(cmp.Compare(a.VersionID, b.VersionID), cmp.Compare(a.AgentID, b.AgentID), cmp.Compare(a.SessionID, b.SessionID))
	})
	const again = "ON CONFLICT (version_id, agent_id, session_id) DO UPDATE SET count = reads.count + excluded.count, last_at = excluded.last_at"
	if err := cmp.Or(database.Insert(tx, rows, again), database.Insert(tx, lists, "")); err != nil {
		return err
	}
	for id, count := range recalls {
		if err := tx.Run("UPDATE entries SET recall_count = recall_count + ? WHERE id = ?", count, id); err != nil {
			return err
		}
	}
	for a, entryIDs := range spreading {
		if err := s.raiseContamination(tx, a, entryIDs); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) asList(at models.Time) *models.ListRead {
	a, path := r.access, r.served[0].Entry.EntityPath
	ids := make([]int64, len(r.served))
	for i, one := range r.served {
		if ids[i] = one.Version.ID; one.Entry.EntityPath != path {
			path = ""
		}
	}
	return &models.ListRead{TenantID: a.TenantID, NamespaceID: a.NamespaceID, EntityPath: path, AgentID: a.AgentID, SessionID: a.SessionID, ReadAt: at, VersionIDs: models.PackIDs(ids)}
}

func doubtful(v *models.Version, decided *policy.Policy) bool {
	return v.Confidence != nil && *v.Confidence <= decided.Thresholds.LowConfidence
}

func (s *Service) raiseContamination(tx *database.Tx, a *Access, entryIDs []int64) error {
	items, err := CurrentItems(tx.DB, a.TenantID, entryIDs)
	if err != nil {
		return err
	}
	found, err := s.contamination(tx.DB, items, a.policy)
	if err != nil || len(found) == 0 {
		return err
	}
	ledger, err := findings.Open(models.ForUpdate(tx.DB), slices.Collect(maps.Keys(found)))
	if err != nil {
		return err
	}
	for id, f := range found {
		ledger.Record(findings.Look{EntryID: id, Seen: []*models.Finding{f}, Written: true}, tx.Now)
	}
	return s.findings.Save(tx, ledger, "")
}

// contamination returns, by entry, a finding for each doubtful current value that enough agents
// have read. Writing the same value again keeps its readers, and those who wrote it are not counted.
func (s *Service) contamination(db *gorm.DB, items []Item, decided *policy.Policy) (map[int64]*models.Finding, error) {
	suspects := map[int64]Item{}
	for _, item := range items {
		if doubtful(item.Version, decided) && !decided.Allows(item.Entry.EntityPath, detectors.Contamination) {
			suspects[item.Version.ID] = item
		}
	}
	found := map[int64]*models.Finding{}
	for some := range slices.Chunk(slices.Collect(maps.Keys(suspects)), database.MaxList) {
		var counts []struct{ VersionID, Readers int64 }
		err := db.Raw(`SELECT current.id AS version_id, count(DISTINCT reads.agent_id) AS readers FROM versions current
			JOIN versions same ON same.entry_id = current.entry_id AND same.digest = current.digest JOIN reads ON reads.version_id = same.id
			WHERE current.id IN ? AND NOT EXISTS (SELECT 1 FROM versions own WHERE own.entry_id = current.entry_id AND own.digest = current.digest AND own.agent_id = reads.agent_id)
			GROUP BY current.id`, some).Scan(&counts).Error
		if err != nil {
			return nil, err
		}
		for _, count := range counts {
			item := suspects[count.VersionID]
			if m, ok := poisoning.Spread(*item.Version.Confidence, int(count.Readers), decided.Thresholds); ok && s.Intact(item) {
				m.Value = string(item.Version.Digest)
				f := s.Finding(item, models.OnReads, m)
				f.Excerpt = s.Excerpt(fmt.Sprintf("Confidence %.2g, read by %d agents: %s", *item.Version.Confidence, count.Readers, seal.Text(item.Version.Value)))
				found[item.Entry.ID] = f
			}
		}
	}
	return found, nil
}
