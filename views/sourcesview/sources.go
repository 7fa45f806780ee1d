// Package sourcesview shows the outside stores that memory was imported from.
package sourcesview

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// Home is the Sources page.
const Home = "/security/sources"

// URL is a source's page.
func URL(id int64) string { return Home + "/" + strconv.FormatInt(id, 10) }

func place(origin *models.Origin) string {
	if origin.Host != "" {
		return origin.Host + ": " + origin.Location
	}
	return origin.Location
}

func summary(s *importer.Status) string {
	if len(s.Stores) == 0 {
		return "Nothing readable yet."
	}
	return strings.Join(s.Stores, ", ")
}

// fileName is a file's place within its source.
func fileName(d *importer.Detail, file *models.OriginFile) string {
	below, found := strings.CutPrefix(file.Location, d.Location)
	if below = strings.TrimLeft(below, `/\`); found && below != "" {
		return below
	}
	return file.Location
}

func pageURL(d *importer.Detail, offset int, exists bool) string {
	if !exists {
		return ""
	}
	return views.URL(URL(d.ID), "offset", strconv.Itoa(offset))
}

// A gap is a detector that lacks data on some of a source's entries.
type gap struct{ detectors, why string }

func gaps(s *importer.Status) (list []gap) {
	share := func(known int64) string {
		if known == 0 {
			return "No entry has"
		}
		return fmt.Sprintf("Only %s of %s entries have", views.Number(known), views.Number(s.Entries))
	}
	if s.Authored < s.Entries {
		list = append(list, gap{"Edits by another agent", share(s.Authored) + " an author. Without one, an edit is flagged only if it swaps a URL, host, account or recipient."})
	}
	if s.Rated < s.Entries {
		list = append(list, gap{"Confidence changes", share(s.Rated) + " a confidence, which the checks for inflation, downgrade and low-trust spread need."})
	}
	if s.Kind != models.DocumentsOrigin {
		list = append(list, gap{"Contamination and blast radius", "They see only reads through mnemowatch, not agents that read the source itself."})
	}
	return list
}

func position(w *models.Whereabouts) string {
	text := w.File.Location
	if w.Origin.Host != "" {
		text = w.Origin.Host + ": " + text
	}
	if w.Record.Line > 0 && w.Origin.Kind == models.PathOrigin && w.Record.Part == "" {
		return fmt.Sprintf("%s:%d", text, w.Record.Line)
	}
	if w.Record.Part != "" {
		return fmt.Sprintf("%s (%s)", text, w.Record.Part)
	}
	return text
}

func removalAdvice(w *models.Whereabouts) string {
	switch {
	case w.Record.Deleted:
		return "Its store has deleted it, but it is still on disk. Delete its history rows, then run VACUUM on the database."
	case w.Origin.Kind == models.URLOrigin || strings.Contains(w.Record.Part, "table "):
		return "Delete it with the program that owns the store, and import again."
	case w.Origin.WriteBack && w.WriteBack == nil:
		return "Write-back is on: a quarantine or revert here is applied to the file too."
	}
	return "Remove it from the file, and import again."
}
