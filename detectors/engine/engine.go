// Package engine runs the text detectors together. It is the one engine behind the command line,
// the write path, rescans and previews.
package engine

import (
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/anomaly"
	"github.com/mnemowatch/mnemowatch/detectors/injection"
	"github.com/mnemowatch/mnemowatch/detectors/internal/overlap"
	"github.com/mnemowatch/mnemowatch/detectors/pii"
	"github.com/mnemowatch/mnemowatch/detectors/secret"
)

// Version changes whenever the detectors could find something new, so that stores are rescanned.
const Version = 1

// An Engine scans texts. It is safe for concurrent use.
type Engine struct {
	secrets, personal bool
	// passages are the detectors whose matches may hold secrets and personal data.
	passages []detectors.Detector
}

// New makes an engine that looks for the given categories, or for all of them if none is given.
func New(only ...detectors.Category) *Engine {
	wanted := func(category detectors.Category) bool { return len(only) == 0 || slices.Contains(only, category) }
	e := &Engine{secrets: wanted(detectors.Secret), personal: wanted(detectors.PII)}
	if wanted(detectors.Injection) {
		e.passages = append(e.passages, injection.New())
	}
	if wanted(detectors.Anomaly) {
		e.passages = append(e.passages, anomaly.New())
	}
	return e
}

// Scan returns text's matches, ordered by Start. Text may be prose, JSON or any bytes. Secrets and
// personal data never overlap each other: the most specific match stands for the rest.
func (e *Engine) Scan(text string) []detectors.Match {
	var passages, secrets, personal []detectors.Match
	for _, detector := range e.passages {
		passages = append(passages, detector.Detect(text)...)
	}
	if e.secrets {
		secrets = secret.New().Detect(text)
	}
	if e.personal {
		personal = pii.New().Detect(text)
	}
	if len(passages)+len(secrets)+len(personal) == 0 {
		return nil
	}
	// What was not asked for must still be kept out of the excerpts and words of what was.
	if !e.secrets {
		secrets = secret.New().Detect(text)
	}
	if !e.personal {
		personal = personalAround(text, slices.Concat(secrets, passages))
	}
	private := merge(secrets, personal)
	matches := make([]detectors.Match, 0, len(private)+len(passages))
	for _, m := range private {
		if e.reports(m) {
			matches = append(matches, m)
		}
	}
	for _, m := range passages {
		inside := within(private, m.Start, m.End)
		// A key's hex or base64 is one problem, not two.
		if m.Category == detectors.Anomaly && len(inside) == 1 && inside[0].Start <= m.Start && inside[0].End >= m.End {
			continue
		}
		matches = append(matches, maskWords(m, inside))
	}
	overlap.Sort(matches)
	for i, m := range matches {
		for _, near := range within(private, m.Start-detectors.ExcerptReach, m.Start+detectors.ExcerptReach) {
			if !e.reports(near) {
				near.Start, near.End = near.Start-m.Start, near.End-m.Start
				matches[i].Nearby = append(matches[i].Nearby, near)
			}
		}
	}
	return matches
}

func (e *Engine) reports(private detectors.Match) bool {
	return private.Category == detectors.Secret && e.secrets || private.Category == detectors.PII && e.personal
}

// personalAround finds the personal data in and near matches, without reading the rest of the text.
func personalAround(text string, matches []detectors.Match) (found []detectors.Match) {
	// The margin leaves room for a number, and the words that name it, at an excerpt's edge.
	const reach = detectors.ExcerptReach + 320
	overlap.Sort(matches)
	for i := 0; i < len(matches); {
		from, to := max(0, matches[i].Start-reach), matches[i].End+reach
		for ; i < len(matches) && matches[i].Start-reach <= to; i++ {
			to = max(to, matches[i].End+reach)
		}
		for _, m := range pii.New().Detect(text[from:min(to, len(text))]) {
			m.Start, m.End = m.Start+from, m.End+from
			found = append(found, m)
		}
	}
	return found
}

func merge(secrets, personal []detectors.Match) []detectors.Match {
	return overlap.Resolve(append(secrets, personal...), func(m detectors.Match) int {
		if m.Category == detectors.Secret {
			return 1
		}
		return 0
	})
}

// within are those of the ordered, disjoint matches that touch text[start:end].
func within(matches []detectors.Match, start, end int) []detectors.Match {
	first, _ := slices.BinarySearchFunc(matches, start+1, func(m detectors.Match, at int) int { return m.End - at })
	last, _ := slices.BinarySearchFunc(matches, end, func(m detectors.Match, at int) int { return m.Start - at })
	return matches[first:max(first, last):max(first, last)]
}
