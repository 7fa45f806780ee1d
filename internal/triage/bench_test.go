package triage_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
)

// BenchmarkPages times the queries behind the overview, the lanes and the memory browser, with
// 10,000 and 100,000 findings and ten times as many entries.
func BenchmarkPages(b *testing.B) {
	for name, open := range map[string]func(testing.TB) database.Config{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) { benchmarkPages(b, coretest.Open(b, open(b)), size) })
		}
	}
}

func benchmarkPages(b *testing.B, store *coretest.Store, size int) {
	service := triage.New(store.Core)
	plant(b, store, invent(store.Admin.TenantID, 1, size)...)
	plantEntries(b, store, 10*size)
	if store.DB.Postgres {
		must(store.DB.Writer.Exec("VACUUM ANALYZE"))
	}
	b.Run("overview", func(b *testing.B) {
		for b.Loop() {
			must(service.Overview(b.Context(), store.Admin, 30))
		}
	})
	for _, page := range []struct {
		name, cursor string
		filter       triage.Filter
	}{
		{name: "lane"},
		{name: "deep", cursor: "2-500"},
		{name: "newest", filter: triage.Filter{Sort: triage.Newest}},
		{name: "type", filter: triage.Filter{Type: "secret_b"}},
		{name: "agent", filter: triage.Filter{AgentID: "billing"}},
		{name: "path", filter: triage.Filter{EntityPath: "team/7"}},
		{name: "common word", filter: triage.Filter{Search: "rates"}},
		{name: "rare word", filter: triage.Filter{Search: "key-7777"}},
	} {
		page.filter.Lane, page.filter.Status, page.filter.Severity = "confirmed", triage.Active, triage.AboveInfo
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				must(service.Lanes(b.Context(), store.Admin, page.filter, page.cursor))
			}
		})
	}
	for name, browse := range map[string]triage.Browse{
		"memory": {}, "memory deep": {After: int64(size)}, "memory path": {EntityPath: "team/77"}, "memory agent": {AgentID: "agent-3", After: 12_003},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if len(must(service.Entries(b.Context(), store.Admin, browse)).Entries) == 0 {
					b.Fatal("nothing was listed")
				}
			}
		})
	}
}

// plantEntries stores rows directly, as writing a million would take minutes.
func plantEntries(b *testing.B, store *coretest.Store, count int) {
	fence := models.Fence{TenantID: store.Admin.TenantID, NamespaceID: store.Admin.NamespaceID, Generation: 1}
	for first := 1; first <= count; first += 10_000 {
		var entries []*models.Entry
		var versions []*models.Version
		for id := int64(first); id < int64(first+10_000); id++ {
			address := models.Address{Fence: fence, EntityPath: fmt.Sprint("team/", id/100), Key: fmt.Sprint("key-", id)}
			entries = append(entries, &models.Entry{ID: id, Address: address, LatestNumber: 1, CurrentVersionID: id})
			versions = append(versions, &models.Version{
				ID: id, TenantID: fence.TenantID, EntryID: id, Number: 1, State: models.Admitted, AgentID: fmt.Sprint("agent-", id%12),
				WrittenAt: models.Time(id), Digest: []byte{0}, Signature: []byte{0}, Value: []byte(`"A short note."`),
			})
		}
		err := store.DB.Write(b.Context(), func(tx *database.Tx) error {
			return errors.Join(database.Insert(tx, entries, ""), database.Insert(tx, versions, ""))
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
