package triageview

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// A step is a version, and the one before it if there is one.
type step struct {
	*models.Version
	before *models.Version
}

func (s step) sameValue() bool { return s.before != nil && bytes.Equal(s.before.Value, s.Value) }

// steps lists a page of versions from number upTo (or the latest) back, with the one in focus. older
// is where the next page starts, or zero.
func steps(versions []*models.Version, upTo, focus int64) (shown []step, older int64) {
	const pageSize = 20
	for i, v := range slices.Backward(versions) {
		if upTo > 0 && v.Number > upTo {
			continue
		}
		if len(shown) >= pageSize {
			if older = max(older, v.Number); v.Number != focus {
				continue
			}
		}
		one := step{Version: v}
		if i > 0 {
			one.before = versions[i-1]
		}
		shown = append(shown, one)
	}
	return shown, older
}

// shownVersion is the version of that number, or else the current one, or else the latest.
func shownVersion(d *memory.Dossier, number int64) (shown *models.Version) {
	for _, v := range d.Versions {
		if v.Number == number {
			return v
		}
		if shown == nil || shown.ID != d.Entry.CurrentVersionID {
			shown = v
		}
	}
	return shown
}

func versionList(versions []*models.Version) string {
	if len(versions) > 5 {
		return fmt.Sprintf("Versions %d to %d", versions[0].Number, versions[len(versions)-1].Number)
	}
	numbers := make([]string, len(versions))
	for i, v := range versions {
		numbers[i] = strconv.FormatInt(v.Number, 10)
	}
	if len(numbers) == 1 {
		return "Version " + numbers[0]
	}
	return "Versions " + strings.Join(numbers, ", ")
}

// snippet is the start of a value, on one line.
func snippet(value []byte) string {
	text := seal.Text(value)
	return strings.Join(strings.Fields(views.Clip(text, 300)), " ")
}

func confidenceText(confidence *float64) string {
	if confidence == nil {
		return "unknown"
	}
	return strconv.FormatFloat(*confidence, 'g', 3, 64)
}

// fieldChanges lists how two versions differ apart from their values.
func fieldChanges(before, after *models.Version) (changes []string) {
	sharing := map[bool]string{true: "shared", false: "private"}
	for _, field := range [][3]string{
		{"Author", before.AgentID, after.AgentID},
		{"Confidence", confidenceText(before.Confidence), confidenceText(after.Confidence)},
		{"Type", before.MemoryType, after.MemoryType},
		{"Sharing", sharing[before.Shared], sharing[after.Shared]},
	} {
		if field[1] != field[2] && field[1] != "" && field[2] != "" {
			changes = append(changes, views.Visible(fmt.Sprintf("%s: %s → %s", field[0], field[1], field[2])))
		}
	}
	return changes
}
