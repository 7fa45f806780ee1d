package memory

import (
	"bytes"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/models"
)

// A review is a fresh look at every version of an entry. From it follow what is sealed, what is
// held, which version is current and which findings stand.
type review struct {
	entry    *models.Entry
	versions []*reviewed
}

type reviewed struct {
	*models.Version
	inspection
	tampered bool
	// resealed says that more was found to seal, and changed that the row must be stored again.
	resealed, changed bool
}

// examine does the slow part of a review, which needs no transaction. versions run oldest first.
func (s *Service) examine(entry *models.Entry, versions []*models.Version, decided *policy.Policy) (*review, error) {
	r := &review{entry: entry, versions: make([]*reviewed, len(versions))}
	for i, version := range versions {
		item, v := Item{entry, version}, &reviewed{Version: version}
		r.versions[i], v.tampered = v, !s.Intact(item)
		if v.tampered || v.State == models.Gone {
			continue
		}
		var err error
		if v.inspection, err = s.reinspect(item, decided); err != nil {
			return nil, err
		}
		if !bytes.Equal(v.value, v.Value) {
			v.Value, v.Sealed, v.resealed, v.changed = v.value, s.sealer.Encrypt(v.pieces, entry.String()), true, true
		}
	}
	return r, nil
}

// clone returns a review that a transaction may alter, and then fail.
func (r *review) clone() *review {
	made := &review{entry: new(*r.entry)}
	for _, v := range r.versions {
		v = new(*v)
		v.Version = new(*v.Version)
		made.versions = append(made.versions, v)
	}
	return made
}

func (r *review) intact() (versions []*models.Version) {
	for _, v := range r.versions {
		if !v.tampered {
			versions = append(versions, v.Version)
		}
	}
	return versions
}

// current returns the version that agents get, or nil and whether a quarantine is why. A tampered
// version stays current, and withheld, so that tampering never brings an older one back.
func (r *review) current() (current *reviewed, quarantined bool) {
	for _, v := range slices.Backward(r.versions) {
		switch {
		case v.tampered || v.State == models.Admitted:
			return v, false
		case v.State == models.Gone || v.State == models.Quarantined:
			return nil, v.State == models.Quarantined
		}
	}
	return nil, false
}

// reconsiderHolds holds the versions that policy now quarantines, and releases those it does not.
func (r *review) reconsiderHolds(stored []*models.Finding, dismissed map[string]bool, decided *policy.Policy) {
	digests := map[int64][]byte{}
	for _, v := range r.versions {
		digests[v.ID] = v.Digest
	}
	for _, v := range r.versions {
		if v.tampered || v.State != models.Admitted && v.State != models.Held {
			continue
		}
		against := slices.Clone(v.found)
		for _, f := range stored {
			// The same edit made twice has one finding, on the later version.
			same := f.VersionID == v.ID || v.State == models.Held && bytes.Equal(digests[f.VersionID], v.Digest)
			if same && f.Basis != models.OnValue && (f.Held || f.Status.Active()) && !allowed(f, decided) {
				against = append(against, f)
			}
		}
		// Block is for new writes: it keeps a version held, but holds none that was let in.
		held := slices.ContainsFunc(against, func(f *models.Finding) bool {
			return !dismissed[f.Fingerprint] && (actionOn(f, decided) == rules.Quarantine || v.State == models.Held && holds(f, decided))
		})
		if held != (v.State == models.Held) {
			v.State, v.changed = models.Admitted, true
			if held {
				v.State, r.entry.Contested = models.Held, true
			}
		}
	}
}

// allowed reports whether the allowlist drops a finding. It does not overrule a person's quarantine.
func allowed(f *models.Finding, decided *policy.Policy) bool {
	return f.Basis != models.OnQuarantine && decided.Allows(f.EntityPath, f.Category)
}

// conclude stores what follows from reviews of one tenant's entries, which the transaction has
// locked, and notes their findings in the ledger.
func (s *Service) conclude(tx *database.Tx, reviews []*review, ledger *findings.Ledger, decided *policy.Policy) error {
	var entries []*models.Entry
	var versions []*models.Version
	var copies []*models.CredentialCopy
	var changed []Current
	var currents []Item
	for _, r := range reviews {
		dismissed := ledger.Dismissed(r.entry.ID)
		r.reconsiderHolds(ledger.Of(r.entry.ID), dismissed, decided)
		now := Item{Entry: r.entry}
		current, quarantined := r.current()
		currentID, before := int64(0), len(versions)
		if current != nil {
			if currentID = current.ID; !current.tampered {
				now.Version = current.Version
				currents = append(currents, now)
			}
		}
		for _, v := range r.versions {
			item := Item{r.entry, v.Version}
			if v.changed {
				s.Sign(item)
				versions = append(versions, v.Version)
			}
			for _, held := range s.copies(item, v.pieces, decided, dismissed) {
				// What is sealed only now was served in the clear until now.
				if held.Masked = held.Masked && !v.resealed; v.changed || !held.Masked {
					copies = append(copies, held)
				}
			}
		}
		if len(versions) > before || currentID != r.entry.CurrentVersionID || quarantined != r.entry.Quarantined {
			r.entry.CurrentVersionID, r.entry.Quarantined, r.entry.Revision = currentID, quarantined, r.entry.Revision+1
			entries, changed = append(entries, r.entry), append(changed, Current{Item: now})
		}
	}
	if err := database.Insert(tx, versions, database.Overwriting("state", "signature", "value", "sealed")); err != nil {
		return err
	}
	if err := database.Insert(tx, entries, overwriteEntry); err != nil {
		return err
	}
	if err := database.Insert(tx, copies, keepUnmasked); err != nil {
		return err
	}
	spread, err := s.contamination(tx.DB, currents, decided)
	if err != nil {
		return err
	}
	for _, r := range reviews {
		s.recordReview(r, ledger, spread[r.entry.ID], decided, tx.Now)
	}
	return s.Reindex(tx, changed)
}

const scrubbedExcerpt = "Removed, as a later scan found a secret in this entry."

func (s *Service) recordReview(r *review, ledger *findings.Ledger, spread *models.Finding, decided *policy.Policy, now models.Time) {
	entry, latest := r.entry, r.versions[len(r.versions)-1]
	current, _ := r.current()
	imported := entry.OriginID != 0
	// Of several versions that show one problem, the first here is the one its finding points at.
	var holding, shown, others []*models.Finding
	held, resealed := map[int64]bool{}, false
	for _, v := range slices.Backward(r.versions) {
		item := Item{entry, v.Version}
		held[v.ID], resealed = v.State == models.Held, resealed || v.resealed
		if v.tampered {
			others = append(others, s.tampered(item))
		}
		for _, f := range v.found {
			switch {
			case v == current:
				shown = append(shown, on(item, f))
			case v.State != models.Held || imported && v != latest:
			case holds(f, decided):
				holding = append(holding, on(item, f))
			default:
				others = append(others, on(item, f))
			}
		}
	}
	var unjudged int64
	if current != nil && entry.Contested {
		var edits []*models.Finding
		edits, unjudged = s.edits(entry, r.intact(), decided)
		shown = append(shown, edits...)
	}
	if spread != nil {
		shown = append(shown, spread)
	}
	for _, f := range ledger.Of(entry.ID) {
		if scrub := resealed && f.Basis != models.OnSignature; scrub || f.Held != held[f.VersionID] {
			ledger.Edit(f)
			if f.Held = held[f.VersionID]; scrub {
				f.Excerpt, f.Signals.V = scrubbedExcerpt, nil
			}
		}
	}
	// A remedy changes our copy of an import, and the problem is still in its source.
	unfixed := entry.Quarantined || imported && latest.Remedy != "" || current != nil && current.tampered
	ledger.Record(findings.Look{EntryID: entry.ID, Seen: slices.Concat(holding, shown, others), Covers: func(f *models.Finding) bool {
		switch {
		case f.Basis == models.OnSignature || allowed(f, decided):
			return true
		case unfixed || f.Held && (!imported || f.VersionID == latest.ID):
			return false
		case f.Basis == models.OnEdit:
			return f.VersionNumber > unjudged
		}
		return f.Basis != models.OnPath || current == nil
	}}, now)
}

// revise locks and reviews a tenant's entries inside a transaction. alter, if not nil, may change
// each review first.
func (s *Service) revise(tx *database.Tx, tenantID int64, entryIDs []int64, alter func(*review, *findings.Ledger) error) (*findings.Ledger, error) {
	entries, err := LockEntries(tx, tenantID, entryIDs)
	if err != nil {
		return nil, err
	}
	decided, err := s.policies.Current(tx.DB, tenantID)
	if err != nil {
		return nil, err
	}
	ledger, err := findings.Open(models.ForUpdate(tx.DB), entryIDs)
	if err != nil {
		return nil, err
	}
	var reviews []*review
	for _, entry := range entries {
		versions, err := database.Find[models.Version](tx.Where("entry_id = ?", entry.ID).Order("number"))
		if err != nil {
			return nil, err
		}
		r, err := s.examine(entry, versions, decided)
		if err == nil && alter != nil {
			err = alter(r, ledger)
		}
		if err != nil {
			return nil, err
		}
		if len(r.versions) > 0 {
			reviews = append(reviews, r)
		}
	}
	return ledger, s.conclude(tx, reviews, ledger, decided)
}

// Review brings entries, their indexes and their findings in step with their versions, after the
// transaction has removed or rewritten some.
func (s *Service) Review(tx *database.Tx, tenantID int64, entryIDs []int64) error {
	ledger, err := s.revise(tx, tenantID, entryIDs, nil)
	if err != nil {
		return err
	}
	return s.findings.Save(tx, ledger, "")
}

// followVerdicts releases what was held for a false positive, and holds it again if that is undone.
func (s *Service) followVerdicts(tx *database.Tx, changes []findings.Change) error {
	byTenant := map[int64][]int64{}
	for _, change := range changes {
		f := change.Finding
		if change.Before == nil || (f.Status == models.FalsePositive) == (change.Before.Status == models.FalsePositive) {
			continue
		}
		if f.Held || f.Credential != "" || f.Status != models.FalsePositive {
			byTenant[f.TenantID] = append(byTenant[f.TenantID], f.EntryID)
		}
	}
	for tenantID, entryIDs := range byTenant {
		slices.Sort(entryIDs)
		if err := s.Review(tx, tenantID, slices.Compact(entryIDs)); err != nil {
			return err
		}
	}
	return nil
}
