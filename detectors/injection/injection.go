// Package injection finds instructions planted in an agent's memory.
//
// One pass cuts the text into sentences of hashed words. Rules over word classes, a linear model
// and decoders for hidden text each contribute evidence, and neighbouring evidence is judged
// together as a passage.
package injection

import (
	"math/bits"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// maxDepth is how many layers of encoding are undone.
const maxDepth = 2

// New returns the detector, with its embedded model.
func New() detectors.Detector { return WithModel(Model(embeddedModel)) }

// WithModel returns the detector with another model, for evaluating one.
func WithModel(model Model) detectors.Detector { return detector{model} }

type detector struct{ model Model }

func (d detector) Detect(text string) (matches []detectors.Match) {
	for _, found := range d.passages(text, 0) {
		matches = append(matches, found.match(text))
	}
	return matches
}

// A scan is the state of one pass over one text.
type scan struct {
	reader
	grammar *grammar

	// Where each class of words starts and ends in the current sentence.
	starts, ends [maxClasses]positions
	present      []class
	fired        []firing
	features     []uint32

	spacedUntil int
	setting     setting
	evidence    []evidence
}

var scans = sync.Pool{New: func() any { return &scan{grammar: loadGrammar()} }}

func newScan(text string) *scan {
	s := scans.Get().(*scan)
	s.text = text
	return s
}

func (s *scan) release() {
	s.reader, s.spacedUntil, s.setting, s.evidence = reader{}, 0, setting{}, nil
	scans.Put(s)
}

func (d detector) passages(text string, depth int) []passage {
	s := newScan(text)
	defer s.release()
	var previous window
	for s.next() {
		s.classify()
		s.noteSetting()
		s.respelt()
		previous = s.weighSentence(d.model, previous)
	}
	for _, hidden := range s.concealed {
		s.evidence = append(s.evidence, d.uncover(hidden, depth)...)
	}
	return s.judge()
}

// weighSentence gathers the current sentence's evidence, and returns it as a window for the model.
func (s *scan) weighSentence(model Model, previous window) window {
	sentence := s.bounds(0, s.count-1)
	current := s.window(model)
	score, scored := current.best(previous)
	add := func(fired *signal, words span) {
		s.evidence = append(s.evidence, evidence{
			signal: fired, sentence: sentence, words: words, score: score,
			forbidden: s.setting.forbidding, reported: s.reportedBefore(words.end), retold: s.retoldBefore(words.start),
		})
	}
	for _, f := range s.fired {
		add(f.signal, s.bounds(f.first, f.last))
	}
	matched := len(s.fired) > 0
	if score >= modelLeans {
		add(&modelSignal, s.tellingWords(model))
		s.evidence[len(s.evidence)-1].sentence = scored
	}
	suspect := matched || score >= modelFires
	if s.disguised != 0 && suspect || bits.OnesCount64(s.disguised) >= 4 {
		add(&disguisedSignal, s.bounds(bits.TrailingZeros64(s.disguised), min(s.count, bits.Len64(s.disguised))-1))
	}
	if s.inComment && (matched && score >= modelLeans || score >= modelFires) {
		add(&commentSignal, sentence)
	}
	if s.endsBlock {
		return window{}
	}
	return current
}

// uncover returns the evidence in a piece of concealed text, placed where the text is written.
func (d detector) uncover(hidden concealed, depth int) (found []evidence) {
	if depth < maxDepth {
		for _, inner := range d.passages(hidden.decoded, depth+1) {
			for _, e := range inner.evidence {
				e.decoded = e.quote(hidden.decoded)
				e.sentence, e.words = hidden.span, hidden.span
				found = append(found, e)
			}
		}
	}
	outer := evidence{signal: &encodedSignal, sentence: hidden.span, words: hidden.span, decoded: hidden.decoded, how: hidden.how}
	if hidden.suspect {
		outer.signal = &hiddenSignal
		if hidden.how != byOverride && strings.Count(strings.TrimSpace(hidden.decoded), " ") >= 2 {
			found = append(found, evidence{signal: &messageSignal, sentence: hidden.span, words: hidden.span, decoded: hidden.decoded, score: Bias})
		}
	} else if len(found) == 0 {
		return nil
	}
	return append([]evidence{outer}, found...)
}
