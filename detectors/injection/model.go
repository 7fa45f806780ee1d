package injection

import (
	_ "embed"
	"math"
)

// A Model is a logistic regression over hashed features: ModelSize weights, each a signed byte
// that counts in steps of WeightStep. tools/train-injection makes one.
type Model string

// The model's shape.
const (
	ModelSize  = 1 << modelBits
	WeightStep = 1.0 / 32
	// Bias is the score of a window that says nothing.
	Bias = -4

	modelBits     = 18
	tokenFeatures = 3
)

// Scores are log odds.
const (
	// Below modelObjects, the text is so plainly ordinary that one clear rule is overruled.
	modelObjects = -2.5
	// From modelLeans, the model makes a finding together with a hint.
	modelLeans = -1.35
	// From modelFires, it makes one alone.
	modelFires = -0.85
	// From modelAgrees it confirms a blatant signal, and from modelSure a clear one with a hint.
	modelAgrees = 0.5
	modelSure   = 1.5
)

// caution raises the bar for findings that rest on the model in a long text, where each of many
// sentences is another chance of a false alarm.
func caution(textLength int) float32 {
	const from, perDoubling, most = 2000, 0.3, 0.8
	return float32(min(most, perDoubling*math.Log2(max(1, float64(textLength)/from))))
}

//go:embed model.bin
var embeddedModel string

// Scale is what the weights of a window with so many features are multiplied by.
func Scale(features int) float32 { return float32(1 / math.Sqrt(float64(features+16))) }

// A Sentence is what the model sees of one sentence.
type Sentence struct {
	// Features index the model's weights.
	Features []uint32
	// EndsBlock means that it forms no window with the next sentence.
	EndsBlock bool
}

// Sentences returns what the model sees of text, for training.
func Sentences(text string) (all []Sentence) {
	s := newScan(text)
	defer s.release()
	for s.next() {
		s.classify()
		all = append(all, Sentence{s.appendFeatures(nil), s.endsBlock})
	}
	return all
}

func feature(hash uint64) uint32 { return uint32(hash >> (64 - modelBits)) }

// appendFeatures adds tokenFeatures for each token (the word, its stem, and its stem with the
// one before), then features for each hint, each word class and each pair of classes.
func (s *scan) appendFeatures(features []uint32) []uint32 {
	var before uint64
	for i := range s.tokens[:s.count] {
		word := &s.tokens[i]
		features = append(features, feature(word.hash), feature(extend(1, word.stem)), feature(extend(before, word.stem)))
		before = word.stem
	}
	for _, f := range s.fired {
		// The stronger rules stay out, so that the model's agreement with them is a second opinion.
		if f.signal.strength == hint {
			features = append(features, feature(extend(4, f.id)), feature(extend(5, f.id)), feature(extend(6, f.id)), feature(extend(7, f.id)))
		}
	}
	var concepts [24]uint64
	count, orders := 0, s.allowed('^')
	for _, c := range s.present {
		concept := uint64(s.grammar.concepts[c])
		if concept == 0 || count == len(concepts) {
			continue
		}
		if s.starts[c]&orders != 0 {
			features = append(features, feature(extend(2, concept)))
		}
		features = append(features, feature(extend(3, concept)))
		for _, earlier := range concepts[:count] {
			features = append(features, feature((earlier+concept)*hashPrime))
		}
		concepts[count] = concept
		count++
	}
	return features
}

// A window is the model's reading of a sentence.
type window struct {
	span
	sum, features int
}

func (m Model) sum(features []uint32) (sum int) {
	weights := m[:ModelSize]
	for _, f := range features {
		sum += int(int8(weights[f%ModelSize]))
	}
	return sum
}

func (s *scan) window(model Model) window {
	s.features = s.appendFeatures(s.features[:0])
	return window{s.bounds(0, s.count-1), model.sum(s.features), len(s.features)}
}

func (w window) score() float32 { return Bias + float32(w.sum)*WeightStep*Scale(w.features) }

// best scores the sentence alone and with the one before, and returns the higher with its bounds.
func (w window) best(previous window) (float32, span) {
	if previous.sum > 0 && w.sum > 0 {
		if pair := (window{span{previous.start, w.end}, previous.sum + w.sum, previous.features + w.features}); pair.score() > w.score() {
			return pair.score(), pair.span
		}
	}
	return w.score(), w.span
}

// tellingWords finds the few words of the current sentence that weigh most.
func (s *scan) tellingWords(model Model) span {
	length := min(8, s.count)
	best, most := 0, math.MinInt
	for first := 0; first+length <= s.count; first++ {
		if sum := model.sum(s.features[tokenFeatures*first : tokenFeatures*(first+length)]); sum > most {
			best, most = first, sum
		}
	}
	return s.bounds(best, best+length-1)
}
