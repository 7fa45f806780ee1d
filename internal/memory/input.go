package memory

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
)

// A name is a field that is stored, shown and logged as it is, so it cannot be sealed.
type name struct{ field, text string }

func (s *Service) checkNames(names ...name) error {
	for _, n := range names {
		if n.text == "" || s.harmlessNames.Contains(n.text) {
			continue
		}
		if err := s.checkSpelling(n); err != nil {
			return err
		}
		for _, m := range s.engine().Scan(n.text) {
			if unfit(m) {
				return fault.Invalid(n.field, "%s holds %s, which cannot be masked there. Take it out, or put it in the value.", n.field, article(m)).WithCode("BLOCKED_BY_POLICY")
			}
		}
		s.harmlessNames.Add(strings.Clone(n.text), struct{}{})
	}
	return nil
}

// checkSpelling refuses names that neither database could hold or find.
func (s *Service) checkSpelling(names ...name) error {
	for _, n := range names {
		if len(n.text) > s.limits.NameBytes {
			return fault.TooLarge(n.field, "%s is %d bytes; the limit is %d (--max-name-bytes).", n.field, len(n.text), s.limits.NameBytes)
		}
		if !utf8.ValidString(n.text) || strings.Contains(n.text, "\x00") {
			return fault.Invalid(n.field, "%s must be UTF-8 text with no NUL.", n.field)
		}
	}
	return nil
}

// unfit reports whether a match is too grave to leave in text that agents get with no gate.
func unfit(m detectors.Match) bool {
	return policy.OfMatch(m).Strong() && (m.Sensitive() || m.Category == detectors.Injection)
}

func article(m detectors.Match) string {
	switch m.Category {
	case detectors.Injection:
		return "an injected instruction"
	case detectors.PII:
		return "personal data (" + m.Type + ")"
	}
	return "a secret (" + m.Type + ")"
}

// CleanName makes a name from an outside store fit to keep: valid text, within the limit, with its
// secrets masked for good. Different names stay different.
func (s *Service) CleanName(text string) string {
	if s.checkNames(name{text: text}) == nil {
		return text
	}
	clean := detectors.Redact(text, s.engine().Scan(text), func(m detectors.Match) (string, bool) {
		return s.sealer.Mask("name", m.Type, m.Value), unfit(m)
	})
	if s.checkSpelling(name{text: clean}) == nil {
		return clean
	}
	suffix := "~" + s.fingerprints.ID("name", text)[:12]
	clean = clean[:max(0, min(len(clean), s.limits.NameBytes-len(suffix)))]
	return strings.ToValidUTF8(strings.ReplaceAll(clean, "\x00", ""), "") + suffix
}

// checkJSON returns a value without the space around it. None is null.
func (s *Service) checkJSON(field string, value []byte) ([]byte, error) {
	switch value = bytes.TrimSpace(value); {
	case len(value) == 0:
		return []byte("null"), nil
	case len(value) > s.limits.ValueBytes:
		return nil, s.tooLarge(field)
	case depth(value) > s.limits.JSONDepth:
		return nil, fault.Invalid(field, "%s is nested more than %d deep (--max-json-depth).", field, s.limits.JSONDepth).WithCode("LIMIT_EXCEEDED")
	case !utf8.Valid(value) || !json.Valid(value):
		return nil, fault.Invalid(field, "%s must be JSON in UTF-8.", field)
	}
	return value, nil
}

func (s *Service) tooLarge(field string) error {
	return fault.TooLarge(field, "%s is over the limit of %d bytes (--max-value-bytes).", field, s.limits.ValueBytes)
}

func depth(value []byte) (deepest int) {
	if value[0] != '{' && value[0] != '[' {
		return 0
	}
	level, inString := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}

// Scrub masks, for good, the secrets and Confirmed injections in a valid JSON value that is kept
// outside any entry.
func (s *Service) Scrub(value []byte) []byte {
	var secrets []seal.Secret
	for _, m := range s.engine().Scan(seal.Text(value)) {
		if m.Sensitive() || unfit(m) {
			secrets = append(secrets, secretOf(m))
		}
	}
	if len(secrets) == 0 {
		return value
	}
	// A scope of its own keeps the ids from confirming a guess at what another value held.
	scrubbed, _ := s.sealer.Seal(s.fingerprints.ID("scrub", string(value)), value, secrets)
	return scrubbed
}
