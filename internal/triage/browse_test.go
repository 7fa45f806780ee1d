package triage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func TestBrowsingReachesEachMatchOnce(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, ctx := triage.New(store.Core), t.Context()
		write := func(caller memory.Caller, path, text string, count int) []memory.Written {
			var writes []memory.Write
			for i := range count {
				writes = append(writes, memory.Write{EntityPath: path, Key: fmt.Sprint("key-", i), Value: seal.Quote(text)})
			}
			return must(must(store.Memory.Admit(ctx, caller, rbac.WriteMemory)).WriteAll(ctx, writes, nil))
		}
		first := write(memory.Caller{Principal: store.Admin, AgentID: "ann"}, "shop/tents", "Tents are green", 70)[0]
		write(memory.Caller{Principal: store.Admin, AgentID: "ann"}, "shop/tents", "Tents are green and light", 30)
		write(memory.Caller{Principal: store.Admin, AgentID: "bob", Partition: "u1"}, "shop/boots", "Boots are brown", 60)
		write(memory.Caller{Principal: store.In("default", "archive"), AgentID: "ann"}, "old/tents", "Tents were heavy", 55)
		write(memory.Caller{Principal: store.In("other", "default"), AgentID: "ann"}, "shop/tents", "Tents of a stranger", 5)
		must(service.Remediate(ctx, store.Admin, memory.Remedy{Kind: memory.Quarantine, EntryID: first.Entry.ID}))

		for browse, want := range map[triage.Browse]int{
			{}: 185, {EntityPath: "shop/"}: 130, {Namespace: "archive"}: 55, {Namespace: "nowhere"}: 0,
			{AgentID: "ann"}: 125, {AgentID: "ann", Namespace: "default"}: 70, {AgentID: "bob", EntityPath: "old"}: 0,
			{Search: "tent"}: 124, {Search: "brown", AgentID: "bob"}: 60, {Search: `"*`}: 0,
			{Quarantined: true}: 1, {Quarantined: true, AgentID: "bob"}: 0,
		} {
			var ids []int64
			for more := true; more; {
				shelf := must(service.Entries(ctx, store.Admin, browse))
				for _, listed := range shelf.Entries {
					ids, browse.After = append(ids, listed.Entry.ID), listed.Entry.ID
				}
				more = shelf.More && len(ids) <= want
			}
			if slices.Sort(ids); len(ids) != want || len(slices.Compact(ids)) != want {
				t.Errorf("%+v: %d entries, want %d different ones", browse, len(ids), want)
			}
		}
	})
}

func TestBrowsingLooksPastAnUndoneRevert(t *testing.T) {
	coretest.Each(t, func(t *testing.T, store *coretest.Store) {
		service, ctx := triage.New(store.Core), t.Context()
		var id int64
		for _, text := range []string{"first", "second"} {
			id = must(store.Memory.Write(ctx, memory.Caller{Principal: store.Admin}, memory.Write{EntityPath: "p", Key: "k", Value: seal.Quote(text)})).Entry.ID
		}
		for _, kind := range []memory.RemedyKind{memory.Revert, memory.Undo} {
			must(service.Remediate(ctx, store.Admin, memory.Remedy{Kind: kind, EntryID: id}))
		}
		if shown := seal.Text(must(service.Entries(ctx, store.Admin, triage.Browse{})).Entries[0].Version.Value); shown != "second" {
			t.Errorf("the list shows %q, which agents do not get", shown)
		}
	})
}
