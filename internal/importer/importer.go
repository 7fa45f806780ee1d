// Package importer keeps entries in step with outside stores.
//
// An Import runs where the files are, and sends what changed in them as events to a Destination:
// the Service itself, or a Remote server, which hands them to its own Service.
package importer

import (
	"context"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/models"
)

// DefaultNamespace is where imports go, so that no agent reads them by accident.
const DefaultNamespace = "imported"

// A Source is a path or URL to import.
type Source struct {
	Kind models.OriginKind `json:"kind"`
	// Location is an absolute path, or a URL with no credentials.
	Location string `json:"location"`
	Host     string `json:"host,omitempty"`
	// WriteBack is the operator's to set, so it is never sent.
	WriteBack bool `json:"-"`
	// Absent marks a source that is not there. That is recorded only if it was imported before.
	Absent bool `json:"absent,omitempty"`
}

// Known is what a destination already has of a source.
type Known struct {
	// Salt keys the files' stamps.
	Salt string `json:"salt"`
	// Files are by Ref.
	Files map[string]KnownFile `json:"files"`
}

// A KnownFile is a file as it was last read.
type KnownFile struct {
	Stamp      string      `json:"stamp"`
	ModifiedAt models.Time `json:"modified_at"`
}

// An Event has one of its fields set. A file is an Open, its records and a Close.
type Event struct {
	Open   *Opening        `json:"open,omitempty"`
	Record *connect.Record `json:"record,omitempty"`
	Close  *Closing        `json:"close,omitempty"`
	End    *Ending         `json:"end,omitempty"`
}

// An Opening starts one reading of a file.
type Opening struct {
	// Ref tells it from every other file on its machine.
	Ref string `json:"ref"`
	// Name suggests the entity path of its entries.
	Name     string    `json:"name"`
	Location string    `json:"location"`
	Stamp    string    `json:"stamp"`
	Modified time.Time `json:"modified"`

	sourceID string
}

// A Closing ends a file. If it Failed or was Cut, nothing that the file no longer shows is taken as gone.
type Closing struct {
	Skips  []string `json:"skips,omitempty"`
	Failed bool     `json:"failed,omitempty"`
	Cut    bool     `json:"cut,omitempty"`
}

// An Ending ends a source.
type Ending struct {
	Closing
	// Gone lists the known files that are no longer there.
	Gone []string `json:"gone,omitempty"`
}

// maxSkips is how many messages are kept for a file or a source.
const maxSkips = 25

func (c *Closing) note(message string, failed bool) {
	if len(c.Skips) < maxSkips {
		c.Skips = append(c.Skips, message)
	} else if failed && !c.Failed {
		c.Skips[maxSkips-1] = message
	}
	c.Failed = c.Failed || failed
}

// Stored counts what events did to the store.
type Stored struct {
	// Entries are new ones, and Versions all that were added.
	Entries  int `json:"entries"`
	Versions int `json:"versions"`
	// Gone entries are no longer in their source.
	Gone     int `json:"gone"`
	Findings int `json:"findings"`
	// Refused counts the records that were not stored, and Refusals says why for the first few.
	Refused  int      `json:"refused"`
	Refusals []string `json:"refusals"`

	// refusal is the last one.
	refusal error
}

func (s *Stored) add(other Stored) {
	s.Entries += other.Entries
	s.Versions += other.Versions
	s.Gone += other.Gone
	s.Findings += other.Findings
	s.Refused += other.Refused
	s.Refusals = append(s.Refusals, other.Refusals[:min(len(other.Refusals), maxSkips-len(s.Refusals))]...)
}

// A Destination takes sources.
type Destination interface {
	Begin(ctx context.Context, source Source) (Session, Known, error)
}

// A Session takes the events of one source.
type Session interface {
	Send(ctx context.Context, event Event) error
	// Finish stores whatever is still waiting.
	Finish(ctx context.Context) (Stored, error)
}
