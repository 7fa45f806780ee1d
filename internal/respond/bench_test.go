package respond_test

import (
	"fmt"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/models"
)

// BenchmarkResponse times radii of two sizes, and the Agents page, in stores of two sizes.
func BenchmarkResponse(b *testing.B) {
	for name, open := range map[string]func(testing.TB) database.Config{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				store := coretest.Open(b, open(b))
				benchmarkResponse(b, fixture{store, respond.New(store.Core), b}, size)
			})
		}
	}
}

func benchmarkResponse(b *testing.B, f fixture, size int) {
	subjects := map[int]respond.Subject{}
	for _, count := range []int{10, 500} {
		key := fmt.Sprint("origin-", count)
		subjects[count] = of(f.write("intruder", key, poison))
		for i := range count {
			agent := fmt.Sprint("reader-", count, "-", i)
			if f.read(agent, key); i%10 == 0 {
				f.write(agent, agent, poison)
			}
		}
	}
	plant(f, size)
	for count, subject := range subjects {
		b.Run(fmt.Sprint("radius of ", count), func(b *testing.B) {
			for b.Loop() {
				if found := len(f.radius(subject).Readings); found != count {
					b.Fatalf("%d readers", found)
				}
			}
		})
	}
	b.Run("agents", func(b *testing.B) {
		for b.Loop() {
			must(f.Agents(b.Context(), f.Admin, "", 0))
		}
	})
	b.Run("agent", func(b *testing.B) {
		for b.Loop() {
			must(f.Agent(b.Context(), f.Admin, "agent-3"))
		}
	})
	b.Run("revert preview", func(b *testing.B) {
		for b.Loop() {
			must(f.PlanRevert(b.Context(), f.Admin, respond.Compromise{AgentID: "agent-3", Since: 1}))
		}
	})
}

// plant stores older entries of twelve agents directly, each read once, as writing them would take minutes.
// They are unsigned, so a revert loads and checks them but plans no step.
func plant(f fixture, count int) {
	const numbers = "WITH RECURSIVE n (i) AS (SELECT 10000 UNION ALL SELECT i + 1 FROM n WHERE i < 9999 + %d) "
	fence := fmt.Sprint(f.Admin.TenantID, ", ", f.Admin.NamespaceID)
	for _, insert := range []string{
		"INSERT INTO entries SELECT i, " + fence + ", 1, '', 'bulk/' || (i / 100), 'key-' || i, 0, 1, 1, i, false, false, 0, 0, i, i FROM n",
		"INSERT INTO versions SELECT i, tenant_id, i, 1, '" + string(models.Admitted) + "', 1, 'fact', 0, true, 'agent-' || (i % 12), '', 0, 0, '', 1, i, i, " +
			"digest, signature, '', NULL, value, NULL FROM n, (SELECT * FROM versions ORDER BY id LIMIT 1) model",
		fmt.Sprint("INSERT INTO reads SELECT ", f.Admin.TenantID, ", i, 'agent-' || (i % 11), '', i, 1, i, i FROM n"),
	} {
		must(f.DB.Writer.Exec(fmt.Sprintf(numbers, count) + insert))
	}
	if f.DB.Postgres {
		must(f.DB.Writer.Exec("VACUUM ANALYZE"))
	}
}
