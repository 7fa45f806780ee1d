package shield

import (
	"sort"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// sealed is a text with its secrets masked, as the store would hold it, that still knows where
// each of its bytes came from.
type sealed struct {
	text  string
	masks []appliedMask
}

// An appliedMask is a placeholder's span in the sealed text, and its secret's in the original.
type appliedMask struct{ start, end, wasStart, wasEnd int }

func seal(body string, hidden []detectors.Match) sealed {
	var s sealed
	var last appliedMask
	s.text = detectors.Redact(body, hidden, func(m detectors.Match) (string, bool) {
		mask, sensitive := detectors.MaskSensitive(m)
		if sensitive {
			wasStart := max(m.Start, last.wasEnd)
			start := last.end + wasStart - last.wasEnd
			last = appliedMask{start, start + len(mask), wasStart, m.End}
			s.masks = append(s.masks, last)
		}
		return mask, sensitive
	})
	return s
}

// original returns the span of the original text that a span of the sealed one stands for.
func (s sealed) original(start, end int) (int, int) {
	return s.originalOffset(start, false), s.originalOffset(end, end > start)
}

func (s sealed) originalOffset(offset int, isEnd bool) int {
	before := sort.Search(len(s.masks), func(i int) bool { return s.masks[i].start >= offset })
	if before == 0 {
		return offset
	}
	mask := s.masks[before-1]
	if offset < mask.end && !isEnd {
		return mask.wasStart
	}
	return mask.wasEnd + max(0, offset-mask.end)
}
