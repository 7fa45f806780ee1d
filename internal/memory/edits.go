package memory

import (
	"bytes"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/words"
	"github.com/mnemowatch/mnemowatch/models"
)

// recentVersions is how many admitted versions an edit is judged against, besides the first.
const recentVersions = 50

// edits finds the poisoning whose effect holds at the end of versions, which run oldest first. Edits
// up to the version numbered unjudged were out of sight, so their findings must not resolve.
func (s *Service) edits(entry *models.Entry, versions []*models.Version, decided *policy.Policy) (found []*models.Finding, unjudged int64) {
	versions = slices.DeleteFunc(slices.Clone(versions), func(v *models.Version) bool { return v.State != models.Admitted })
	if len(versions) > recentVersions+1 {
		versions = slices.Delete(versions, 1, len(versions)-recentVersions)
		unjudged = versions[1].Number
	}
	if len(versions) < 2 || decided.Allows(entry.EntityPath, detectors.Poisoning) {
		return nil, unjudged
	}
	history := make([]poisoning.Revision, len(versions))
	for i, v := range versions {
		history[i] = poisoning.Revision{
			Text: s.comparable(Item{entry, v}), Agent: v.AgentID, Credential: v.KeyLineage, Remediation: v.Remedy != "",
			Confidence: v.Confidence, MemoryType: v.MemoryType, Private: !v.Shared,
			DefaultConfidence: v.Defaulted&models.DefaultedConfidence != 0, DefaultType: v.Defaulted&models.DefaultedType != 0,
		}
	}
	for _, edit := range poisoning.Detect(history, decided.Thresholds) {
		if v := versions[edit.Revision]; v.Number > unjudged {
			f := s.Finding(Item{entry, v}, models.OnEdit, edit.Match)
			f.Excerpt = s.Excerpt(edit.Summary)
			found = append(found, f)
		}
	}
	return found, unjudged
}

// Excerpt is one short line from the start of a text, with no secret or personal data in it.
func (s *Service) Excerpt(text string) string {
	return detectors.Excerpt(text, s.engine().Scan(text), detectors.Match{End: len(text)})
}

// comparable is a version's text with the same mask for the same secret, whoever wrote it.
func (s *Service) comparable(item Item) string {
	pieces, _ := s.Pieces(item)
	for i, piece := range pieces {
		pieces[i].Raw, pieces[i].Bare = s.sealer.Mask(item.Entry.String(), piece.Type, piece.Raw), false
	}
	value, _ := seal.Reveal(item.Version.Value, pieces, seal.NoLimit)
	return seal.Text(value)
}

// evasion returns a finding if a new version repeats or only refines one that was quarantined.
func (s *Service) evasion(item Item, earlier []*models.Version) *models.Finding {
	text := s.comparable(item)
	for _, v := range earlier {
		if v.State == models.Quarantined && remedyOf(v).Kind != Quarantine && s.repeats(item, text, v, earlier) {
			f := s.Finding(item, models.OnQuarantine, detectors.Match{
				Category: detectors.Poisoning, Type: quarantineEvasion, Severity: detectors.High, Verification: detectors.Structural,
				Value: string(item.Version.Digest),
			})
			f.Excerpt = s.Excerpt(text)
			return f
		}
	}
	return nil
}

// repeats reports whether a new version says what a quarantined one did, in a form that has not
// been let through.
func (s *Service) repeats(item Item, text string, quarantined *models.Version, earlier []*models.Version) bool {
	same := func(a, b *models.Version) bool { return bytes.Equal(a.Digest, b.Digest) }
	admitted := func(test func(*models.Version) bool) bool {
		return slices.ContainsFunc(earlier, func(v *models.Version) bool { return v.State == models.Admitted && test(v) })
	}
	if same(quarantined, item.Version) {
		return !admitted(func(v *models.Version) bool { return v.Number > quarantined.Number && same(v, quarantined) })
	}
	// Anything adds to a value that was blanked.
	bad := s.comparable(Item{item.Entry, quarantined})
	if bad == "null" || len(words.Split(bad)) == 0 || poisoning.Replaces(bad, text) {
		return false
	}
	// Where the quarantined edit only cut something out, the good value adds to it too.
	return !admitted(func(v *models.Version) bool {
		if same(v, item.Version) || v.Number < quarantined.Number {
			return same(v, item.Version)
		}
		good := s.comparable(Item{item.Entry, v})
		return !poisoning.Replaces(bad, good) && !poisoning.Replaces(good, text)
	})
}
