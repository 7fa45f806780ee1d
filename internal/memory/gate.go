package memory

import (
	"context"
	"errors"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// Served is a version as an agent gets it.
type Served struct {
	Item
	// Value is the JSON to give the agent. It may hold secrets that policy does not mask: never
	// log, show or store it.
	Value []byte
	// Masked says that something in it was replaced by a placeholder.
	Masked bool

	// maskedByRules is the text that users' rules hid, which the index still holds.
	maskedByRules []seal.Piece
}

// A Reason says why the gate kept a version from an agent.
type Reason string

// The reasons.
const (
	OutsideFence Reason = "outside_fence"
	NotShared    Reason = "not_shared"
	Withdrawn    Reason = "withdrawn"
	SourcePurged Reason = "source_purged"
	BadSignature Reason = "bad_signature"
)

// Refused is a version that did not pass.
type Refused struct {
	Item
	Reason Reason
}

// Pass is the one way out: it checks stored versions for this caller and masks those that pass,
// keeping their order. Call Record for the ones that the agent is then given.
func (a *Access) Pass(ctx context.Context, items []Item) (served []Served, refused []Refused, err error) {
	passed := make([]Item, 0, len(items))
	var tampered []Item
	for _, item := range items {
		reason := a.objection(item)
		if reason == "" {
			passed = append(passed, item)
			continue
		}
		if refused = append(refused, Refused{item, reason}); reason == BadSignature {
			tampered = append(tampered, item)
		}
	}
	purged, err := a.purgedAmong(ctx, passed)
	dismissed, failed := a.dismissedAmong(ctx, passed)
	if err = errors.Join(err, failed, a.s.reportTampering(ctx, a.TenantID, tampered)); err != nil {
		return nil, nil, err
	}
	served = make([]Served, 0, len(passed))
	for _, item := range passed {
		if withheld(item.Version, purged) {
			refused = append(refused, Refused{item, SourcePurged})
			continue
		}
		pieces, err := a.s.Pieces(item)
		if err != nil {
			return nil, nil, err
		}
		served = append(served, a.s.serve(item, pieces, a.policy, dismissed))
	}
	return served, refused, nil
}

func (a *Access) objection(item Item) Reason {
	switch v := item.Version; {
	case item.Entry.Fence != a.Fence:
		return OutsideFence
	case !a.s.Intact(item):
		return BadSignature
	case v.State != models.Admitted || item.Entry.CurrentVersionID == 0:
		return Withdrawn
	case !v.Shared && Owner(v) != a.AgentID:
		return NotShared
	}
	return ""
}

func (a *Access) purgedAmong(ctx context.Context, items []Item) (map[string]models.Time, error) {
	if !a.tombstones {
		return nil, nil
	}
	var sources []string
	for _, item := range items {
		sources = append(sources, sourcesOf(item.Version)...)
	}
	return a.s.purgeTimes(a.s.db.Reader(ctx), a.Fence, sources...)
}

// dismissedAmong returns the fingerprints whose masks a person has lifted.
func (a *Access) dismissedAmong(ctx context.Context, items []Item) (map[string]bool, error) {
	var masked []int64
	for _, item := range items {
		if item.Version.Sealed != nil || !a.policy.Masks.Empty() {
			masked = append(masked, item.Entry.ID)
		}
	}
	if len(masked) == 0 {
		return nil, nil
	}
	lifted, err := database.FindIn[models.Finding](a.s.db.Read(ctx).Where("status = ?", models.FalsePositive), "entry_id IN ?", masked)
	dismissed := make(map[string]bool, len(lifted))
	for _, f := range lifted {
		dismissed[f.Fingerprint] = true
	}
	return dismissed, err
}

func (s *Service) reportTampering(ctx context.Context, tenantID int64, items []Item) error {
	if len(items) == 0 {
		return nil
	}
	ids := make([]int64, len(items))
	for i, item := range items {
		ids[i] = item.Entry.ID
	}
	return s.db.Write(ctx, func(tx *database.Tx) error {
		entries, err := LockEntries(tx, tenantID, ids)
		if err != nil {
			return err
		}
		ledger, err := findings.Open(models.ForUpdate(tx.DB), ids)
		if err != nil {
			return err
		}
		for _, item := range items {
			if slices.ContainsFunc(entries, func(entry *models.Entry) bool { return entry.ID == item.Entry.ID }) {
				ledger.Record(findings.Look{EntryID: item.Entry.ID, Seen: []*models.Finding{s.tampered(item)}}, tx.Now)
			}
		}
		return s.findings.Save(tx, ledger, "")
	})
}

// serve applies the rules' masks to the sealed value, then puts back what policy does not mask.
func (s *Service) serve(item Item, pieces []seal.Piece, decided *policy.Policy, dismissed map[string]bool) Served {
	value, byRules := s.applyMasks(item, decided, dismissed)
	shown := slices.DeleteFunc(slices.Clone(pieces), func(piece seal.Piece) bool {
		return s.masks(item.Entry.Address, piece.Secret, decided, dismissed)
	})
	value, _ = seal.Reveal(value, shown, seal.NoLimit)
	return Served{Item: item, Value: value, Masked: len(byRules) > 0 || len(shown) < len(pieces), maskedByRules: byRules}
}

func (s *Service) applyMasks(item Item, decided *policy.Policy, dismissed map[string]bool) ([]byte, []seal.Piece) {
	if decided.Masks.Empty() {
		return item.Version.Value, nil
	}
	var secrets []seal.Secret
	for _, hit := range decided.Masks.Match(ForRules(item)) {
		secret := secretOf(hit.Match)
		if secret.RuleID = hit.Rule.ID; s.masks(item.Entry.Address, secret, decided, dismissed) {
			secrets = append(secrets, secret)
		}
	}
	return s.sealer.Seal(sealScope(item), item.Version.Value, secrets)
}

// masks reports whether agents get a secret's placeholder in its place.
func (s *Service) masks(address models.Address, secret seal.Secret, decided *policy.Policy, dismissed map[string]bool) bool {
	return policy.AtLeast(decided.Action(secret.Problem), rules.Mask) && !decided.Unmasks(address.EntityPath, secret.Category) &&
		(len(dismissed) == 0 || !dismissed[s.fingerprint(address, secret.Problem, secret.Value)])
}
