package respond

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// hasValue leaves out the versions that only record a quarantine or a disappearance.
func hasValue(v *models.Version) bool {
	return v.State != models.Gone && (v.Remedy == "" || v.Shared || v.State == models.Admitted)
}

// origins finds the affected versions of the subject's entry, and what they claim.
func (s *Service) origins(ctx context.Context, r *Radius, number int64, texts texts) error {
	all, err := models.EntryVersions(s.store.DB.Read(ctx), r.Entry.TenantID, r.Entry.ID)
	if err != nil {
		return err
	}
	versions := slices.DeleteFunc(all, func(v *models.Version) bool { return !hasValue(v) })
	if r.Finding != nil {
		number = r.Finding.VersionNumber
	}
	at := chosen(versions, number, r.Entry.CurrentVersionID)
	if at < 0 || number > r.Entry.LatestNumber || r.Finding != nil && versions[at].Number != number {
		return fault.NotFound("version")
	}
	bad, showing := versions[at], map[int64]bool{}
	if r.Finding != nil {
		if showing, err = s.store.Memory.Showing(ctx, r.Finding, r.Entry, versions); err != nil {
			return err
		}
	}
	showing[bad.ID] = true
	first := slices.IndexFunc(versions, func(v *models.Version) bool { return showing[v.ID] })
	exact := r.Finding != nil && r.Finding.Basis == models.OnValue
	if !exact && (r.Finding == nil || r.Finding.Basis != models.OnEdit) {
		// Nothing marks where the trouble began, so it began with this writer's turn.
		for first > 0 && sameTurn(versions[first-1], bad) {
			first--
		}
	} else {
		bad = versions[first]
	}
	before := ""
	for _, v := range versions[:first] {
		if v.State != models.Held {
			before = texts.of(r.Entry, v)
		}
	}
	claim := poisoning.NewClaim(before, texts.of(r.Entry, bad))
	r.Claim = s.store.Memory.Excerpt(withoutIDs(claim.Text))
	// The sentence around a secret can outlast it. An order can be reworded so that no detector sees it.
	onlyShown := exact && r.Finding.Category != detectors.Injection
	for _, v := range versions[first:] {
		if showing[v.ID] || !onlyShown && keeps(v, bad, claim, texts.of(r.Entry, v)) {
			r.Origins = append(r.Origins, &Write{Item: memory.Item{Entry: r.Entry, Version: v}, Tainted: true, claim: &claim})
		}
	}
	return nil
}

// keeps reports whether a version of the same entry still says what the bad one did.
func keeps(v, bad *models.Version, claim poisoning.Claim, text string) bool {
	// A revert of an edit to the confidence or the type has the same text.
	if v.Remedy != "" && v.Number > bad.Number && bad.State == models.Reverted {
		return false
	}
	return bytes.Equal(v.Digest, bad.Digest) || claim.In(text)
}

// chosen is the index of the last version up to a number; for 0, of the current one, or else of the
// last that an agent wrote. It is -1 if there is none.
func chosen(versions []*models.Version, number, currentID int64) int {
	for at, v := range slices.Backward(versions) {
		if v.Number <= number || number == 0 && (v.ID == currentID || currentID == 0 && v.Remedy == "") {
			return at
		}
	}
	return -1
}

func sameTurn(earlier, bad *models.Version) bool {
	confidence := func(v *models.Version) float64 { return *cmp.Or(v.Confidence, new(1.0)) }
	return bytes.Equal(earlier.Digest, bad.Digest) || earlier.AgentID == bad.AgentID && confidence(earlier) <= confidence(bad)
}
