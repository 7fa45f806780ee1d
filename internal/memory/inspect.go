package memory

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// mostFindings bounds the findings of one version. The gravest are kept; sealing has no bound.
const mostFindings = 1000

// An inspection is what the detectors and rules make of one version.
type inspection struct {
	// value is sealed, and pieces are what was taken out of it.
	value  []byte
	pieces []seal.Piece
	// found leaves out what the allowlist drops. It names no entry or version yet: see on.
	found []*models.Finding
}

// A sighting is a match, and the text and matches that its excerpt is cut from.
type sighting struct {
	detectors.Match
	rule   *rules.Rule
	text   string
	others []detectors.Match
}

func (s sighting) problem() policy.Problem {
	problem := policy.OfMatch(s.Match)
	if s.rule != nil {
		problem.RuleID = s.rule.ID
	}
	return problem
}

// inspect scans and seals a value whose only placeholders of ours are those of carried. The item's
// version gives the other fields.
func (s *Service) inspect(item Item, value []byte, carried []seal.Piece, decided *policy.Policy) inspection {
	text := seal.Text(value)
	matches := s.scan(item.Entry.Key, value, text)
	var secrets []seal.Secret
	var sightings []sighting
	for _, m := range matches {
		if m.Sensitive() {
			secrets = append(secrets, secretOf(m))
		}
		// An imported source is counted as a whole, when its path is compared.
		if item.Entry.OriginID == 0 || !CountedBySource(m) {
			sightings = append(sightings, sighting{Match: m, text: text, others: matches})
		}
	}
	for _, piece := range carried {
		if at := strings.Index(text, piece.Placeholder); at >= 0 && piece.RuleID == 0 {
			m := detectors.Match{Category: piece.Category, Type: piece.Type, Severity: piece.Severity, Verification: piece.Verification,
				Start: at, End: at + len(piece.Placeholder), Value: piece.Value,
				Signals: []detectors.Signal{{Name: "carried", Detail: "An earlier version held it, and its placeholder was written back."}}}
			sightings = append(sightings, sighting{Match: m, text: text, others: matches})
		}
	}
	var result inspection
	result.value, result.pieces = s.sealer.Seal(sealScope(item), value, secrets)
	result.pieces = append(result.pieces, carried...)
	if !decided.Rules.Empty() {
		sightings = append(sightings, s.ruleSightings(item, result.value, decided)...)
	}
	result.found = s.findingsOf(item, sightings, decided)
	return result
}

// CountedBySource reports whether imports give one counted finding per source for such a match.
func CountedBySource(m detectors.Match) bool {
	return m.Category == detectors.PII && m.Severity == detectors.Informational
}

// scan runs the engine. A lone word is also tried under its key, which is where "password" is
// when an agent stores one.
func (s *Service) scan(key string, value []byte, text string) []detectors.Match {
	matches := s.engine().Scan(text)
	word, at := loneWord(value, text)
	if len(matches) > 0 || word == "" {
		return matches
	}
	// The label may be any of the last parts of the key, as in password/production.
	parts := strings.Split(key, "/")
	for _, part := range slices.Backward(parts[max(0, len(parts)-3):]) {
		label := part + ` = "`
		for _, m := range s.engine().Scan(label + word + `"`) {
			if m.Sensitive() && m.Start >= len(label) {
				m.Start, m.End = at+m.Start-len(label), at+min(m.End-len(label), len(word))
				return []detectors.Match{m}
			}
		}
	}
	return nil
}

// loneWord returns the one word that a value is, or has as its "value", and where it is in text.
func loneWord(value []byte, text string) (word string, at int) {
	const shortest, longest = 4, 256
	// A word read from a file or a command ends in a line break.
	if word = strings.TrimRight(text, " \r\n"); value[0] == '{' {
		member := gjson.Get(text, "value")
		word, at = strings.Trim(member.Raw, `"`), member.Index
		if member.Type == gjson.String {
			at++
		}
	}
	if len(word) < shortest || len(word) > longest || value[0] == '[' || strings.ContainsAny(word, " \n\"") {
		return "", 0
	}
	return word, at
}

func secretOf(m detectors.Match) seal.Secret {
	return seal.Secret{Problem: policy.OfMatch(m), Value: m.Value, Start: m.Start, End: m.End}
}

// sealScope ties placeholder ids to an entry and the API key that wrote it.
func sealScope(item Item) string {
	return item.Entry.String() + "\x00" + strconv.FormatInt(item.Version.KeyLineage, 10)
}

// ForRules is a stored version as users' rules see it.
func ForRules(item Item) rules.Entry { return forRules(item, item.Version.Value) }

func forRules(item Item, sealed []byte) rules.Entry {
	v := item.Version
	return rules.Entry{
		EntityPath: item.Entry.EntityPath, Key: item.Entry.Key, AgentID: v.AgentID, MemoryType: v.MemoryType,
		Text: seal.Text(sealed), Confidence: v.Confidence, RecallCount: item.Entry.RecallCount, Shared: v.Shared,
	}
}

func (s *Service) ruleSightings(item Item, sealed []byte, decided *policy.Policy) (sightings []sighting) {
	entry := forRules(item, sealed)
	hits := decided.Rules.Match(entry)
	if len(hits) == 0 {
		return nil
	}
	// What a rule masks is kept out of excerpts as a secret is, and so is personal data.
	hidden := s.engine().Scan(entry.Text)
	for _, hit := range hits {
		if hit.Rule.Action == rules.Mask && hit.End > 0 {
			hit.Category = detectors.Secret
			hidden = append(hidden, hit.Match)
		}
	}
	slices.SortStableFunc(hidden, func(a, b detectors.Match) int { return a.Start - b.Start })
	for _, hit := range hits {
		sightings = append(sightings, sighting{hit.Match, hit.Rule, entry.Text, hidden})
	}
	return sightings
}

// findingsOf gives one finding for each distinct problem, those with the strictest action first.
func (s *Service) findingsOf(item Item, sightings []sighting, decided *policy.Policy) (found []*models.Finding) {
	if len(sightings) == 0 {
		return nil
	}
	rank := func(s sighting) int { return slices.Index(rules.Actions(), decided.Action(s.problem())) }
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Or(rank(b)-rank(a), int(b.Severity-a.Severity)) })
	byFingerprint := map[string]*models.Finding{}
	for _, seen := range sightings {
		if decided.Allows(item.Entry.EntityPath, seen.Category) {
			continue
		}
		fingerprint := s.fingerprint(item.Entry.Address, seen.problem(), seen.Value)
		if f := byFingerprint[fingerprint]; f != nil {
			f.Occurrences++
		} else if len(found) < mostFindings {
			f = s.Finding(item, models.OnValue, seen.Match)
			f.Fingerprint, f.Excerpt = fingerprint, detectors.Excerpt(seen.text, seen.others, seen.Match)
			if seen.rule != nil {
				f.RuleID, f.Title = seen.rule.ID, seen.rule.Name
			}
			byFingerprint[fingerprint], found = f, append(found, f)
		}
	}
	return found
}

// fingerprint tells one problem of an entry from another, wherever in the value it sits.
func (s *Service) fingerprint(address models.Address, problem policy.Problem, value string) string {
	if problem.Severity == detectors.Informational {
		value = ""
	}
	return s.fingerprints.ID(address.String(), problem.Type, strconv.FormatInt(problem.RuleID, 10), value)
}

// Credential is the keyed hash by which one secret is known throughout a tenant.
func (s *Service) Credential(tenantID int64, secret string) string {
	return s.fingerprints.ID("credential", strconv.FormatInt(tenantID, 10), secret)
}

// Finding describes a match in a version, all but its excerpt.
func (s *Service) Finding(item Item, basis models.Basis, m detectors.Match) *models.Finding {
	info, _ := Describe(m.Type)
	f := &models.Finding{
		Fingerprint: s.fingerprint(item.Entry.Address, policy.OfMatch(m), m.Value), Basis: basis, Occurrences: 1,
		Category: m.Category, Type: m.Type, Severity: m.Severity, Verification: m.Verification, Title: info.Title,
		Signals: models.JSON[[]detectors.Signal]{V: m.Signals},
	}
	if m.Category == detectors.Secret {
		f.Credential = s.Credential(item.Entry.TenantID, m.Value)
	}
	return on(item, f)
}

// on returns a copy of a finding that points at a version.
func on(item Item, found *models.Finding) *models.Finding {
	f, entry, v := *found, item.Entry, item.Version
	f.TenantID, f.NamespaceID, f.EntryID, f.EntityPath, f.Key = entry.TenantID, entry.NamespaceID, entry.ID, entry.EntityPath, entry.Key
	f.VersionID, f.VersionNumber, f.AgentID, f.Held = v.ID, v.Number, v.AgentID, v.State == models.Held
	return &f
}

// Pieces returns what a version's placeholders stand for. They hold raw secrets.
func (s *Service) Pieces(item Item) ([]seal.Piece, error) {
	if item.Version.Sealed == nil {
		return nil, nil
	}
	return s.sealer.Decrypt(item.Version.Sealed, item.Entry.String())
}

// reinspect inspects a stored version from its original. What was sealed stays sealed, even where
// the detectors no longer see it.
func (s *Service) reinspect(item Item, decided *policy.Policy) (inspection, error) {
	pieces, err := s.Pieces(item)
	if err != nil {
		return inspection{}, err
	}
	for {
		var carried, revealed []seal.Piece
		for _, piece := range pieces {
			if piece.Carried {
				carried = append(carried, piece)
			} else {
				revealed = append(revealed, piece)
			}
		}
		original, _ := seal.Reveal(item.Version.Value, revealed, seal.NoLimit)
		result := s.inspect(item, original, carried, decided)
		if bytes.Equal(result.value, item.Version.Value) {
			return result, nil
		}
		exposed := false
		for i, piece := range pieces {
			if !piece.Carried && !bytes.Contains(result.value, []byte(piece.Placeholder)) && bytes.Contains(result.value, []byte(piece.Raw)) {
				pieces[i].Carried, exposed = true, true
			}
		}
		if !exposed {
			return result, nil
		}
	}
}

// copies records which credentials a version holds.
func (s *Service) copies(item Item, pieces []seal.Piece, decided *policy.Policy, dismissed map[string]bool) (rows []*models.CredentialCopy) {
	known := map[string]bool{}
	for _, piece := range pieces {
		if piece.Category != detectors.Secret || known[piece.Value] {
			continue
		}
		known[piece.Value] = true
		rows = append(rows, &models.CredentialCopy{
			TenantID: item.Entry.TenantID, Credential: s.Credential(item.Entry.TenantID, piece.Value), VersionID: item.Version.ID, EntryID: item.Entry.ID,
			Type: piece.Type, Severity: piece.Severity, Verification: piece.Verification, SeenAt: item.Version.WrittenAt,
			Masked: s.masks(item.Entry.Address, piece.Secret, decided, dismissed),
		})
	}
	return rows
}

const keepUnmasked = "ON CONFLICT (tenant_id, credential, version_id) DO UPDATE SET masked = credential_copies.masked AND excluded.masked"
