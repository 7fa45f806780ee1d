package memory

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
)

const blockedCode = "BLOCKED_BY_POLICY"

// A batch is the drafts of one transaction, on their way to being rows.
type batch struct {
	s      *Service
	tx     *database.Tx
	ledger *findings.Ledger
	open   map[models.Address]*openEntry

	entryIDs, versionIDs []int64

	touched  []*openEntry
	versions []*models.Version
	copies   []*models.CredentialCopy
	events   []*models.AuditEvent
}

// An openEntry is an entry as the batch has left it so far.
type openEntry struct {
	Current
	// loadedAt is its revision when the batch began.
	loadedAt int64
	// earlier are its stored versions that bear on an edit, once loaded; added are the batch's.
	earlier, added []*models.Version
	reindex        bool
}

// commit is the one way in. It stores each draft, or sets its err.
func (s *Service) commit(tx *database.Tx, drafts []*draft) error {
	b, err := s.beginBatch(tx, drafts)
	if err != nil {
		return err
	}
	for _, d := range drafts {
		if d.err == nil {
			if err := b.add(d); err != nil {
				return err
			}
		}
	}
	return b.store()
}

func (s *Service) beginBatch(tx *database.Tx, drafts []*draft) (*batch, error) {
	var tenants, locks, existing []int64
	addresses := make([]models.Address, len(drafts))
	for i, d := range drafts {
		if addresses[i] = d.Entry.Address; tx.Postgres {
			tenants, locks = append(tenants, models.TenantLock(d.Entry.TenantID)), append(locks, d.Entry.Lock())
		}
	}
	if err := cmp.Or(tx.Share(tenants...), tx.Lock(locks...)); err != nil {
		return nil, err
	}
	if err := s.checkFences(tx, drafts); err != nil {
		return nil, err
	}
	stored, err := atAddresses(tx.Reader(), addresses)
	if err != nil {
		return nil, err
	}
	b := &batch{s: s, tx: tx, open: make(map[models.Address]*openEntry, len(drafts))}
	for _, address := range addresses {
		if b.open[address] != nil {
			continue
		}
		if item, ok := stored[address]; ok {
			b.open[address] = &openEntry{Current: Current{Item: Item{item.Entry, item.current()}}, loadedAt: item.Entry.Revision}
			existing = append(existing, item.Entry.ID)
		} else {
			b.open[address] = &openEntry{Current: Current{Item: Item{Entry: &models.Entry{Address: address}}, New: true}}
		}
	}
	if b.entryIDs, err = tx.NextIDs("entries", len(b.open)-len(existing)); err != nil {
		return nil, err
	}
	if b.versionIDs, err = tx.NextIDs("versions", len(drafts)); err != nil {
		return nil, err
	}
	b.ledger, err = findings.Open(models.ForUpdate(tx.DB), existing)
	return b, err
}

// checkFences refuses the drafts whose namespace, policy or source moved since they were admitted.
func (s *Service) checkFences(tx *database.Tx, drafts []*draft) error {
	byFence := map[models.Fence][]*draft{}
	for _, d := range drafts {
		byFence[d.access.Fence] = append(byFence[d.access.Fence], d)
	}
	for fence, drafts := range byFence {
		state, err := namespaceNow(tx.Reader(), fence)
		if err != nil {
			return err
		}
		var purged map[string]models.Time
		if state.tombstones {
			var sources []string
			for _, d := range drafts {
				sources = append(sources, d.sources()...)
			}
			if purged, err = s.purgeTimes(tx.Reader(), fence, sources...); err != nil {
				return err
			}
		}
		for _, d := range drafts {
			d.written, d.err = Written{}, state.admits(fence)
			switch {
			case d.err != nil:
			case d.policy.Revision != state.policyRevision:
				d.err = errMoved
			case len(purged) > 0:
				d.err = d.buried(purged)
			}
		}
	}
	return nil
}

func (b *batch) add(d *draft) error {
	open := b.open[d.Entry.Address]
	entry := open.Entry
	switch {
	case d.basedOn >= 0 && d.basedOn != open.loadedAt:
		d.err = errMoved
		return nil
	case d.ifNew && entry.ID != 0:
		d.written = Written{Served: Served{Item: Item{Entry: new(*entry)}}, Unchanged: true}
		return nil
	}
	v := new(*d.Version)
	v.ID, v.Number, v.State = b.versionIDs[0], entry.LatestNumber+1, cmp.Or(v.State, models.Admitted)
	v.StoredAt, v.WrittenAt = b.tx.Now, cmp.Or(v.WrittenAt, b.tx.Now)
	item := Item{entry, v}

	contested := entry.Contested || entry.ID != 0 && !sameAuthor(open.Version, v)
	seen, unjudged := slices.Clone(d.found), int64(0)
	if contested && v.State != models.Gone {
		history, err := open.history(b.tx)
		if err != nil {
			return err
		}
		var edits []*models.Finding
		edits, unjudged = b.s.edits(entry, append(slices.Clone(history), v), d.policy)
		if evasion := b.s.evasion(item, history); evasion != nil {
			edits = append(edits, evasion)
		}
		seen = append(seen, edits...)
	}
	ofThisVersion := func(f *models.Finding) bool { return f.Basis == models.OnValue || f.VersionID == v.ID }
	dismissed := b.ledger.Dismissed(entry.ID)
	action, cause := strictest(seen, d.policy, func(f *models.Finding) bool { return ofThisVersion(f) && !dismissed[f.Fingerprint] })
	switch action {
	case rules.Block:
		d.err = fault.Invalid("value", "Blocked by policy: %s. Nothing was stored.", cause.Title).WithCode(blockedCode)
		refusal := d.access.Did("memory.blocked", audit.Target("namespace", entry.NamespaceID), cause.Type)
		refusal.Denied = true
		b.events = append(b.events, refusal)
		return nil
	case rules.Quarantine:
		v.State = models.Held
	}

	b.append(open, d, v)
	entry.Contested = contested || v.State != models.Admitted
	look := findings.Look{EntryID: entry.ID, Written: true, Covers: coveredByWrite(d, open, v, unjudged)}
	for _, f := range seen {
		if !ofThisVersion(f) {
			look.Seen = append(look.Seen, f)
		} else if v.State != models.Held || !b.shownByCurrent(entry, f) || holds(f, d.policy) {
			f = on(item, f)
			f.FirstSeen, f.LastSeen = d.foundAt(), d.foundAt()
			look.Seen = append(look.Seen, f)
		}
	}
	if v.State == models.Admitted {
		open.Version = v
	}
	recorded := slices.DeleteFunc(b.ledger.Record(look, b.tx.Now), func(f *models.Finding) bool { return f.VersionID != v.ID })
	b.copies = append(b.copies, b.s.copies(item, d.pieces, d.policy, dismissed)...)
	item.Entry = new(*entry)
	d.written = Written{Served: b.s.serve(item, d.pieces, d.policy, dismissed), Action: action, Findings: recorded}
	return nil
}

// foundAt is when a draft's findings count as seen: a backdated write's time, and otherwise now.
func (d *draft) foundAt() models.Time {
	if d.Entry.OriginID != 0 {
		return 0
	}
	return d.Version.WrittenAt
}

func sameAuthor(a, b *models.Version) bool {
	return a != nil && a.AgentID != "" && a.AgentID == b.AgentID && a.KeyLineage == b.KeyLineage
}

func (b *batch) shownByCurrent(entry *models.Entry, seen *models.Finding) bool {
	return slices.ContainsFunc(b.ledger.Of(entry.ID), func(f *models.Finding) bool {
		return f.VersionID == entry.CurrentVersionID && f.Fingerprint == seen.Fingerprint
	})
}

// actionOn says what policy does about a finding.
func actionOn(f *models.Finding, decided *policy.Policy) rules.Action {
	if f.Basis == models.OnQuarantine {
		return rules.Quarantine
	}
	if f.Basis != models.OnValue && f.Basis != models.OnEdit {
		return rules.Flag
	}
	return decided.Action(policy.OfFinding(f))
}

func holds(f *models.Finding, decided *policy.Policy) bool {
	return policy.AtLeast(actionOn(f, decided), rules.Quarantine)
}

func strictest(found []*models.Finding, decided *policy.Policy, counts func(*models.Finding) bool) (action rules.Action, cause *models.Finding) {
	for _, f := range found {
		if its := actionOn(f, decided); counts(f) && !policy.AtLeast(action, its) {
			action, cause = its, f
		}
	}
	return action, cause
}

// coveredByWrite says which findings a new version resolves by not showing them.
func coveredByWrite(d *draft, open *openEntry, v *models.Version, unjudged int64) func(*models.Finding) bool {
	imported, previous := d.Entry.OriginID != 0, open.Version
	return func(f *models.Finding) bool {
		switch {
		case f.Basis == models.OnSignature:
			return false
		case v.State == models.Gone:
			return true
		case f.Held:
			// What is held of an import matters only while its source still shows it.
			return imported
		case v.State == models.Held:
			return false
		case f.Basis == models.OnEdit:
			return f.VersionNumber > unjudged
		case f.Basis == models.OnReads:
			return previous == nil || string(previous.Digest) != string(v.Digest) || !doubtful(v, d.policy)
		}
		return f.Basis != models.OnPath
	}
}

// append gives a version its place in an entry.
func (b *batch) append(open *openEntry, d *draft, v *models.Version) {
	entry := open.Entry
	if entry.ID == 0 {
		entry.ID, entry.CreatedAt, b.entryIDs = b.entryIDs[0], v.WrittenAt, b.entryIDs[1:]
	}
	if len(open.added) == 0 {
		b.touched = append(b.touched, open)
	}
	v.EntryID, b.versionIDs = entry.ID, b.versionIDs[1:]
	b.s.Sign(Item{entry, v})
	b.versions, open.added = append(b.versions, v), append(open.added, v)
	entry.Revision++
	entry.LatestNumber, entry.UpdatedAt, entry.OriginID = v.Number, v.WrittenAt, cmp.Or(d.Entry.OriginID, entry.OriginID)
	switch v.State {
	case models.Admitted:
		entry.CurrentVersionID, entry.Quarantined, open.reindex = v.ID, false, true
	case models.Gone:
		entry.CurrentVersionID, entry.Quarantined, open.reindex, open.Version = 0, false, true, nil
	}
	// An import is audited by the batch.
	if d.Entry.OriginID == 0 {
		b.events = append(b.events, d.access.Did("memory.write", audit.Target("entry", entry.ID), fmt.Sprintf("version %d, %s", v.Number, v.State)))
	}
}

// history returns the first and the recent admitted versions, and the recent quarantined ones.
func (o *openEntry) history(tx *database.Tx) ([]*models.Version, error) {
	if o.earlier == nil && !o.New {
		o.earlier = []*models.Version{}
		some := func(state models.VersionState, order string, count int) string {
			return fmt.Sprintf("SELECT id FROM (SELECT id FROM versions WHERE entry_id = ? AND state = '%s' ORDER BY number %s LIMIT %d) some_%[1]s_%[2]s", state, order, count)
		}
		ids := []string{some(models.Admitted, "ASC", 1), some(models.Admitted, "DESC", recentVersions+1), some(models.Quarantined, "DESC", recentVersions)}
		query := "SELECT " + database.Columns[models.Version]("versions") + " FROM versions WHERE id IN (" + strings.Join(ids, " UNION ALL ") + ") ORDER BY number"
		err := tx.Reader().Each(query, []any{o.Entry.ID, o.Entry.ID, o.Entry.ID}, func(row *sql.Rows) error {
			o.earlier = append(o.earlier, &models.Version{})
			return row.Scan(database.Targets(o.earlier[len(o.earlier)-1])...)
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat(o.earlier, o.added), nil
}

func (b *batch) store() error {
	entries := make([]*models.Entry, len(b.touched))
	var changed []Current
	for i, open := range b.touched {
		if entries[i] = open.Entry; open.reindex {
			changed = append(changed, open.Current)
		}
	}
	if err := database.Insert(b.tx, entries, overwriteEntry); err != nil {
		return err
	}
	if err := database.Insert(b.tx, b.versions, ""); err != nil {
		return err
	}
	if err := database.Insert(b.tx, b.copies, keepUnmasked); err != nil {
		return err
	}
	if err := b.s.Reindex(b.tx, changed); err != nil {
		return err
	}
	if err := b.s.findings.Save(b.tx, b.ledger, ""); err != nil {
		return err
	}
	return audit.Record(b.tx, b.events...)
}
