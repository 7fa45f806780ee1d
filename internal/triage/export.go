package triage

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Export streams the matching findings as CSV. It calls open once the request is known to be good.
func (s *Service) Export(ctx context.Context, p rbac.Principal, filter Filter, open func() io.Writer) error {
	found, err := s.search(ctx, p, filter)
	if err != nil {
		return err
	}
	if err := s.store.DB.Write(ctx, func(tx *database.Tx) error { return audit.Record(tx, p.Did("finding.export", "findings", "")) }); err != nil {
		return err
	}
	sheet := csv.NewWriter(open())
	// The byte order mark tells Excel that the file is UTF-8.
	rows := [][]string{{"\uFEFFid", "lane", "severity", "verification", "status", "category", "type", "title",
		"entity_path", "key", "version", "agent_id", "excerpt", "first_seen", "last_seen"}}
	for batch, err := range found.batches(ctx) {
		if err != nil {
			return err
		}
		for _, f := range batch {
			rows = append(rows, exported(f))
		}
		if err := sheet.WriteAll(rows); err != nil {
			return err
		}
		rows = rows[:0]
	}
	return sheet.WriteAll(rows)
}

func exported(f *models.Finding) []string {
	return []string{
		strconv.FormatInt(f.ID, 10), string(f.Lane), f.Severity.String(), string(f.Verification), string(f.Status), string(f.Category),
		inert(f.Type), inert(f.Title), inert(f.EntityPath), inert(f.Key), strconv.FormatInt(f.VersionNumber, 10), inert(f.AgentID), inert(f.Excerpt),
		f.FirstSeen.Time().Format(time.RFC3339), f.LastSeen.Time().Format(time.RFC3339),
	}
}

// inert puts an apostrophe wherever a spreadsheet could start a formula: at the start of the cell,
// and after what some regional settings take for the end of one.
func inert(cell string) string {
	var out strings.Builder
	starting := true
	for _, r := range cell {
		if starting && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		starting = strings.ContainsRune(";\t\r\n", r) || starting && (r == '"' || unicode.IsSpace(r) || !unicode.IsGraphic(r))
	}
	return out.String()
}
