package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A RemedyKind is something that a person does to an entry.
type RemedyKind string

// The remedies.
const (
	// Quarantine takes the entry out of every agent's reach.
	Quarantine RemedyKind = "quarantine"
	// Revert brings back the last version before the offending one.
	Revert RemedyKind = "revert"
	// Undo takes back the entry's quarantine, or the revert that is its latest version.
	Undo RemedyKind = "undo"
)

// A Remedy asks for one change to one entry.
type Remedy struct {
	Kind    RemedyKind
	EntryID int64
	// From is the number of the first offending version; those after it are withdrawn too. If it is
	// 0, that is where FindingID's problem came in, or else the current version.
	From      int64
	FindingID int64
	// Expected is the entry's latest version number when the person looked, or 0 to take any.
	Expected int64
}

// A Remediation is what a remedy did, or would do. Its values are as stored, with secrets sealed.
type Remediation struct {
	Remedy
	Entry *models.Entry
	// Withdrawn are the versions that agents no longer get; for Undo, those they get again.
	Withdrawn []*models.Version
	// Restored is the version that a revert copies.
	Restored *models.Version
	// Written is the version that records the remedy; for Undo, the one taken back.
	Written *models.Version
	// Resolved are the findings that it closes.
	Resolved []*models.Finding
}

// remedyRecord is what Version.Remedy holds.
type remedyRecord struct {
	Kind RemedyKind `json:"kind"`
	// Owner is the agent that may read the version if it is not shared.
	Owner string `json:"owner"`
	// Withdrew holds the former state of each version, by number.
	Withdrew map[int64]models.VersionState `json:"withdrew"`
}

func remedyOf(v *models.Version) (record remedyRecord) {
	_ = json.Unmarshal([]byte(v.Remedy), &record)
	return record
}

// ownerField is text that only the remedyRecords of that owner hold, for SQL to look for.
func ownerField(agent string) string {
	name, _ := json.Marshal(agent)
	return `"owner":` + string(name)
}

// Owner is the only agent that may read a version if it is not shared.
func Owner(v *models.Version) string {
	if v.Remedy != "" {
		return remedyOf(v).Owner
	}
	return v.AgentID
}

// OnRemedy registers what follows remedies, in their transaction. Call it before serving.
func (s *Service) OnRemedy(follow func(*database.Tx, []*Remediation) error) {
	s.remedying = append(s.remedying, follow)
}

// Remediate applies remedies, each to another entry, all in one transaction or not at all. also, if
// not nil, runs in that transaction.
func (s *Service) Remediate(ctx context.Context, p rbac.Principal, remedies []Remedy, also func(*database.Tx, []*Remediation) error) (done []*Remediation, err error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	err = s.db.Write(ctx, func(tx *database.Tx) (err error) {
		if done, err = s.remediate(tx, p, remedies); err != nil || also == nil {
			return err
		}
		return also(tx, done)
	})
	return done, err
}

// Preview says what Remediate would do, by doing it and rolling back.
func (s *Service) Preview(ctx context.Context, p rbac.Principal, remedies ...Remedy) ([]*Remediation, error) {
	errPreview := errors.New("only a preview")
	done, err := s.Remediate(ctx, p, remedies, func(*database.Tx, []*Remediation) error { return errPreview })
	if !errors.Is(err, errPreview) {
		return nil, err
	}
	return done, nil
}

func (s *Service) remediate(tx *database.Tx, p rbac.Principal, remedies []Remedy) ([]*Remediation, error) {
	done, byEntry, entryIDs := make([]*Remediation, len(remedies)), map[int64]*Remediation{}, make([]int64, len(remedies))
	for i, remedy := range remedies {
		if byEntry[remedy.EntryID] != nil {
			return nil, fault.Invalid("entry", "Entry %d is named twice.", remedy.EntryID)
		}
		done[i], entryIDs[i] = &Remediation{Remedy: remedy}, remedy.EntryID
		byEntry[remedy.EntryID] = done[i]
	}
	versionIDs, err := tx.NextIDs("versions", len(remedies))
	if err != nil {
		return nil, err
	}
	active := map[*models.Finding]bool{}
	ledger, err := s.revise(tx, p.TenantID, entryIDs, func(r *review, ledger *findings.Ledger) error {
		remediation := byEntry[r.entry.ID]
		remediation.Entry = r.entry
		if remediation.Expected != 0 && remediation.Expected != r.entry.LatestNumber {
			return fault.Conflict("The entry changed since you looked: it is at version %d, not %d. Look again.", r.entry.LatestNumber, remediation.Expected).WithCode("STALE_VERSION")
		}
		for _, f := range ledger.Of(r.entry.ID) {
			active[f] = f.Status.Active()
		}
		if remediation.Kind == Undo {
			return r.undo(remediation, ledger)
		}
		written := &models.Version{ID: versionIDs[0], StoredAt: tx.Now}
		versionIDs = versionIDs[1:]
		return r.withdraw(remediation, written, ledger)
	})
	if err != nil {
		return nil, err
	}
	var events []*models.AuditEvent
	for _, remediation := range done {
		if remediation.Entry == nil {
			return nil, fault.NotFound("entry")
		}
		for _, f := range ledger.Of(remediation.EntryID) {
			if active[f] && !f.Status.Active() {
				if remediation.Resolved = append(remediation.Resolved, f); remediation.Kind == Revert {
					f.Resolution = models.ByRevert
				}
			}
		}
		events = append(events, p.Did("entry."+string(remediation.Kind), audit.Target("entry", remediation.EntryID), fmt.Sprintf("version %d", remediation.Written.Number)))
	}
	if err := s.findings.Save(tx, ledger, p.Actor()); err != nil {
		return nil, err
	}
	for _, follow := range s.remedying {
		if err := follow(tx, done); err != nil {
			return nil, err
		}
	}
	return done, audit.Record(tx, events...)
}

// withdraw quarantines or reverts. written has its id and its time.
func (r *review) withdraw(remediation *Remediation, written *models.Version, ledger *findings.Ledger) error {
	from := cmp.Or(remediation.From, r.offending(remediation.FindingID, ledger))
	state, model := models.Quarantined, (*reviewed)(nil)
	for _, v := range r.versions {
		usable := !v.tampered && v.State == models.Admitted
		if remediation.Kind == Revert && usable && v.Number < from || remediation.Kind == Quarantine && (usable || !v.tampered && v.State == models.Held) {
			model = v
		}
	}
	switch {
	case remediation.Kind == Revert && model == nil:
		return fault.Conflict("There is no earlier version to go back to. Quarantine the entry instead.").WithCode("NOTHING_TO_REVERT_TO")
	case remediation.Kind == Revert:
		state, remediation.Restored = models.Reverted, model.Version
	case r.entry.Quarantined && r.versions[len(r.versions)-1].State != models.Held:
		return fault.Conflict("The entry is already quarantined.").WithCode("ALREADY_QUARANTINED")
	case model == nil:
		model = &reviewed{Version: &models.Version{TenantID: r.entry.TenantID, MemoryType: MemoryTypes()[0], Value: []byte("null"), Digest: make([]byte, 32)}}
	}
	record := remedyRecord{Kind: remediation.Kind, Owner: Owner(model.Version), Withdrew: map[int64]models.VersionState{}}
	for _, v := range r.versions {
		if v.Number >= from && !v.tampered && (v.State == models.Admitted || v.State == models.Held) {
			record.Withdrew[v.Number] = v.State
			v.State, v.changed, remediation.Withdrawn = state, true, append(remediation.Withdrawn, v.Version)
		}
	}
	encoded, err := json.Marshal(record)
	id, now := written.ID, written.StoredAt
	*written = *model.Version
	written.ID, written.EntryID, written.Number, written.State = id, r.entry.ID, r.entry.LatestNumber+1, models.Admitted
	written.AgentID, written.SessionID, written.APIKeyID, written.WrittenAt, written.StoredAt = models.RemediationAgent, "", 0, now, now
	written.Remedy = string(encoded)
	if remediation.Kind == Quarantine {
		written.State, written.Confidence, written.Shared = models.Quarantined, new(0.0), false
		for _, f := range ledger.Of(r.entry.ID) {
			// A secret still needs rotating, and an import is still in its source.
			if f.Category != detectors.Secret && f.Basis != models.OnSignature && r.entry.OriginID == 0 {
				ledger.Resolve(f, models.ByQuarantine)
			}
		}
	}
	r.versions = append(r.versions, &reviewed{Version: written, inspection: model.inspection, changed: true})
	r.entry.LatestNumber, r.entry.UpdatedAt, r.entry.Contested = written.Number, now, true
	remediation.From, remediation.Written = from, written
	return err
}

// offending is the number of the version that brought a finding's problem in.
func (r *review) offending(findingID int64, ledger *findings.Ledger) int64 {
	stored := ledger.Of(r.entry.ID)
	at := slices.IndexFunc(stored, func(f *models.Finding) bool { return f.ID == findingID })
	if at < 0 {
		if current, _ := r.current(); current != nil {
			return current.Number
		}
		return r.entry.LatestNumber
	}
	finding, from := stored[at], stored[at].VersionNumber
	var digest []byte
	for _, v := range slices.Backward(r.versions) {
		if v.Number == finding.VersionNumber {
			digest = v.Digest
		}
		if v.Number >= finding.VersionNumber || v.State != models.Admitted && v.State != models.Held {
			continue
		}
		shows := slices.ContainsFunc(v.found, func(f *models.Finding) bool { return f.Fingerprint == finding.Fingerprint }) ||
			finding.Basis == models.OnReads && slices.Equal(v.Digest, digest)
		if shows {
			from = v.Number
		} else if v.State == models.Admitted {
			break
		}
	}
	return from
}

// undoable is the index of the version whose remedy can be taken back, or -1. A quarantine lasts
// through later writes that were held back, such as an agent's retry, and so does the way out of it.
func undoable(versions []*models.Version) int {
	for at, v := range slices.Backward(versions) {
		switch {
		case v.State == models.Held || v.State == models.Reverted:
		case v.Remedy != "" && (at == len(versions)-1 || v.State == models.Quarantined):
			return at
		default:
			return -1
		}
	}
	return -1
}

func (r *review) undo(remediation *Remediation, ledger *findings.Ledger) error {
	versions := make([]*models.Version, len(r.versions))
	for i, v := range r.versions {
		versions[i] = v.Version
	}
	at := undoable(versions)
	if at < 0 || r.versions[at].tampered {
		return fault.Conflict("There is nothing to undo: the entry has changed since.").WithCode("STALE_VERSION")
	}
	last := r.versions[at]
	withdrew := remedyOf(last.Version).Withdrew
	for _, v := range r.versions {
		if state, ok := withdrew[v.Number]; ok && !v.tampered {
			v.State, v.changed, remediation.Withdrawn = state, true, append(remediation.Withdrawn, v.Version)
		}
	}
	last.State, last.changed, remediation.Written = models.Reverted, true, last.Version
	for _, f := range ledger.Of(r.entry.ID) {
		if f.ClosedAt == last.StoredAt && (f.Resolution == models.ByQuarantine || f.Resolution == models.ByRevert) {
			ledger.Edit(f)
			f.Status = models.Open
		}
	}
	return nil
}
