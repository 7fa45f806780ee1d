package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Record is an entry as an outside store holds it. Secrets in its names are masked for good: see
// CleanName.
type Record struct {
	EntityPath, Key string
	// SourceID is shared by the records of one long text, and may be empty.
	SourceID string
	// Revisions run oldest first. With none, the entry is recorded as gone from its source.
	Revisions []Revision
}

// A Revision is one value of a record. What the store does not say is left zero.
type Revision struct {
	// Value is JSON. seal.Quote makes one from text.
	Value              []byte
	Confidence         *float64
	MemoryType         string
	Shared             *bool
	Extras             []byte
	Trust              float64
	AgentID, SessionID string
	WrittenAt          models.Time
}

// Imported says what became of a record.
type Imported struct {
	// EntryID is 0 if the record has no entry.
	EntryID int64
	// Added counts the new versions, and Findings their findings.
	Added, Findings int
	// Err is why a revision was refused. The others were stored.
	Err error
}

// Import stores what is new in some records, each of another entry, in one transaction: a few
// hundred keep it short. originID names the outside store, and is not 0. also, if not nil, runs in
// the same transaction.
func (a *Access) Import(ctx context.Context, originID int64, records []Record, also func(*database.Tx, []Imported) error) (results []Imported, err error) {
	if err := rbac.Require(ctx, a.s.db, a.Principal, rbac.WriteMemory); err != nil {
		return nil, err
	}
	addresses := make([]models.Address, len(records))
	for i, record := range records {
		addresses[i] = a.address(a.s.CleanName(record.EntityPath), a.s.CleanName(record.Key))
	}
	err = a.retrying(ctx, func() error {
		planned, drafts, err := a.planImport(ctx, originID, addresses, records)
		all := slices.Concat(drafts...)
		if results = planned; err != nil || len(all) == 0 && also == nil {
			return err
		}
		return a.s.db.Write(ctx, func(tx *database.Tx) error {
			results = slices.Clone(planned)
			if err := a.commitImport(tx, originID, all, drafts, results); err != nil || also == nil {
				return err
			}
			return also(tx, results)
		})
	})
	return results, err
}

func (a *Access) commitImport(tx *database.Tx, originID int64, all []*draft, drafts [][]*draft, results []Imported) error {
	if len(all) == 0 {
		return a.Hold(tx)
	}
	if err := a.s.commit(tx, all); err != nil {
		return err
	}
	added := 0
	for i, ofRecord := range drafts {
		for _, d := range ofRecord {
			switch {
			case errors.Is(d.err, errMoved):
				return d.err
			case d.err != nil:
				results[i].Err = d.err
			default:
				added++
				results[i].Added++
				results[i].EntryID, results[i].Findings = d.written.Entry.ID, results[i].Findings+len(d.written.Findings)
			}
		}
	}
	return audit.Record(tx, a.Did("memory.import", audit.Target("source", originID), fmt.Sprintf("%d versions", added)))
}

// planImport scans and seals, on all cores, the revisions that are not stored yet.
func (a *Access) planImport(ctx context.Context, originID int64, addresses []models.Address, records []Record) ([]Imported, [][]*draft, error) {
	stored, err := atAddresses(a.s.db.Reader(ctx), addresses)
	if err != nil {
		return nil, nil, err
	}
	results, drafts := make([]Imported, len(records)), make([][]*draft, len(records))
	var workers errgroup.Group
	for worker, count := 0, runtime.GOMAXPROCS(0); worker < count; worker++ {
		workers.Go(func() error {
			for i := worker; i < len(records); i += count {
				last, err := a.lastFromSource(ctx, stored[addresses[i]])
				if err != nil {
					return err
				}
				results[i], drafts[i] = a.planRecord(originID, addresses[i], records[i], last)
			}
			return nil
		})
	}
	return results, drafts, workers.Wait()
}

// lastFromSource looks past remedies, so that importing an unchanged file again undoes none.
func (a *Access) lastFromSource(ctx context.Context, item Item) (Item, error) {
	if item.Entry == nil || item.Version.Number == item.Entry.LatestNumber && item.Version.Remedy == "" {
		return item, nil
	}
	versions, err := database.Find[models.Version](a.s.db.Read(ctx).Where("entry_id = ? AND remedy = ''", item.Entry.ID).Order("number DESC").Limit(1))
	if len(versions) > 0 {
		item.Version = versions[0]
	}
	return item, err
}

func (a *Access) planRecord(originID int64, address models.Address, record Record, last Item) (result Imported, drafts []*draft) {
	var revision int64
	if last.Entry != nil {
		result.EntryID, revision = last.Entry.ID, last.Entry.Revision
	}
	revisions, gone := record.Revisions, len(record.Revisions) == 0
	if gone {
		if last.Entry == nil || last.Version.State == models.Gone {
			return result, nil
		}
		revisions = []Revision{{}}
	} else if last.Entry != nil {
		revisions = revisions[a.known(revisions, last):]
	}
	for _, r := range revisions {
		d, value, err := a.outline(Write{
			EntityPath: address.EntityPath, Key: address.Key, Value: r.Value, Confidence: r.Confidence, MemoryType: r.MemoryType, Shared: r.Shared,
			Extras: r.Extras, SourceID: a.s.CleanName(record.SourceID), Trust: r.Trust, WrittenAt: r.WrittenAt,
		})
		if err == nil {
			d.Entry.OriginID, d.basedOn = originID, revision
			// Who imported a version says nothing of who wrote it.
			d.Version.KeyLineage, d.Version.AgentID, d.Version.SessionID = 0, a.s.CleanName(r.AgentID), a.s.CleanName(r.SessionID)
			if isRemediation(r.AgentID) {
				d.Version.AgentID = "imported " + models.RemediationAgent
			}
			if gone {
				d.Version.State, d.Version.Value, d.Version.Digest = models.Gone, value, a.s.digest(address, nil)
				d.Version.SourceID = DigestSource(d.Version)
			} else {
				err = d.seal(value, nil)
			}
		}
		if err != nil {
			result.Err = err
			continue
		}
		drafts = append(drafts, d)
	}
	return result, drafts
}

// known counts the revisions up to the one that was stored last.
func (a *Access) known(revisions []Revision, last Item) int {
	v := last.Version
	same := func(r Revision) bool {
		return bytes.Equal(a.s.digest(last.Entry.Address, bytes.TrimSpace(r.Value)), v.Digest) &&
			(r.Confidence == nil || v.Confidence != nil && *r.Confidence == *v.Confidence) &&
			(r.Shared == nil || *r.Shared == v.Shared) && (!slices.Contains(MemoryTypes(), r.MemoryType) || r.MemoryType == v.MemoryType)
	}
	// A history may come back to an earlier value, so the same place is tried first.
	if at := int(v.Number) - 1; at < len(revisions) && same(revisions[at]) {
		return at + 1
	}
	for at, r := range slices.Backward(revisions) {
		if same(r) {
			return at + 1
		}
	}
	if v.State == models.Gone && len(revisions) > 0 {
		return len(revisions) - 1
	}
	return 0
}
