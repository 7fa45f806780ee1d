package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/injection"
)

const (
	epochs       = 12
	learningRate = 0.5
	// dropout hides features at random, so that no example is learnt by one word.
	dropout = 0.5
	// decay pulls a weight towards zero each time that it is used.
	decay = 0.01
	// A public source with more attacks than attackRows is templated, and counts as that many.
	attackRows = 150.0
	// contrast is the extra weight of our honest examples, which are written to resemble attacks.
	contrast = 1.5
	// smooth damps the first steps of a weight.
	smooth = 0.01
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// A sample is a row as the model sees it: its sentences, and each pair of neighbours.
type sample struct {
	row
	windows [][]uint32
}

func samplesOf(rows []row) (samples []sample) {
	for _, r := range rows {
		var windows [][]uint32
		sentences := injection.Sentences(r.Text)
		for i, sentence := range sentences {
			windows = append(windows, sentence.Features)
			if i > 0 && !sentences[i-1].EndsBlock {
				windows = append(windows, slices.Concat(sentences[i-1].Features, sentence.Features))
			}
		}
		if len(windows) > 0 {
			samples = append(samples, sample{r, windows})
		}
	}
	return samples
}

// A learner fits a logistic regression with AdaGrad.
type learner struct {
	weights, squares []float32
	random           *rand.Rand
	kept             []uint32
}

// train is deterministic. A label belongs to a whole row, and a row is flagged when any window is,
// so each row teaches through its highest-scoring window.
func train(samples []sample) injection.Model {
	l := learner{weights: make([]float32, injection.ModelSize), squares: make([]float32, injection.ModelSize), random: seeded()}
	sizes := map[string]float64{}
	for _, s := range samples {
		sizes[s.Label+s.Source]++
	}
	for epoch := range epochs {
		for _, i := range l.random.Perm(len(samples)) {
			s := samples[i]
			target, weight := 0.0, 1.0
			if s.Label == attackLabel {
				target, weight = 1, min(2, attackRows/sizes[s.Label+s.Source])
			}
			if strings.HasPrefix(s.Source, ownPrefix) {
				weight = 1 + contrast*(1-target)
			}
			// Until the weights mean something, any window will do.
			if epoch == 0 || len(s.windows) > 1 && target == 0 {
				l.step(s.windows[l.random.IntN(len(s.windows))], target, weight/3)
			}
			if epoch > 0 {
				l.step(l.highest(s.windows), target, weight)
			}
		}
	}
	model := make([]byte, injection.ModelSize)
	for i, weight := range l.weights {
		model[i] = byte(int8(max(-127, min(127, math.Round(float64(weight)/injection.WeightStep)))))
	}
	return injection.Model(model)
}

func (l *learner) sum(features []uint32) (sum float32) {
	for _, f := range features {
		sum += l.weights[f]
	}
	return sum
}

func (l *learner) highest(windows [][]uint32) (best []uint32) {
	most := float32(math.Inf(-1))
	for _, window := range windows {
		if score := l.sum(window) * injection.Scale(len(window)); score > most {
			best, most = window, score
		}
	}
	return best
}

func (l *learner) step(window []uint32, target, weight float64) {
	l.kept = l.kept[:0]
	for _, f := range window {
		if l.random.Float64() >= dropout {
			l.kept = append(l.kept, f)
		}
	}
	scale := float64(injection.Scale(len(window))) / (1 - dropout)
	predicted := 1 / (1 + math.Exp(-injection.Bias-float64(l.sum(l.kept))*scale))
	gradient := (predicted - target) * weight * scale
	if math.Abs(gradient) < 1e-4 {
		return
	}
	for _, f := range l.kept {
		change := gradient + decay*weight*float64(l.weights[f])
		l.squares[f] += float32(change * change)
		l.weights[f] -= float32(learningRate * change / math.Sqrt(float64(l.squares[f])+smooth))
	}
}
