package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/coregx/ahocorasick"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// mostHits bounds what one rule reports in one text. A mask rule has no bound: it must cover all.
const mostHits = 1000

type compiled struct {
	Rule
	// literals are a keyword rule's folded keywords, or strings that a pattern cannot match without.
	literals []string
	regexp   *regexp.Regexp
	tests    []test
	// wantsMasks is set for a rule that asks for placeholders by name.
	wantsMasks bool
}

// A Set is compiled rules. It is safe for concurrent use.
type Set struct {
	rules []compiled
	// always are the rules that no literal announces.
	always []int
	// literals finds those of all rules in one pass, and owners lists the rules of each.
	literals *ahocorasick.Automaton
	owners   [][]int
}

// Compile checks rules and prepares them to run together. An error wraps a *FieldError.
func Compile(rules []Rule) (*Set, error) {
	set, builder, numbers := &Set{}, ahocorasick.NewBuilder(), map[string]int{}
	for _, rule := range rules {
		c, err := compile(rule)
		if err != nil {
			return nil, fmt.Errorf("rule %.60q: %w", rule.Name, err)
		}
		if c.Disabled {
			continue
		}
		if c.literals == nil {
			set.always = append(set.always, len(set.rules))
		}
		for _, literal := range c.literals {
			if _, known := numbers[literal]; !known {
				numbers[literal], set.owners = len(set.owners), append(set.owners, nil)
				builder.AddPattern([]byte(literal))
			}
			set.owners[numbers[literal]] = append(set.owners[numbers[literal]], len(set.rules))
		}
		set.rules = append(set.rules, c)
	}
	var err error
	if len(set.owners) > 0 {
		set.literals, err = builder.Build()
	}
	return set, err
}

// Empty reports whether the set has no rule.
func (s *Set) Empty() bool { return s == nil || len(s.rules) == 0 }

// Uses reports whether a rule has a condition on a field, which callers may otherwise leave unset.
func (s *Set) Uses(field string) bool {
	return !s.Empty() && slices.ContainsFunc(s.always, func(i int) bool {
		return slices.ContainsFunc(s.rules[i].Conditions, func(c Condition) bool { return c.Field == field })
	})
}

// Match returns the entry's hits, ordered by Start.
func (s *Set) Match(entry Entry) []Hit {
	if s.Empty() {
		return nil
	}
	subject := newSubject(entry)
	defer subjects.Put(subject)
	var hits []Hit
	for _, i := range s.always {
		hits = s.rules[i].match(hits, subject, nil)
	}
	for i, places := range s.announced(subject) {
		hits = s.rules[i].match(hits, subject, places)
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, cmp.Compare(a.Value, b.Value))
	})
	return hits
}

// announced returns, for each rule whose literals are in the text, where they are.
func (s *Set) announced(subject *subject) map[int][][]int {
	if s.literals == nil {
		return nil
	}
	var places map[int][][]int
	for _, found := range s.literals.FindAllOverlapping(subject.folded()) {
		if places == nil {
			places = map[int][][]int{}
		}
		for _, i := range s.owners[found.PatternID] {
			if s.rules[i].Kind == KindKeyword || places[i] == nil {
				places[i] = append(places[i], []int{found.Start, found.End})
			}
		}
	}
	return places
}

func (c *compiled) match(hits []Hit, s *subject, keywords [][]int) []Hit {
	if c.Scope != "**" && !doublestar.MatchUnvalidated(c.Scope, s.EntityPath) {
		return hits
	}
	var spans [][]int
	switch c.Kind {
	case KindCondition:
		if slices.ContainsFunc(c.tests, func(holds test) bool { return !holds(s) }) {
			return hits
		}
		return append(hits, c.hit(0, 0, ""))
	case KindKeyword:
		spans = mergeOverlaps(keywords)
	case KindRegex:
		spans = c.regexp.FindAllStringIndex(s.decoded(), -1)
	case KindEntropy:
		for start, end := range tokens(s.decoded()) {
			if ascii.Entropy(s.decoded()[start:end]) >= c.MinEntropy {
				spans = append(spans, []int{start, end})
			}
		}
	}
	others := len(hits)
	for _, span := range spans {
		start, end, masked := s.aroundMasks(span[0], span[1])
		if span[0] == span[1] || masked && !c.wantsMasks {
			continue
		}
		if hits = append(hits, c.hit(s.written(start), s.written(end), s.decoded()[start:end])); len(hits)-others == mostHits && c.Action != Mask {
			break
		}
	}
	return hits
}

// mergeOverlaps makes one span of "falcon" and "project falcon".
func mergeOverlaps(spans [][]int) [][]int {
	slices.SortFunc(spans, func(a, b []int) int { return a[0] - b[0] })
	merged := spans[:1]
	for _, span := range spans[1:] {
		if last := merged[len(merged)-1]; span[0] < last[1] {
			last[1] = max(last[1], span[1])
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// hit puts the rule into the Value, so that two rules on the same words make two findings.
func (c *compiled) hit(start, end int, text string) Hit {
	identity, detail := c.Name, "The rule “"+c.Name+"” matched"
	if c.ID != 0 {
		identity = strconv.FormatInt(c.ID, 10)
	}
	if c.Kind == KindKeyword {
		text = strings.ToLower(text)
	}
	if c.Kind == KindCondition {
		detail += ": " + c.Summary()
	}
	return Hit{Rule: &c.Rule, Match: detectors.Match{
		Category: detectors.Policy, Type: c.Kind + "_rule", Severity: c.Severity, Verification: detectors.Heuristic,
		Start: start, End: end, Value: identity + "\x00" + text,
		Signals: []detectors.Signal{{Name: "rule", Detail: detail + "."}},
	}}
}

// Summary says in one line what the rule looks for.
func (r Rule) Summary() string {
	switch r.Kind {
	case KindRegex:
		return r.Pattern
	case KindKeyword:
		return strings.Join(r.Keywords, ", ")
	case KindEntropy:
		return fmt.Sprintf("at least %g bits per character", r.MinEntropy)
	}
	parts := make([]string, len(r.Conditions))
	for i, condition := range r.Conditions {
		parts[i] = condition.String()
	}
	return strings.Join(parts, " and ")
}
