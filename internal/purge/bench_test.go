package purge_test

import (
	"fmt"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/purge"
)

// BenchmarkDelete deletes one source of one entry from a SQLite store, up to its receipt.
func BenchmarkDelete(b *testing.B) {
	for _, entries := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			f, count := newFixture(b, coretest.Open(b, dbtest.SQLite(b))), 0
			f.fill(entries)
			for b.Loop() {
				count++
				source := fmt.Sprint("source-", count)
				f.write(f.as("a"), note("team:"+source, "Soon forgotten.", source))
				f.report(f.Delete(b.Context(), f.as("a"), purge.DeleteRequest{SourceID: source}))
			}
		})
	}
}
