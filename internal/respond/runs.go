package respond

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// RunWindow is how long after a read an agent counts as being in the same run, where the read or
// what came after it names no session.
const RunWindow = 30 * time.Minute

// Runs are the reads of one version by one agent, lists included.
type Runs struct {
	VersionID       int64
	AgentID         string
	Count           int64
	FirstAt, LastAt models.Time

	// began holds when each named session first read it.
	began map[string]models.Time
	// named and unnamed are the times of reading, in sessions with and without a name.
	named, unnamed []period
}

type period struct{ from, to models.Time }

func (r *Runs) add(read models.Read) {
	r.Count += read.Count
	r.FirstAt, r.LastAt = min(cmp.Or(r.FirstAt, read.FirstAt), read.FirstAt), max(r.LastAt, read.LastAt)
	// A row keeps only the first and last of its reads. Many reads close together are one long run.
	periods := []period{{read.FirstAt, read.LastAt}}
	if read.LastAt > read.FirstAt.Add(RunWindow*time.Duration(min(read.Count-1, 1<<20))) {
		periods = []period{{read.FirstAt, read.FirstAt}, {read.LastAt, read.LastAt}}
	}
	if read.SessionID == "" {
		r.unnamed = append(r.unnamed, periods...)
		return
	}
	if r.began == nil {
		r.began = map[string]models.Time{}
	}
	r.began[read.SessionID] = min(cmp.Or(r.began[read.SessionID], read.FirstAt), read.FirstAt)
	r.named = append(r.named, periods...)
}

// merged sorts periods and joins those that are one run.
func merged(periods []period) (joined []period) {
	slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a.from, b.from) })
	for _, next := range periods {
		if last := len(joined) - 1; last >= 0 && next.from <= joined[last].to.Add(RunWindow) {
			joined[last].to = max(joined[last].to, next.to)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

func soonAfter(periods []period, at models.Time) bool {
	i, _ := slices.BinarySearchFunc(periods, at+1, func(p period, at models.Time) int { return cmp.Compare(p.from, at) })
	return i > 0 && at <= periods[i-1].to.Add(RunWindow)
}

// includes reports whether something that the agent did belongs to a run that had read the version,
// and whether only the clock says so. Two sessions with different names are never one run.
func (r *Runs) includes(session string, at models.Time) (included, inferred bool) {
	if began, ok := r.began[session]; ok && at >= began {
		return true, false
	}
	included = soonAfter(r.unnamed, at) || session == "" && soonAfter(r.named, at)
	return included, included
}

// starts lists the times from which to look at what the agent did, earliest first.
func (r *Runs) starts() (starts []models.Time) {
	for _, p := range slices.Concat(r.named, r.unnamed) {
		starts = append(starts, p.from, p.to)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// ReadsOf finds who was given versions, by any door. It looks at up to most rows, and returns how
// many of those it did not need: if none, some reads may be missing.
func ReadsOf(ctx context.Context, db database.Reader, items []memory.Item, most int) (found []*Runs, spare int, err error) {
	type reader struct {
		versionID int64
		agent     string
	}
	type place struct {
		namespaceID int64
		path        string
	}
	byReader, wanted, since := map[reader]*Runs{}, map[int64]bool{}, map[place]models.Time{}
	note := func(read models.Read) {
		key := reader{read.VersionID, read.AgentID}
		if byReader[key] == nil {
			byReader[key] = &Runs{VersionID: read.VersionID, AgentID: read.AgentID}
			found = append(found, byReader[key])
		}
		byReader[key].add(read)
	}
	direct := "SELECT " + database.Columns[models.Read]("reads") + " FROM reads WHERE version_id = ? LIMIT ?"
	for _, item := range items {
		reads, err := rowsOf[models.Read](db, direct, item.Version.ID, most)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, 0, err
		}
		for _, read := range reads {
			note(*read)
		}
		most, wanted[item.Version.ID] = most-len(reads), true
		// A list of several paths is kept under the empty one.
		for _, path := range []string{item.Entry.EntityPath, ""} {
			at := place{item.Entry.NamespaceID, path}
			since[at] = min(cmp.Or(since[at], item.Version.StoredAt), item.Version.StoredAt)
		}
	}
	const lists = "SELECT agent_id, session_id, read_at, version_ids FROM list_reads WHERE namespace_id = ? AND entity_path = ? AND read_at >= ? ORDER BY read_at LIMIT ?"
	for _, at := range slices.SortedFunc(maps.Keys(since), func(a, b place) int { return cmp.Compare(b.path, a.path) }) {
		err := db.Each(lists, []any{at.namespaceID, at.path, since[at], most}, func(row *sql.Rows) error {
			var list models.ListRead
			err := row.Scan(&list.AgentID, &list.SessionID, &list.ReadAt, &list.VersionIDs)
			for _, id := range models.UnpackIDs(list.VersionIDs) {
				if wanted[id] {
					note(models.Read{VersionID: id, AgentID: list.AgentID, SessionID: list.SessionID, Count: 1, FirstAt: list.ReadAt, LastAt: list.ReadAt})
				}
			}
			most--
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return nil, 0, err
		}
	}
	for _, runs := range found {
		runs.named, runs.unnamed = merged(runs.named), merged(runs.unnamed)
	}
	return found, most, nil
}
