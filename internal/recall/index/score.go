package index

// A match is what one record holds of the question.
type match struct {
	// strengths go by concept, from 0 to a little over 1 for a repeated word.
	strengths [mostConcepts]float32
	// phrases is the weight of the words that follow each other as they do in the question.
	phrases float32
}

func (s *search) match(at slot) *match {
	if m := s.matches[at]; m != nil {
		return m
	}
	const repeated, mostRepeated = 0.1, 1.2
	m, previous := &match{}, -2
	var paired uint32
	for _, id := range s.records[at].terms {
		current := -2
		for _, meant := range s.meanings[id] {
			strength := &m.strengths[meant.concept]
			*strength = min(max(*strength, meant.strength)+repeated*min(*strength, meant.strength), mostRepeated)
			if meant.strength < derivedStrength || s.concepts[meant.concept].speaker != none {
				continue
			}
			if current = meant.concept; current == previous+1 && paired&(1<<current) == 0 {
				m.phrases, paired = m.phrases+min(s.concepts[previous].weight, s.concepts[current].weight), paired|1<<current
			}
		}
		previous = current
	}
	s.matches[at] = m
	return m
}

// A reading is a record with what the turns around it add.
type reading struct {
	*match
	// context is the strength of each concept in the turns around, lessened by distance, and nearby
	// its full strength in the closest of them.
	context, nearby [mostConcepts]float32
	// party has a bit for each concept that names someone in the conversation, and author for the
	// one that names who said this.
	party, author uint32
	turn          bool
}

const contextReach = 5

// contextWeight is how much a turn says about another. An answer leaves out what its question said.
func contextWeight(offset int, its traits) float32 {
	switch {
	case offset == -1 && its&asks != 0:
		return 0.7
	case offset == -1:
		return 0.45
	case offset == -2:
		return 0.4
	case offset == 1 || offset == 2:
		return 0.33
	}
	return 0.2
}

func (s *search) readAt(at slot) reading {
	read := reading{match: s.match(at)}
	for _, turn := range s.around(at, contextReach) {
		read.turn = true
		other := &s.records[turn.slot]
		theirs, weight := s.match(turn.slot), contextWeight(turn.offset, other.traits)
		for i := range s.concepts {
			read.context[i] = max(read.context[i], weight*theirs.strengths[i])
			if -2 <= turn.offset && turn.offset <= 1 {
				read.nearby[i] = max(read.nearby[i], theirs.strengths[i])
			}
			if s.concepts[i].speaker == other.speaker {
				read.party |= 1 << i
			}
		}
	}
	for i := range s.concepts {
		if read.turn && s.concepts[i].speaker == s.records[at].speaker {
			read.party, read.author = read.party|1<<i, 1<<i
		}
	}
	return read
}

type scored struct {
	Hit
	source int64
}

// The parts of a score.
const (
	phraseWeight = 0.3
	// echoWeight is what context adds to a word that the record has itself: the talk is about it.
	echoWeight    = 0.25
	meaningWeight = 0.8
	// sameMeaning is the likeness from which a record is evidence, whatever its words.
	sameMeaning = 0.5
)

func (s *search) score(at slot) scored {
	r, read := &s.records[at], s.readAt(at)
	found, possible, namesSpeaker := phraseWeight*read.phrases, float32(0), false
	for i := range s.concepts {
		c, own := &s.concepts[i], read.strengths[i]
		possible += c.weight
		switch namesSpeaker = namesSpeaker || c.speaker != none; {
		case read.party&(1<<i) != 0:
			// People say each other's names all the time: what counts is who is speaking.
			found += 0.2 * c.weight
		default:
			found += c.weight * (own + max(1-own, echoWeight)*read.context[i])
		}
	}
	score := meaningWeight * s.Near[r.id]
	if possible > 0 {
		score += found / possible
	}
	if score *= r.weight * lengthPrior(len(r.terms), read.turn); read.turn {
		score *= s.turnPrior(r.traits)
		if namesSpeaker && read.author == 0 {
			score *= 0.6
		}
	}
	hit := Hit{ID: r.id, Score: score / (score + 0.4), Turn: read.turn}
	hit.Coverage, hit.Answers = s.judge(&read)
	hit.Answers = hit.Answers || s.Near[r.id] >= sameMeaning
	return scored{hit, r.source}
}

// lengthPrior discounts a long text, which holds any word by chance, and a turn too short to tell
// anything.
func lengthPrior(terms int, turn bool) float32 {
	const telling, long = 18, 50
	switch n := float32(terms); {
	case terms > long:
		return 0.5 + 0.5*long/n
	case !turn:
		return 1.1 - 0.1*n/long
	default:
		return 0.7 + 0.3*min(1, n/telling)
	}
}

func (s *search) turnPrior(its traits) float32 {
	prior := float32(1)
	if its&onlyAsks != 0 {
		prior *= 0.7
	}
	if its&tellsOfSelf == 0 {
		prior *= 0.85
	}
	if its&tellsTime != 0 {
		if prior *= 1.08; s.asksWhen {
			prior *= 1.35
		}
	}
	return prior
}
