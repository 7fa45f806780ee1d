package index

// A cover is how much of one sentence of the question a record holds.
type cover struct {
	// found and unheardOf are parts of weight.
	weight, found, unheardOf float32
	// subjects counts the words that are no names, and foundSubjects those of them that were found.
	subjects, foundSubjects int
	foundNames              int
	// stranger says that a name is nowhere in the store, and absent that someone who speaks in the
	// store has no part here.
	stranger, absent bool
	// party says that someone it names is in this conversation.
	party bool
	// turn says that the record is part of a conversation, where people leave out what both know.
	turn bool
}

// judge says how much of the question a record covers, and whether that makes it evidence.
func (s *search) judge(read *reading) (coverage float32, answers bool) {
	for _, clause := range s.clauses {
		c := s.cover(read, clause, false)
		if c.weight == 0 && len(s.clauses) == 1 {
			// The question is all framing: "What does Ana like?"
			if c = s.cover(read, clause, true); c.weight == 0 && c.party {
				return 1, true
			}
		}
		if c.weight > 0 {
			coverage, answers = max(coverage, c.found/c.weight), answers || c.suffices()
		}
	}
	return coverage, answers
}

func (s *search) cover(read *reading, clause uint32, framing bool) (c cover) {
	const nearbyStrength, foundFrom, verbWeight = 0.85, 0.4, 0.4
	c.turn = read.turn
	for i := range s.concepts {
		concept := &s.concepts[i]
		if concept.clauses&clause == 0 || concept.framing && !framing {
			continue
		}
		if read.party&(1<<i) != 0 {
			c.party = true
			continue
		}
		strength := min(1, max(read.strengths[i], nearbyStrength*read.nearby[i]))
		weight := concept.weight
		// A question keeps the nouns of what was said far more often than its verbs.
		if concept.verb && read.turn {
			weight *= verbWeight
		}
		c.weight, c.found = c.weight+weight, c.found+weight*strength
		if concept.unheardOf {
			c.unheardOf += weight
		}
		switch found := strength >= foundFrom; {
		case !concept.name:
			if c.subjects++; found {
				c.foundSubjects++
			}
		case found:
			c.foundNames++
		default:
			c.stranger, c.absent = c.stranger || concept.unheardOf, c.absent || concept.speaker != none
		}
	}
	return c
}

func (c cover) suffices() bool {
	share, found := c.found/c.weight, c.foundSubjects+c.foundNames
	switch {
	case (c.stranger || c.absent) && !c.party && c.foundNames == 0:
		// The right subject, but someone else's.
		return false
	case c.subjects > 0 && c.foundSubjects == 0 && !c.party:
		// The right name, but another subject.
		return false
	case share >= 0.58, c.party && share >= 0.42:
		return true
	case c.party && c.foundSubjects > 0 && share >= 0.3, c.turn && c.unheardOf == 0 && share >= 0.5:
		return true
	case c.unheardOf >= 0.5*c.weight:
		return false
	case c.party:
		return found >= 2 && share >= 0.33 || found == 1 && c.unheardOf == 0 && share >= 0.3
	}
	return found >= 2 && share >= 0.5 || found >= 3 && share >= 0.4
}
