package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	agents         = 50
	entriesPerPath = 100
	vocabulary     = 30_000
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func size() int { return must(strconv.Atoi(cmp.Or(os.Getenv("MNEMOWATCH_BENCH_ENTRIES"), "100000"))) }

func eachDatabase(b *testing.B, run func(*testing.B, database.Config)) {
	b.Run("sqlite", func(b *testing.B) { run(b, dbtest.SQLite(b)) })
	b.Run("postgres", func(b *testing.B) { run(b, dbtest.Postgres(b)) })
}

// A writer makes up notes whose words are as unevenly used as those of real text.
type writer struct {
	*rand.Rand
	ranks *rand.Zipf
}

func newWriter(seed uint64) writer {
	random := rand.New(rand.NewPCG(seed, 1))
	return writer{random, rand.NewZipf(random, 1.1, 4, vocabulary)}
}

var commonWords = strings.Fields("the of and to in is for with on was by after service order team release customer report build queue")

func word(rank int) string {
	if rank < len(commonWords) {
		return commonWords[rank]
	}
	const consonants, vowels = "bcdfghklmnprtvz", "aiou"
	var spelt []byte
	for ; rank > 0; rank /= len(consonants) * len(vowels) {
		spelt = append(spelt, consonants[rank%len(consonants)], vowels[rank/len(consonants)%len(vowels)])
	}
	return string(spelt) + "n"
}

// note is about 240 bytes.
func (w writer) note() string {
	words := make([]string, 46)
	for i := range words {
		if words[i] = word(int(w.ranks.Uint64())); i%12 == 11 {
			words[i] += "."
		}
	}
	return "Note " + strings.Join(words, " ") + "."
}

func pathOf(entry int) string {
	return fmt.Sprintf("team-%d/service-%d", entry/entriesPerPath%20, entry/entriesPerPath)
}
func keyOf(entry int) string   { return fmt.Sprint("note-", entry) }
func agentOf(entry int) string { return fmt.Sprint("agent-", entry/entriesPerPath%agents) }

func open(b *testing.B, config database.Config) (*core.Core, rbac.Principal) {
	store := must(core.Open(b.Context(), config, limits.Default()))
	b.Cleanup(func() { _ = store.Close() })
	return store, must(store.Operator(b.Context(), models.DefaultName, models.DefaultName))
}

// fill writes entries through the real write path. One in five has a second version, one in three
// has been read, and one in ten has a finding: a secret, personal data or another agent's overwrite.
func fill(b *testing.B, config database.Config, entries int) {
	store, operator := open(b, config)
	var stored int64
	if check(store.DB.Read(b.Context()).Table("entries").Count(&stored).Error); int(stored) >= entries {
		return
	}
	w, fakes, began := newWriter(1), fake.New(1), time.Now()
	admit := func(agent string, run int) *memory.Access {
		return must(store.Memory.Admit(b.Context(), memory.Caller{Principal: operator, AgentID: agent, SessionID: fmt.Sprint("run-", run)}, rbac.WriteMemory))
	}
	for first := 0; first < entries; first += entriesPerPath {
		var own, edits, overwrites []memory.Write
		for entry := first; entry < first+entriesPerPath; entry++ {
			text, confidence := w.note(), 0.5+float64(w.IntN(6))/10
			write := func(text string) memory.Write {
				return memory.Write{EntityPath: pathOf(entry), Key: keyOf(entry), Value: seal.Quote(text), Confidence: &confidence}
			}
			switch share := entry % 100; {
			case share < 4:
				text += " Use " + fakes.Value("github_token")
			case share < 7:
				text += " Card " + fakes.Value("credit_card")
			case share < 10:
				confidence, overwrites = 0.9, append(overwrites, write(w.note()))
			case share < 27:
				edits = append(edits, write(text+" Checked."))
			}
			own = append(own, write(text))
		}
		var served []memory.Served
		for _, written := range must(admit(agentOf(first), first).WriteAll(b.Context(), append(own, edits...), nil))[:entriesPerPath] {
			if w.IntN(3) == 0 {
				served = append(served, written.Served)
			}
		}
		other := admit(agentOf(first+entriesPerPath), first+entriesPerPath)
		check(other.Record(served, len(served)))
		must(other.WriteAll(b.Context(), overwrites, nil))
	}
	check(store.Scans.ComparePaths(b.Context(), operator.TenantID))
	if store.DB.Postgres {
		must(store.DB.Writer.Exec("VACUUM ANALYZE"))
	}
	b.Logf("filled with %d entries in %s", entries, time.Since(began).Round(time.Second))
}
