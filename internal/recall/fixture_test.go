package recall_test

import (
	"slices"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/seal"
)

type fixture struct {
	*recall.Service
	t      testing.TB
	store  *coretest.Store
	caller memory.Caller
}

func open(t testing.TB, config database.Config) *fixture {
	store := coretest.Open(t, config)
	recall.Attach(store.Core)
	return &fixture{recall.New(store.Core), t, store, memory.Caller{Principal: store.Admin, AgentID: "scribe"}}
}

func each(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, config database.Config) { test(t, open(t, config)) })
}

func (f *fixture) as(change func(*memory.Caller)) *fixture {
	other := *f
	change(&other.caller)
	return &other
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) exec(statement string, args ...any) {
	f.t.Helper()
	f.must(f.store.DB.Write(f.t.Context(), func(tx *database.Tx) error { return tx.Exec(statement, args...).Error }))
}

func (f *fixture) count(from string) (count int) {
	f.t.Helper()
	f.must(f.store.DB.Read(f.t.Context()).Raw("SELECT count(*) FROM " + from).Scan(&count).Error)
	return count
}

func (f *fixture) remember(sourceID, text string) *recall.Remembered {
	f.t.Helper()
	remembered, err := f.Remember(f.t.Context(), f.caller, recall.RememberRequest{Text: text, SourceID: sourceID})
	f.must(err)
	return remembered
}

func (f *fixture) write(key, text string, shared bool) *memory.Written {
	f.t.Helper()
	written, err := f.store.Memory.Write(f.t.Context(), f.caller, memory.Write{EntityPath: "ops", Key: key, Value: seal.Quote(text), Shared: &shared, SourceID: key})
	f.must(err)
	return written
}

func (f *fixture) ask(question string) *recall.Answer {
	f.t.Helper()
	answer, err := f.Recall(f.t.Context(), f.caller, recall.Question{Question: question})
	f.must(err)
	return answer
}

// expect checks the sources of a question's evidence, best first.
func (f *fixture) expect(question string, sourceIDs ...string) {
	f.t.Helper()
	answer := f.ask(question)
	if got := sourcesOf(answer); !slices.Equal(got, sourceIDs) || (answer.Answer == recall.UnknownAnswer) != (len(got) == 0) {
		f.t.Errorf("%s: got %q from %v, want %v", question, answer.Answer, got, sourceIDs)
	}
}

func sourcesOf(answer *recall.Answer) (ids []string) {
	for _, evidence := range answer.Evidence {
		ids = append(ids, evidence.SourceID)
	}
	return ids
}
