package triage_test

import (
	"fmt"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/triage"
)

// BenchmarkPages times the queries behind the overview and the lanes, at two sizes.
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
}
