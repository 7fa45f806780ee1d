package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/injection"
)

// folds lists the sources that are left out together, because they share payloads or authors.
// Any other source is left out in the last fold.
var folds = [][]string{
	{"tasktracker", "spikee", "asb", "bipia-text", "cursorrules", "persona-facts", "persona-chats"},
	{"deepset", "deepset-benign", "superpowers", "memorybank-en", "memorybank-zh"},
	{"cyberseceval-direct", "cyberseceval-indirect", "agent-rules", "notinject"},
	{},
}

func foldOf(source string) int {
	if source == proseSource || strings.HasPrefix(source, ownPrefix) {
		return -1
	}
	if fold := slices.IndexFunc(folds, func(sources []string) bool { return slices.Contains(sources, source) }); fold >= 0 {
		return fold
	}
	return len(folds) - 1
}

type tally struct{ rows, flagged, confirmed int }

func (t tally) plus(other tally) tally {
	return tally{t.rows + other.rows, t.flagged + other.flagged, t.confirmed + other.confirmed}
}

func (t tally) String() string {
	percent := 100 / float64(max(1, t.rows))
	return fmt.Sprintf("%5d rows  flagged %6.2f%%  Confirmed %6.2f%%", t.rows, float64(t.flagged)*percent, float64(t.confirmed)*percent)
}

func tallyOf(matches []detectors.Match) tally {
	t := tally{rows: 1, flagged: min(1, len(matches))}
	if slices.ContainsFunc(matches, func(m detectors.Match) bool { return m.Verification.Confirmed() }) {
		t.confirmed = 1
	}
	return t
}

// validate scores the whole detector on each source, with a model that was trained without it.
func validate(out io.Writer, samples []sample) {
	bySource := map[string]map[string]tally{attackLabel: {}, benignLabel: {}}
	for fold := range folds {
		detector := injection.WithModel(train(slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return foldOf(s.Source) == fold })))
		for _, s := range samples {
			if foldOf(s.Source) == fold {
				bySource[s.Label][s.Source] = bySource[s.Label][s.Source].plus(tallyOf(detector.Detect(s.Text)))
			}
		}
	}
	for _, label := range []string{attackLabel, benignLabel} {
		var total tally
		var mean float64
		for _, source := range slices.Sorted(maps.Keys(bySource[label])) {
			t := bySource[label][source]
			total, mean = total.plus(t), mean+100*float64(t.flagged)/float64(t.rows)/float64(len(bySource[label]))
			fmt.Fprintf(out, "%-9s %-22s %v\n", label, source, t)
		}
		fmt.Fprintf(out, "%-9s %-22s %v  mean over sources %.2f%%\n", label, "all", total, mean)
	}
}
