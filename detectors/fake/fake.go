// Package fake makes secrets and personal data that are valid in form and belong to nobody, so that
// tests and the demo need no token-shaped literal.
//
//	token := fake.New(1).Value("github_token")
package fake

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
)

// A Generator makes the same values, in the same order, for the same seed. It is not safe for
// concurrent use.
type Generator struct{ random *rand.Rand }

// New makes a generator.
func New(seed uint64) *Generator { return &Generator{rand.New(rand.NewPCG(seed, 0x6d6e656d6f))} }

// SecretTypes lists the types of secret that Value makes. They are the detectors' own names.
func SecretTypes() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(secretShapes)), maps.Keys(secretMakers))))
}

// PersonalTypes lists the types of personal data that Value makes.
func PersonalTypes() []string { return slices.Sorted(maps.Keys(personalMakers)) }

// Value makes a value of the type, and panics if the type is unknown. Most are recognised alone;
// Label says what must stand before the others.
func (g *Generator) Value(matchType string) string {
	if shape, ok := secretShapes[matchType]; ok {
		return g.Matching(shape)
	}
	if maker, ok := secretMakers[matchType]; ok {
		return maker(g)
	}
	if maker, ok := personalMakers[matchType]; ok {
		return maker(g)
	}
	panic(fmt.Sprintf("fake: unknown type %q: use one of %v or %v", matchType, SecretTypes(), PersonalTypes()))
}

// Label is the text that must stand before a value of the type for it to be recognised, such as
// "DB_PASSWORD=". It is empty for a type that is known by its shape.
func Label(matchType string) string { return labels[matchType] }

// Matching makes a random string that matches a regular expression. It panics on a bad one.
func (g *Generator) Matching(pattern string) string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic(err)
	}
	var out strings.Builder
	g.expand(&out, tree)
	return out.String()
}

func (g *Generator) expand(out *strings.Builder, node *syntax.Regexp) {
	const openEnded = 24
	times := 1
	switch node.Op {
	case syntax.OpLiteral:
		out.WriteString(string(node.Rune))
	case syntax.OpCharClass:
		out.WriteRune(g.among(node.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte(' ')
	case syntax.OpAlternate:
		g.expand(out, node.Sub[g.random.IntN(len(node.Sub))])
		return
	case syntax.OpQuest, syntax.OpStar:
		times = g.random.IntN(2)
	case syntax.OpPlus:
		times = openEnded
	case syntax.OpRepeat:
		if times = node.Min + openEnded; node.Max >= 0 {
			times = node.Min + g.random.IntN(node.Max-node.Min+1)
		}
	}
	for range times {
		for _, sub := range node.Sub {
			g.expand(out, sub)
		}
	}
}

// among picks a printable ASCII character from a class, given as pairs of bounds.
func (g *Generator) among(ranges []rune) rune {
	var choices []rune
	for bounds := range slices.Chunk(ranges, 2) {
		for r := max(bounds[0], ' '); r <= min(bounds[1], '~'); r++ {
			choices = append(choices, r)
		}
	}
	if len(choices) == 0 {
		return ranges[0]
	}
	return choices[g.random.IntN(len(choices))]
}

func (g *Generator) bytes(n int) []byte {
	out := make([]byte, n)
	for i := range out {
		out[i] = byte(g.random.Uint32())
	}
	return out
}
