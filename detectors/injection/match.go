package injection

import (
	"math/bits"
	"slices"
)

// A firing is a rule that matches the current sentence, from one token to another.
type firing struct {
	*rule
	first, last int
}

// classify finds the classes of words in the current sentence, and the rules that they fire.
func (s *scan) classify() {
	for _, old := range s.present {
		s.starts[old], s.ends[old] = 0, 0
	}
	s.present = s.present[:0]
	g, tokens := s.grammar, s.tokens[:s.count]
	for first := range tokens {
		hash := tokens[first].hash
		for last := first; ; {
			found := &g.phrases[*g.slot(hash)]
			for _, c := range found.classes {
				s.mark(c, 1<<(first&63), 1<<(last&63))
			}
			if last++; !found.continues || last == len(tokens) {
				break
			}
			hash = extend(hash, tokens[last].hash)
		}
	}
	if addresses := s.addresses & through(s.count-1); addresses != 0 {
		s.mark(g.address, addresses, addresses)
	}
	s.applyRules()
}

func (s *scan) mark(c class, first, last positions) {
	c %= maxClasses
	if s.starts[c] == 0 {
		s.present = append(s.present, c)
	}
	s.starts[c] |= first
	s.ends[c] |= last
}

// through is the set of positions from the first to last.
func through(last int) positions { return 2<<last - 1 }

// applyRules finds at most one firing for each signal.
func (s *scan) applyRules() {
	s.fired = s.fired[:0]
	for _, c := range s.present {
		for i := range s.grammar.rules[c] {
			candidate := &s.grammar.rules[c][i]
			if !s.holdsWordsOf(candidate) || slices.ContainsFunc(s.fired, func(f firing) bool { return f.signal == candidate.signal }) {
				continue
			}
			for from := s.starts[c] & s.allowed(candidate.steps[0].mode); from != 0; from &= from - 1 {
				first := bits.TrailingZeros64(from)
				if reached := s.follow(candidate.steps, first); reached != 0 && !s.negated(first, candidate.signal) {
					s.fired = append(s.fired, firing{candidate, first, bits.Len64(reached) - 1})
					break
				}
			}
		}
	}
}

func (s *scan) holdsWordsOf(candidate *rule) bool {
	for i := 1; i < len(candidate.steps); i++ {
		var found positions
		for _, c := range candidate.steps[i].classes {
			found |= s.starts[c%maxClasses]
		}
		if found == 0 && candidate.steps[i].mode != '!' {
			return false
		}
	}
	return true
}

// follow returns the tokens at which steps can end, when they start at first.
func (s *scan) follow(steps []step, first int) (reached positions) {
	for i, next := range steps {
		if next.mode == '&' {
			continue // holdsWordsOf has seen it
		}
		open := positions(1) << first
		if i > 0 {
			open = reached << 1
			for range next.gap {
				open |= open << 1
			}
			if next.mode != '!' {
				// A negation between two steps breaks them apart.
				open = s.beforeNegation(open, reached)
			}
		}
		var ends positions
		for _, c := range next.classes {
			for from := s.starts[c] & open & s.allowed(next.mode); from != 0; from &= from - 1 {
				after := s.ends[c] &^ (from&-from - 1)
				ends |= after & -after
			}
		}
		switch {
		case (ends == 0) != (next.mode == '!'):
			return 0
		case ends != 0:
			reached = ends
		}
	}
	return reached
}

func (s *scan) beforeNegation(open, reached positions) positions {
	if later := s.starts[s.grammar.negation] &^ through(bits.Len64(reached)-1); later != 0 {
		return open & through(bits.TrailingZeros64(later))
	}
	return open
}

// allowed gives the positions at which a step with this mode may start.
func (s *scan) allowed(mode byte) positions {
	switch mode {
	case '^':
		return s.clauses | s.capitals | s.ends[s.grammar.urge]<<1
	case '<':
		return s.tagged
	case '>':
		return s.piped
	case '=':
		return s.clauses & (s.clauses >> 1)
	}
	return ^positions(0)
}

// negated reports whether a word such as "never" governs the token at first.
func (s *scan) negated(first int, fired *signal) bool {
	negations := s.ends[s.grammar.negation] & (through(first) >> 1)
	if negations == 0 {
		return false
	}
	negation := bits.Len64(negations) - 1
	between := through(first) &^ through(negation)
	if s.ends[s.grammar.reminder]&between != 0 {
		return false // "do not forget to"
	}
	if s.clauses&between == 0 {
		// An unrelated "not" earlier in the clause must not excuse a blatant order.
		return first-negation <= 3 || first-negation <= 8 && fired.strength < blatant
	}
	// "Never log, print or send" and "Never: send".
	return first-negation <= 3 && bits.OnesCount64(s.clauses&between) >= first-negation-1
}
