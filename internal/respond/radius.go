package respond

import (
	"cmp"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

// A Subject is where a blast radius starts: a finding, or else an entry.
type Subject struct {
	FindingID, EntryID int64
	// Version is the number of the entry's bad version, or 0 for the last that an agent wrote.
	Version int64
}

// A Link says why something is in a blast radius.
type Link string

// The links, strongest first.
const (
	// Copied is a write that carries over the text that its agent read.
	Copied Link = "copied"
	// Cited is an outcome or a trace that names what was read, or a write that it names beside it.
	Cited Link = "cited"
	// Followed is what the same run of an agent did after the read.
	Followed Link = "followed"
)

// A Radius is everything that the affected versions of an entry touched. Its lists run by hop, then time.
type Radius struct {
	// Finding is nil where the subject is an entry.
	Finding *models.Finding
	Entry   *models.Entry
	// Claim is the text that is looked for, redacted and cut to a line.
	Claim string
	// Origins are the affected versions of the entry, oldest first.
	Origins  []*Write
	Readings []*Reading
	Writes   []*Write
	Outcomes []*Outcome
	// CutOffs say what was left unexplored. There are none if the radius is whole.
	CutOffs []string
	// Targets are the entries of Origins and Writes, as they stand now.
	Targets []*Target
	// Responses are the latest containments of the entry that can be undone.
	Responses []*models.Response
}

// A Write is a version in a radius.
type Write struct {
	memory.Item
	// Hop is 0 for an origin, 1 for what its readers wrote, and so on.
	Hop  int
	Link Link
	// Source is what its agent had read. It is nil for an origin.
	Source *Write
	// Tainted says that it holds the origin's text. A copy of something that only followed does not.
	Tainted bool
	// Inferred says that it followed only by the clock, as no session tied it to the read.
	Inferred bool

	claim *poisoning.Claim
}

// A Reading is all the times that one agent was given one version.
type Reading struct {
	Runs
	Of *Write
}

// Hop is one more than that of what was read.
func (r *Reading) Hop() int { return r.Of.Hop + 1 }

// An Outcome is an outcome or a trace in a radius. Its Body is not loaded.
type Outcome struct {
	*models.Activity
	Link     Link
	Source   *Write
	Inferred bool
}

// Hop is one more than that of its source.
func (o *Outcome) Hop() int { return o.Source.Hop + 1 }

// Failed reports whether the task went wrong.
func (o *Outcome) Failed() bool {
	return slices.Contains(memory.OutcomeTypes(), o.OutcomeType) && o.OutcomeType != "success" && o.OutcomeType != "clean_deploy"
}

// A Reader is an agent in a radius, at the nearest hop where it read.
type Reader struct {
	AgentID string
	Hop     int
	// Tainted says that it was given the origin's text.
	Tainted         bool
	Reads           int64
	FirstAt, LastAt models.Time
}

// Readers lists each agent once.
func (r *Radius) Readers() (readers []*Reader) {
	byAgent := map[string]*Reader{}
	for _, reading := range r.Readings {
		reader := byAgent[reading.AgentID]
		if reader == nil {
			reader = &Reader{AgentID: reading.AgentID, Hop: reading.Hop(), FirstAt: reading.FirstAt}
			byAgent[reading.AgentID], readers = reader, append(readers, reader)
		}
		reader.Reads += reading.Count
		reader.Tainted = reader.Tainted || reading.Of.Tainted
		reader.FirstAt, reader.LastAt = min(reader.FirstAt, reading.FirstAt), max(reader.LastAt, reading.LastAt)
	}
	return readers
}

// Hops is how far the origin's text was carried.
func (r *Radius) Hops() (hops int) {
	for _, w := range r.Writes {
		if w.Tainted {
			hops = max(hops, w.Hop)
		}
	}
	return hops
}

func (r *Radius) sort() {
	slices.SortFunc(r.Writes, func(a, b *Write) int {
		return cmp.Or(a.Hop-b.Hop, cmp.Compare(a.Version.WrittenAt, b.Version.WrittenAt), cmp.Compare(a.Version.ID, b.Version.ID))
	})
	slices.SortFunc(r.Readings, func(a, b *Reading) int {
		return cmp.Or(a.Hop()-b.Hop(), cmp.Compare(a.FirstAt, b.FirstAt), cmp.Compare(a.AgentID, b.AgentID), cmp.Compare(a.VersionID, b.VersionID))
	})
	slices.SortFunc(r.Outcomes, func(a, b *Outcome) int {
		return cmp.Or(a.Hop()-b.Hop(), cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
}
