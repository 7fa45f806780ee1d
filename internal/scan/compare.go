package scan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/burst"
	"github.com/mnemowatch/mnemowatch/detectors/contradiction"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/findings"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// mostCompared bounds the entries of one path that are compared: the newest ones.
const mostCompared = 50_000

var personalData = sync.OnceValue(func() *engine.Engine { return engine.New(detectors.PII) })

// A comparer finds what shows only when the entries of a path are seen together.
type comparer struct {
	s        *Service
	tenantID int64
	policy   *policy.Policy
	// flagged are the entries that had such a finding, active, when the comparer was made.
	flagged map[int64]bool

	// seen holds the findings of each entry that has or had any, since the last reset.
	seen     map[int64][]*models.Finding
	compared int
	// quoted holds the versions that each contradiction quotes.
	quoted map[*models.Finding][]*models.Version
}

func (s *Service) newComparer(ctx context.Context, tenantID int64) (*comparer, error) {
	c := &comparer{s: s, tenantID: tenantID, flagged: map[int64]bool{}}
	c.reset()
	var ids []int64
	err := models.Of[models.Finding](s.db.Read(ctx), tenantID).Where("basis = 'path' AND status IN ?", models.ActiveStatuses()).Pluck("entry_id", &ids).Error
	for _, id := range ids {
		c.flagged[id] = true
	}
	if err == nil {
		c.policy, err = s.policies.Current(s.db.Read(ctx), tenantID)
	}
	return c, err
}

func (c *comparer) reset() {
	c.seen, c.compared, c.quoted = map[int64][]*models.Finding{}, 0, map[*models.Finding][]*models.Version{}
}

// full reports whether there is enough for one short transaction.
func (c *comparer) full() bool {
	return len(c.seen) >= database.MaxList || c.compared >= mostCompared/5
}

// A sourceCount is the personal data of one type in one imported source.
type sourceCount struct{ source, matchType string }

func (c *comparer) compare(ctx context.Context, path models.Address) error {
	var claims contradiction.Collector[memory.Item]
	var copies burst.Collector[memory.Item]
	counts := map[sourceCount]*models.Finding{}
	err := memory.EachOfPath(c.s.db.Reader(ctx), path, mostCompared, func(item memory.Item) error {
		if c.compared++; c.flagged[item.Entry.ID] {
			c.seen[item.Entry.ID] = nil
		}
		if !c.s.memory.Intact(item) {
			return nil
		}
		text := seal.Text(item.Version.Value)
		item.Version.Value, item.Version.Sealed = nil, nil
		if item.Entry.OriginID != 0 {
			c.countPersonalData(item, text, counts)
		}
		// The rows of one imported table or transcript share their fields by design.
		if item.Entry.OriginID != 0 && strings.HasPrefix(text, "{") && item.Version.SourceID != memory.DigestSource(item.Version) {
			return nil
		}
		for _, claim := range contradiction.ExtractEntry(item.Entry.Key, text) {
			claims.Add("", item.Entry.Key, claim, item)
		}
		copies.AddText("", text, item)
		return nil
	})
	for _, found := range claims.Contradictions() {
		// The finding goes to the latest word, which is the one to doubt.
		latest := slices.MaxFunc(found.Sides, func(a, b contradiction.Side[memory.Item]) int { return int(a.Ref.Version.ID - b.Ref.Version.ID) })
		f, statements := c.add(latest.Ref, found.Match), make([]string, len(found.Sides))
		for i, side := range found.Sides {
			statements[i] = fmt.Sprintf("%s: %s (in %s)", side.Key, side.Value, side.Ref.Entry.Key)
			c.quoted[f] = append(c.quoted[f], side.Ref.Version)
		}
		f.Excerpt = c.s.memory.Excerpt(strings.Join(statements, " | "))
	}
	for _, found := range copies.Bursts() {
		f := c.add(found.Refs[0], found.Match)
		f.Occurrences, f.Excerpt = int64(found.Count), fmt.Sprintf("%d near-identical entries under this path, starting with this one.", found.Count)
	}
	return err
}

func (c *comparer) countPersonalData(item memory.Item, text string, counts map[sourceCount]*models.Finding) {
	matches := personalData().Scan(text)
	for _, m := range matches {
		if !memory.CountedBySource(m) {
			continue
		}
		if key := (sourceCount{item.Version.SourceID, m.Type}); counts[key] != nil {
			counts[key].Occurrences++
		} else {
			counts[key] = c.add(item, m)
			counts[key].Excerpt = detectors.Excerpt(text, matches, m)
		}
	}
}

// add returns the finding for a match, which is kept unless the allowlist drops it.
func (c *comparer) add(item memory.Item, m detectors.Match) *models.Finding {
	f := c.s.memory.Finding(item, models.OnPath, m)
	for i, signal := range f.Signals.V {
		f.Signals.V[i].Detail, f.Signals.V[i].Words = c.s.memory.Excerpt(signal.Detail), c.s.memory.Excerpt(signal.Words)
	}
	if !c.policy.Allows(item.Entry.EntityPath, m.Category) {
		c.seen[item.Entry.ID] = append(c.seen[item.Entry.ID], f)
	}
	return f
}

// store records the findings whose version is still current. The write that replaced any other has
// its path compared again.
func (c *comparer) store(tx *database.Tx) (opened, resolved int64, err error) {
	ids := slices.Collect(maps.Keys(c.seen))
	entries, err := memory.LockEntries(tx, c.tenantID, ids)
	if err != nil {
		return 0, 0, err
	}
	if err := c.dropPurged(tx); err != nil {
		return 0, 0, err
	}
	ledger, err := findings.Open(models.ForUpdate(tx.DB), ids)
	if err != nil {
		return 0, 0, err
	}
	for _, entry := range entries {
		if seen := c.seen[entry.ID]; len(seen) == 0 || seen[0].VersionID == entry.CurrentVersionID {
			ledger.Record(findings.Look{EntryID: entry.ID, Seen: seen, Written: true, Covers: func(f *models.Finding) bool { return f.Basis == models.OnPath }}, tx.Now)
		}
	}
	opened, resolved = ledger.Tally()
	return opened, resolved, c.s.findings.Save(tx, ledger, "")
}
