// Package engine runs the text detectors together. It is the one engine behind the command line,
// the write path, rescans and previews.
package engine

import (
	"github.com/mnemowatch/mnemowatch/detectors"
)

// Version changes whenever the detectors could find something new, so that stores are rescanned.
const Version = 1

// An Engine scans texts. It is safe for concurrent use.
type Engine struct{}

// New makes an engine that looks for the given categories, or for all of them if none is given.
func New(only ...detectors.Category) *Engine { return &Engine{} }

// Scan returns text's matches, ordered by Start. Text may be prose, JSON or any bytes. Secrets and
// personal data never overlap each other: the most specific match stands for the rest.
func (e *Engine) Scan(text string) []detectors.Match { return nil }

// Describe explains a type of match, and reports whether the type is a built-in one.
func Describe(matchType string) (detectors.Info, bool) {
	return detectors.Info{Type: matchType, Title: matchType}, false
}
