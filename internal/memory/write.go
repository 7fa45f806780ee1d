package memory

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// MemoryTypes lists the types of memory. Any other is taken as the first.
func MemoryTypes() []string { return []string{"fact", "belief", "experience", "procedure"} }

// A Write is a new version of an entry.
type Write struct {
	EntityPath, Key string
	// Value is JSON. seal.Quote makes one from text.
	Value []byte
	// Confidence defaults to 1, MemoryType to fact and Shared to true.
	Confidence *float64
	MemoryType string
	Shared     *bool
	// Extras is a JSON object that is kept with the version, its secrets masked for good.
	Extras []byte
	// SourceID defaults to a keyed digest of the write, and Trust to that of something observed.
	SourceID string
	Trust    float64
	// IfNew stores nothing if the entry exists.
	IfNew bool
	// WrittenAt backdates the version. It is for the operator's use, never a request's.
	WrittenAt models.Time
}

// Written says what became of a write.
type Written struct {
	// Served is the version as an agent would get it. If Unchanged, only its Entry is set.
	Served
	// Action is the strictest thing that policy did, or empty if nothing was found.
	Action   rules.Action
	Findings []*models.Finding
	// Unchanged says that no version was needed.
	Unchanged bool
}

// A draft is a write that has been scanned and sealed, and waits for its transaction.
type draft struct {
	access *Access
	// Item lacks the ids, the number and the state.
	Item
	inspection
	policy *policy.Policy
	ifNew  bool
	// basedOn is the revision of the entry that the draft depends on (0 for its absence), or -1.
	basedOn int64

	// commit sets one of these.
	written Written
	err     error
}

// errMoved says that what a draft was made from has changed, so it must be made again.
var errMoved = fault.New(http.StatusServiceUnavailable, "The entry or the policy kept changing while this was being written. Try again.")

const attempts = 8

// Write stores a version for a caller.
func (s *Service) Write(ctx context.Context, caller Caller, write Write) (*Written, error) {
	access, err := s.authorise(ctx, caller, rbac.WriteMemory)
	if err != nil {
		return nil, err
	}
	// The last policy seen will do, as the transaction checks it and the fence anyway.
	if access.policy, err = s.policies.Since(s.db.Read(ctx), caller.TenantID, 0); err != nil {
		return nil, err
	}
	var d *draft
	err = access.retrying(ctx, func() (err error) {
		if d, err = access.draft(ctx, write); err != nil {
			return err
		}
		return cmp.Or(s.writes.Commit(d), d.err)
	})
	if err != nil {
		return nil, err
	}
	return &d.written, nil
}

// WriteAll stores every write or none. also, if not nil, runs in the same transaction.
func (a *Access) WriteAll(ctx context.Context, writes []Write, also func(*database.Tx, []Written) error) (written []Written, err error) {
	if err := rbac.Require(ctx, a.s.db, a.Principal, rbac.WriteMemory); err != nil {
		return nil, err
	}
	err = a.retrying(ctx, func() (err error) {
		drafts := make([]*draft, len(writes))
		for i, write := range writes {
			if drafts[i], err = a.draft(ctx, write); err != nil {
				return err
			}
		}
		return a.s.db.Write(ctx, func(tx *database.Tx) error {
			if err := a.s.commit(tx, drafts); err != nil {
				return err
			}
			written = written[:0]
			for _, d := range drafts {
				if written = append(written, d.written); d.err != nil {
					return d.err
				}
			}
			if also == nil {
				return nil
			}
			return also(tx, written)
		})
	})
	if refusal := fault.From(err); refusal != nil && refusal.Code == blockedCode {
		// The transaction that would have recorded it was rolled back.
		return nil, rbac.Deny(ctx, a.s.db, a.Principal, "a write that policy blocks", refusal)
	}
	return written, err
}

func (a *Access) retrying(ctx context.Context, work func() error) error {
	for attempt := 1; ; attempt++ {
		if err := work(); !errors.Is(err, errMoved) || attempt == attempts {
			return err
		}
		if err := a.refresh(ctx); err != nil {
			return err
		}
	}
}

// draft checks, scans and seals an agent's write.
func (a *Access) draft(ctx context.Context, write Write) (*draft, error) {
	if err := a.s.checkNames(name{"entity_path", write.EntityPath}, name{"key", write.Key}, name{"source_id", write.SourceID}); err != nil {
		return nil, err
	}
	d, value, err := a.outline(write)
	if err != nil {
		return nil, err
	}
	d.Version.AgentID, d.Version.SessionID = a.AgentID, a.SessionID
	if d.Version.Confidence == nil {
		d.Version.Confidence = new(1.0)
	}
	var carried []seal.Piece
	if seal.Placeholders(value) != nil {
		if carried, err = a.bind(ctx, d.Entry.Address, value); err != nil {
			return nil, err
		}
	}
	return d, d.seal(value, carried)
}

// outline checks a write, and returns its draft and its value, not yet scanned.
func (a *Access) outline(write Write) (*draft, []byte, error) {
	for _, required := range []name{{"entity_path", write.EntityPath}, {"key", write.Key}} {
		if strings.TrimSpace(required.text) == "" {
			return nil, nil, fault.Invalid(required.field, "%s is required.", required.field)
		}
	}
	v := &models.Version{
		TenantID: a.TenantID, Confidence: write.Confidence, MemoryType: strings.ToLower(write.MemoryType), Shared: write.Shared == nil || *write.Shared,
		APIKeyID: a.KeyID, KeyLineage: a.KeyLineage, SourceID: write.SourceID, Trust: cmp.Or(write.Trust, models.TrustObserved), WrittenAt: write.WrittenAt,
	}
	if v.Confidence == nil {
		v.Defaulted |= models.DefaultedConfidence
	} else if !(*v.Confidence >= 0 && *v.Confidence <= 1) {
		return nil, nil, fault.Invalid("confidence", "confidence must be from 0 to 1.")
	}
	if !slices.Contains(MemoryTypes(), v.MemoryType) {
		v.MemoryType, v.Defaulted = MemoryTypes()[0], v.Defaulted|models.DefaultedType
	}
	if len(write.Extras) > 0 {
		extras, err := a.s.checkJSON("metadata", write.Extras)
		if err != nil {
			return nil, nil, err
		}
		v.Extras = a.s.Scrub(extras)
	}
	value, err := a.s.checkJSON("value", write.Value)
	entry := &models.Entry{Address: a.address(write.EntityPath, write.Key)}
	return &draft{access: a, Item: Item{entry, v}, policy: a.policy, ifNew: write.IfNew, basedOn: -1}, value, err
}

func (d *draft) seal(value []byte, carried []seal.Piece) error {
	s, v := d.access.s, d.Version
	original, ok := seal.Reveal(value, carried, s.limits.ValueBytes)
	if !ok {
		return s.tooLarge("value, with what its placeholders stand for,")
	}
	v.Digest = s.digest(d.Entry.Address, original)
	v.SourceID = cmp.Or(v.SourceID, DigestSource(v))
	d.inspection = s.inspect(d.Item, value, carried, d.policy)
	v.Value, v.Sealed = d.value, s.sealer.Encrypt(d.pieces, d.Entry.String())
	return nil
}

// bind finds what the placeholders in a value stood for when the entry was read.
func (a *Access) bind(ctx context.Context, address models.Address, value []byte) (carried []seal.Piece, err error) {
	wanted, known := map[string]bool{}, []seal.Piece{}
	for _, bounds := range seal.Placeholders(value) {
		wanted[string(value[bounds[0]:bounds[1]])] = true
	}
	query := a.versionsAt(ctx, address).Order("versions.number DESC")
	if a.policy.Masks.Empty() {
		query = query.Where("versions.sealed IS NOT NULL")
	}
	errEnough := errors.New("all bound")
	err = EachItem(query, func(item Item) error {
		if !a.s.Intact(item) {
			return nil
		}
		pieces, err := a.s.Pieces(item)
		_, masked := a.s.applyMasks(item, a.policy, nil)
		for _, piece := range append(pieces, masked...) {
			piece.Carried = true
			known = append(known, piece)
			delete(wanted, piece.Placeholder)
		}
		if err == nil && len(wanted) == 0 {
			return errEnough
		}
		return err
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return seal.Used(value, known), nil
}
