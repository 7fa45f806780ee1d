package rules

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

func (c *compiled) setPattern(pattern string) error {
	// Matching costs the text's length times the program's.
	const longestProgram = 3000
	if pattern == "" {
		return invalid("pattern", "give a regular expression")
	}
	if len(pattern) > longestPattern {
		return invalid("pattern", "a pattern has at most %d bytes", longestPattern)
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		if strings.HasPrefix(mistake.Expr, "(?") || mistake.Code == syntax.ErrInvalidEscape {
			return invalid("pattern", "%s; patterns are RE2, which has no look-around or back-references", mistake.Code)
		}
		return invalid("pattern", "%s", mistake.Code)
	}
	if c.regexp, err = regexp.Compile(pattern); err != nil {
		return invalid("pattern", "%v", err)
	}
	if program, err := syntax.Compile(tree.Simplify()); err != nil || len(program.Inst) > longestProgram {
		return invalid("pattern", "too complex to run on every write; use smaller repeat counts")
	}
	if c.regexp.MatchString("") {
		return invalid("pattern", "it matches empty text; require at least one character, with + in place of *")
	}
	c.Pattern, c.literals, c.wantsMasks = pattern, required(tree), strings.Contains(pattern, "REDACTED")
	return nil
}

// required returns folded strings of which every match holds one, or nil if there are none. They
// join the keyword pass, so that most texts never meet the pattern.
func required(re *syntax.Regexp) []string {
	switch re.Op {
	case syntax.OpLiteral:
		if literal := string(re.Rune); utf8.RuneCountInString(literal) == len(literal) && literal != "" {
			literals := []string{string(fold(nil, literal))}
			if re.Flags&syntax.FoldCase != 0 {
				// These match k and s without case, but are too long to be folded in place.
				literals = append(literals, "\u212a", "\u017f")
			}
			return literals
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		var best []string
		for _, part := range re.Sub {
			if literals := required(part); shortest(literals) > shortest(best) {
				best = literals
			}
		}
		return best
	case syntax.OpAlternate:
		var all []string
		for _, branch := range re.Sub {
			literals := required(branch)
			if literals == nil {
				return nil
			}
			all = append(all, literals...)
		}
		return all
	}
	return nil
}

func shortest(literals []string) (size int) {
	for i, literal := range literals {
		if i == 0 || len(literal) < size && literal[0] < utf8.RuneSelf {
			size = len(literal)
		}
	}
	return size
}
