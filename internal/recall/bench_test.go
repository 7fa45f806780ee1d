package recall_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// BenchmarkRecall sets a whole recall, its recorded read included, beside a bare full-text query.
// Words follow Zipf's law, and a question is five words of one entry.
func BenchmarkRecall(b *testing.B) {
	for _, size := range []int{10_000, 100_000, 1_000_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			f := open(b, dbtest.SQLite(b))
			questions := fill(f, size)
			indexForBM25(f)
			before, began := heapInUse(), time.Now()
			f.ask(questions[0])
			b.Logf("the first recall took %v, and the index holds %d MB", time.Since(began), (heapInUse()-before)>>20)
			b.Run("recall", func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					if f.ask(questions[i%len(questions)]).EvidenceCount == 0 {
						b.Fatal("nothing was recalled")
					}
				}
			})
			b.Run("full-text", func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					bm25(f, questions[i%len(questions)])
				}
			})
		})
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func fill(f *fixture, size int) (questions []string) {
	const batch, wordsEach = 500, 16
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 30, 50_000)
	access, err := f.store.Memory.Admit(f.t.Context(), f.caller, rbac.WriteMemory)
	f.must(err)
	for from := 0; from < size; from += batch {
		records, text := make([]memory.Record, batch), make([]string, wordsEach)
		for i := range records {
			for j := range text {
				text[j] = ""
				for rank := ranks.Uint64() + 70; rank > 0; rank /= 70 {
					text[j] += string([]byte{"bdfgklmnprstvz"[rank%14], "aeiou"[rank%70/14]})
				}
			}
			records[i] = memory.Record{EntityPath: fmt.Sprint("notes/", from), Key: strconv.Itoa(i), Revisions: []memory.Revision{{Value: seal.Quote(strings.Join(text, " "))}}}
		}
		questions = append(questions, strings.Join(text[:5], " "))
		_, err := access.Import(f.t.Context(), 1, records, nil)
		f.must(err)
	}
	return questions
}
