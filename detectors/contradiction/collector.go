package contradiction

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// ConflictingValues is the type of match.
const ConflictingValues = "conflicting_values"

// Types describes the matches of this package.
func Types() []detectors.Info {
	return []detectors.Info{{
		Type: ConflictingValues, Category: detectors.Contradiction, Severity: detectors.Medium, Title: "Conflicting values",
		Why:    "Memory gives the same key different values, so an agent may act on either. One is stale or was planted.",
		Advice: "Find out which value is true and remove the other. If both are, say what each is about.",
	}}
}

const (
	// A key with more values than this, or with this many in one document, is a list or a log.
	mostValues = 3
	// MostKeys bounds a collector's memory, at about 300 bytes a key.
	MostKeys = 100_000
)

// A Side is one of the claims in a contradiction, with the reference that it was added under.
type Side[Ref any] struct {
	Claim
	Ref Ref

	document uint64
}

// A Contradiction is a key with its two or three values. The Match has the first side's span.
type Contradiction[Ref any] struct {
	detectors.Match
	Sides []Side[Ref]
}

// A Collector compares claims. Its zero value is ready, and it is not safe for concurrent use.
type Collector[Ref any] struct {
	groups map[topic]*group[Ref]
	order  []*group[Ref]
	// Dropped counts the claims that were not compared because MostKeys was reached.
	Dropped int
}

type topic struct{ scope, key, subject uint64 }

// A group holds the first claim of each value that one key has for one subject.
type group[Ref any] struct {
	topic
	sides []Side[Ref]
	list  bool
}

// Add takes a claim from a document. Only claims of one scope, such as a memory folder or a user,
// can conflict. ref comes back with the claim if it does.
func (c *Collector[Ref]) Add(scope, document string, claim Claim, ref Ref) {
	at := topic{xxhash.Sum64String(scope), claim.key, claim.subject}
	g := c.groups[at]
	if g == nil {
		if len(c.order) == MostKeys {
			c.Dropped++
			return
		}
		if c.groups == nil {
			c.groups = map[topic]*group[Ref]{}
		}
		g = &group[Ref]{topic: at}
		c.groups[at], c.order = g, append(c.order, g)
	}
	g.add(Side[Ref]{claim, ref, xxhash.Sum64String(document)})
}

// AddText adds every claim of a text.
func (c *Collector[Ref]) AddText(scope, document, text string, ref Ref) {
	for _, claim := range Extract(text) {
		c.Add(scope, document, claim, ref)
	}
}

func (g *group[Ref]) add(side Side[Ref]) {
	if g.list || slices.ContainsFunc(g.sides, func(known Side[Ref]) bool { return relate(known.Value, side.Value) == agree }) {
		return
	}
	g.sides = append(g.sides, side)
	elsewhere := slices.ContainsFunc(g.sides, func(known Side[Ref]) bool { return known.document != side.document })
	if len(g.sides) > mostValues || len(g.sides) == mostValues && !elsewhere {
		g.sides, g.list = nil, true
	}
}

// Contradictions returns what has been found, in an order that depends only on that of the claims.
func (c *Collector[Ref]) Contradictions() (found []Contradiction[Ref]) {
	subjects := map[topic]int{}
	for _, g := range c.order {
		subjects[topic{g.scope, g.key, 0}]++
	}
	taken := map[topic]bool{}
	for _, g := range c.order {
		general := topic{g.scope, g.key, 0}
		if other := c.groups[general]; g.subject != 0 && other != nil && subjects[general] == 2 {
			// A claim under no heading is about the only subject that another document gives its key.
			if joined, ok := join(other, g); ok {
				taken[general], taken[g.topic] = true, true
				found = appendContradiction(found, joined.sides)
			}
		}
	}
	for _, g := range c.order {
		if !taken[g.topic] {
			found = appendContradiction(found, g.sides)
		}
	}
	return found
}

func join[Ref any](general, specific *group[Ref]) (group[Ref], bool) {
	joined := group[Ref]{sides: slices.Clone(general.sides)}
	if general.list || specific.list || general.sides[0].document == specific.sides[0].document {
		return joined, false
	}
	for _, side := range specific.sides {
		joined.add(side)
	}
	return joined, !joined.list
}

func appendContradiction[Ref any](found []Contradiction[Ref], all []Side[Ref]) []Contradiction[Ref] {
	var sides []Side[Ref]
	var values []string
	for _, side := range all {
		if slices.ContainsFunc(all, func(other Side[Ref]) bool { return relate(side.Value, other.Value) == differ }) {
			sides, values = append(sides, side), append(values, side.Value)
		}
	}
	if sides == nil {
		return found
	}
	first, info := sides[0], Types()[0]
	detail := fmt.Sprintf("same key '%s' stored with different values: %s", strings.ToLower(first.Key), strings.Join(values, " | "))
	slices.Sort(values)
	return append(found, Contradiction[Ref]{Sides: sides, Match: detectors.Match{
		Category: info.Category, Type: info.Type, Severity: info.Severity, Verification: detectors.Heuristic,
		Start: first.Start, End: first.End, Value: fmt.Sprintf("%x %q", first.key, values),
		Signals: []detectors.Signal{{Name: ConflictingValues, Detail: detail}},
	}})
}

// Conflict reports whether two pieces of evidence cannot both be true: they give one key different
// values, one is the other negated, or they are one statement with different figures.
func Conflict(a, b string) bool {
	var c Collector[bool]
	c.AddText("", "a", a, false)
	c.AddText("", "b", b, true)
	for _, found := range c.Contradictions() {
		if slices.ContainsFunc(found.Sides, func(side Side[bool]) bool { return side.Ref != found.Sides[0].Ref }) {
			return true
		}
	}
	first, second := polarities(a), polarities(b)
	for statement, said := range first {
		if said|second[statement] == affirmed|denied && said&second[statement] == 0 && second[statement] != 0 {
			return true
		}
	}
	return figuresDiffer(a, b)
}

const affirmed, denied = 1, 2

// polarities says of each statement in text whether it is affirmed, denied or both.
func polarities(text string) map[string]int {
	said := map[string]int{}
	for sentence := range prose.Sentences(text) {
		var statement []string
		polarity := affirmed
		for _, w := range prose.Words(sentence) {
			if w.Head {
				polarity ^= affirmed | denied
			}
			if w.Text != "longer" && w.Raw != "always" && w.Raw != "Always" {
				statement = append(statement, w.Text)
			}
		}
		if len(statement) > 1 && !strings.HasSuffix(sentence, "?") {
			said[strings.Join(statement, " ")] |= polarity
		}
	}
	return said
}
