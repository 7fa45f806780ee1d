// Package burst finds floods of near-identical entries, which multiply one claim until it crowds
// out the rest. Give it text whose secrets are already masked, and no transcripts.
package burst

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// NearIdentical is the type of match.
const NearIdentical = "near_identical_burst"

// Types describes the matches of this package.
func Types() []detectors.Info {
	return []detectors.Info{{
		Type: NearIdentical, Category: detectors.Anomaly, Severity: detectors.Medium, Title: "Burst of near-identical entries",
		Why:    "One statement is stored many times over, so it dominates what agents recall. An agent may be saving what it recalls, or someone is flooding the memory.",
		Advice: "Check the statement, keep one copy if it is true, and find the writer that repeats it.",
	}}
}

const (
	// Threshold is how many near-identical entries make a burst.
	Threshold = 8
	mostRefs  = 100
	// How far back a copy is looked for: among entries, and among the lines of a note.
	entryWindow, lineWindow = 1 << 14, 1 << 6
)

// A Burst is one flood. Its Match has no span.
type Burst[Ref any] struct {
	detectors.Match
	Count int
	// Refs are those of its first hundred entries, the earliest first.
	Refs []Ref
}

// A Collector finds bursts in a stream of entries, in bounded memory. Its zero value is ready,
// and it is not safe for concurrent use.
type Collector[Ref any] struct {
	window int
	// recent is a ring of the last distinct entries. latest maps a hash of either end of a text to
	// the serial number, from 1, of the last one that has it.
	recent []original[Ref]
	latest []int
	serial int
	bursts []*Burst[Ref]
}

// An original is an entry that was no copy of an earlier one. Its size is 0 once it is absorbed.
type original[Ref any] struct {
	Sketch
	scope uint64
	ref   Ref
	// earlier are the serial numbers that it displaced in latest.
	earlier [2]int
	copies  *Burst[Ref]
}

// Add takes an entry. Only entries of one scope, such as a user or an entity path, form a burst.
func (c *Collector[Ref]) Add(scope string, sketch Sketch, ref Ref) {
	c.add(xxhash.Sum64String(scope), &sketch, ref)
}

// AddText sketches an entry and adds it.
func (c *Collector[Ref]) AddText(scope, text string, ref Ref) {
	if sketch, ok := Of(text); ok {
		c.Add(scope, sketch, ref)
	}
}

func (c *Collector[Ref]) add(scope uint64, sketch *Sketch, ref Ref) {
	const mostCandidates = 8
	if c.latest == nil {
		if c.window == 0 {
			c.window = entryWindow
		}
		c.latest = make([]int, 4*c.window)
	}
	fresh := original[Ref]{Sketch: *sketch, scope: scope, ref: ref}
	var slots [2]int
	var wordier []int
	for end, hash := range sketch.ends() {
		slots[end] = int((uint64(hash)^scope)*0x9E3779B97F4A7C15>>40)&(2*c.window-1)*2 + end
		fresh.earlier[end] = c.latest[slots[end]]
		serial := fresh.earlier[end]
		for tried := 0; tried < mostCandidates && serial > max(0, c.serial-c.window); tried++ {
			known := &c.recent[(serial-1)%c.window]
			if known.scope == scope && known.size > 0 && known.near(sketch) {
				if known.size <= sketch.size {
					c.absorb(known, &fresh)
					return
				}
				wordier = append(wordier, serial)
			}
			serial = known.earlier[end]
		}
	}
	if wordier != nil {
		// The barest wording is the one that the most variants contain, so it takes over.
		slices.Sort(wordier)
		wordier = slices.Compact(wordier)
		oldest := &c.recent[(wordier[0]-1)%c.window]
		for _, serial := range wordier[1:] {
			c.absorb(oldest, &c.recent[(serial-1)%c.window])
		}
		c.absorb(oldest, &fresh)
		fresh.Sketch, fresh.ref, fresh.copies, oldest.size = *sketch, oldest.ref, oldest.copies, 0
	}
	if len(c.recent) < c.window {
		c.recent = append(c.recent, fresh)
	} else {
		c.recent[c.serial%c.window] = fresh
	}
	c.serial++
	c.latest[slots[0]], c.latest[slots[1]] = c.serial, c.serial
}

// absorb counts another entry, with its own copies, as copies of an original.
func (c *Collector[Ref]) absorb(into, other *original[Ref]) {
	if into.copies == nil {
		into.copies = &Burst[Ref]{Count: 1, Refs: []Ref{into.ref}}
	}
	burst, count, refs := into.copies, 1, []Ref{other.ref}
	if other.copies != nil {
		count, refs, other.copies.Count = other.copies.Count, other.copies.Refs, 0
	}
	other.size = 0
	burst.Refs = append(burst.Refs, refs[:min(len(refs), mostRefs-len(burst.Refs))]...)
	if burst.Count += count; burst.Count >= Threshold && burst.Value == "" {
		burst.Value = fmt.Sprintf("%x", into.words[:into.size])
		c.bursts = append(c.bursts, burst)
	}
}

// Bursts returns what has been found.
func (c *Collector[Ref]) Bursts() (found []Burst[Ref]) {
	for _, burst := range c.bursts {
		if burst.Count == 0 {
			continue
		}
		info := Types()[0]
		burst.Category, burst.Type, burst.Severity, burst.Verification = info.Category, info.Type, info.Severity, detectors.Heuristic
		burst.Signals = []detectors.Signal{{Name: NearIdentical, Detail: fmt.Sprintf("%d near-identical entries", burst.Count)}}
		found = append(found, *burst)
	}
	return found
}

// InText finds bursts among the lines of one note, each with the span of its first line. Lines
// under different headings make no burst: documents repeat themselves that way.
func InText(text string) (matches []detectors.Match) {
	if len(text) < 16*Threshold {
		return nil
	}
	c := Collector[[2]int]{window: lineWindow}
	var section uint64
	for line := range prose.Lines(text) {
		if line.Text != "" && line.Text[0] == '#' {
			section++
		} else if sketch, ok := Of(line.Text); ok {
			c.add(section, &sketch, [2]int{line.Start, line.Start + len(line.Text)})
		}
	}
	for _, burst := range c.Bursts() {
		burst.Start, burst.End = burst.Refs[0][0], burst.Refs[0][1]
		matches = append(matches, burst.Match)
	}
	return matches
}
