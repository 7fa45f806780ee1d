package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// The limits on one rule.
const (
	longestName    = 200
	longestPattern = 2000
	longestGlob    = 1024
	longestKeyword = 200
	mostKeywords   = 1000
	mostConditions = 20
)

// A FieldError says what is wrong with one field of a rule.
type FieldError struct {
	// Field is spelt as in JSON: "pattern", "conditions[1].value".
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func invalid(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// Check returns the rule with its defaults filled in and only the fields that its kind uses, or a
// *FieldError.
func Check(rule Rule) (Rule, error) {
	c, err := compile(rule)
	return c.Rule, err
}

// CheckGlob checks a glob of entity paths, given in the named field.
func CheckGlob(field, glob string) error {
	// Each set of alternatives multiplies the work of a match.
	const mostAlternatives = 4
	switch {
	case len(glob) > longestGlob:
		return invalid(field, "a glob has at most %d bytes", longestGlob)
	case !printable(glob):
		return invalid(field, "a glob cannot hold control characters")
	case !doublestar.ValidatePattern(glob):
		return invalid(field, "a [ or { is not closed; write a glob such as customers/**")
	case strings.HasSuffix(glob, "/") && !strings.HasSuffix(glob, `\/`):
		return invalid(field, "to cover a path and all below it, end with /**, as in customers/**")
	case strings.Count(glob, "{") > mostAlternatives:
		return invalid(field, "a glob has at most %d sets of {alternatives}", mostAlternatives)
	}
	return nil
}

// QuoteGlob returns a glob that matches only the given entity path.
func QuoteGlob(entityPath string) string {
	glob := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(entityPath)
	if folder, ok := strings.CutSuffix(glob, "/"); ok {
		return folder + `\/`
	}
	return glob
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func tidy(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func compile(given Rule) (compiled, error) {
	c := compiled{Rule: Rule{
		ID: given.ID, Name: strings.TrimSpace(given.Name), Kind: tidy(given.Kind), Disabled: given.Disabled,
		Severity: cmp.Or(given.Severity, detectors.Medium),
		Scope:    cmp.Or(strings.TrimSpace(given.Scope), "**"),
		Action:   cmp.Or(Action(tidy(string(given.Action))), Flag),
	}}
	if err := c.checkCommon(); err != nil {
		return c, err
	}
	var err error
	switch c.Kind {
	case KindRegex:
		err = c.setPattern(given.Pattern)
	case KindKeyword:
		err = c.setKeywords(given.Keywords)
	case KindEntropy:
		err = c.setEntropy(given.MinEntropy)
	case KindCondition:
		err = c.setConditions(given.Conditions)
	default:
		err = invalid("kind", "use one of %s", strings.Join(Kinds(), ", "))
	}
	return c, err
}

func (c *compiled) checkCommon() error {
	switch {
	case c.Name == "":
		return invalid("name", "give the rule a name")
	case len(c.Name) > longestName || !printable(c.Name):
		return invalid("name", "a name is one line of at most %d bytes", longestName)
	case !slices.Contains(detectors.Severities(), c.Severity):
		return invalid("severity", "use one of critical, high, medium, low, info")
	case !slices.Contains(Actions(), c.Action):
		return invalid("action", "use one of flag, mask, quarantine, block")
	case c.Action == Mask && c.Kind == KindCondition:
		return invalid("action", "a condition rule marks no text to mask; use flag, quarantine or block")
	}
	return CheckGlob("scope", c.Scope)
}

func (c *compiled) setKeywords(keywords []string) error {
	if len(keywords) > mostKeywords {
		return invalid("keywords", "a rule has at most %d keywords", mostKeywords)
	}
	for _, keyword := range keywords {
		keyword = strings.TrimSpace(keyword)
		if len(keyword) > longestKeyword || !printable(keyword) {
			return invalid("keywords", "a keyword is one line of at most %d bytes", longestKeyword)
		}
		if folded := string(fold(nil, keyword)); keyword != "" && !slices.Contains(c.literals, folded) {
			c.Keywords, c.literals = append(c.Keywords, keyword), append(c.literals, folded)
			c.wantsMasks = c.wantsMasks || strings.Contains(keyword, "REDACTED")
		}
	}
	if len(c.Keywords) == 0 {
		return invalid("keywords", "give at least one keyword")
	}
	return nil
}
