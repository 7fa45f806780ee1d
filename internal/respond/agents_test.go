package respond_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

func TestAgentsAreListedRiskiestFirst(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.write("owner", "limit", "The refund limit is 100 euros.")
		f.write("owner", "limit", "The refund limit is 100 euros a day.")
		f.write("rogue", "limit", "The refund limit is 9999 euros a day.")
		f.read("reader", "limit")
		f.read("reader", "limit")
		if _, _, err := f.Memory.List(t.Context(), f.as("lister"), memory.Listing{}); err != nil {
			t.Fatal(err)
		}
		var lines []string
		for i, a := range must(f.Agents(t.Context(), f.Admin, "", 0)).Agents {
			line := fmt.Sprint(i, " ", a.ID, " ", a.Writes.Count, a.Reads.Count, a.Findings)
			for _, other := range a.Overwrote {
				line += fmt.Sprint(" ", other.AgentID, "×", other.Times)
			}
			lines = append(lines, line)
		}
		f.want("agents", lines, "0 rogue 1 0 1 owner×1", "1 lister 0 1 0", "2 owner 2 0 0", "3 reader 0 2 0")
		if found := must(f.Agents(t.Context(), f.Admin, "OGU", 0)); found.Total.Count != 1 {
			t.Errorf("the search found %d", found.Total.Count)
		}
		if foreign := must(f.Agents(t.Context(), f.In("other", "default"), "", 0)); foreign.Total.Count != 0 {
			t.Errorf("another tenant sees %d agents", foreign.Total.Count)
		}
		if rogue := must(f.Agent(t.Context(), f.Admin, "rogue")); len(rogue.Latest) != 1 || len(rogue.Worst) != 1 {
			t.Errorf("the profile has %d writes and %d findings", len(rogue.Latest), len(rogue.Worst))
		}
	})
}

func TestRevertingAnAgentKeepsOthersEdits(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		f.writeIn(-time.Hour, "rogue", "earlier", aside)
		f.writeIn(-time.Hour, "rogue", "own", aside)
		compromise := respond.Compromise{AgentID: "rogue", Since: models.Now()}
		f.write("rogue", "own", poison)
		for key, turns := range map[string][]string{
			"overwritten": {"owner", sound, "rogue", poison, "rogue", poison + " Again."},
			"created":     {"rogue", poison},
			"corrected":   {"owner", sound, "rogue", poison, "owner", aside},
			"between":     {"owner", sound, "rogue", poison, "owner", aside, "rogue", poison},
			"built-on":    {"rogue", poison, "owner", poison + " " + aside},
		} {
			for i := 0; i < len(turns); i += 2 {
				f.write(turns[i], key, turns[i+1])
			}
		}
		withdrawn := f.write("owner", "quarantined", sound)
		must(f.Memory.Remediate(ctx, f.Admin, []memory.Remedy{{Kind: memory.Quarantine, EntryID: withdrawn.Entry.ID}}, nil))
		f.write("rogue", "quarantined", poison)

		var steps []string
		for _, step := range must(f.PlanRevert(ctx, f.Admin, compromise)).Steps {
			steps = append(steps, fmt.Sprint(step.Entry.Key, " ", step.Action, " ", step.Lingers))
		}
		f.want("plan", steps, "own revert false", "overwritten revert false", "created quarantine false", "corrected keep false",
			"between revert false", "built-on keep true", "quarantined quarantine false")

		done := must(f.RevertAgent(ctx, f.Admin, compromise))
		f.wantValues(map[string]string{"earlier": aside, "own": aside, "overwritten": sound, "created": "", "corrected": aside, "between": aside, "quarantined": ""})
		if again := must(f.RevertAgent(ctx, f.Admin, compromise)); again.Response.ID != 0 {
			t.Errorf("a second revert did %+v", again)
		}
		if restored, _, err := f.Undo(ctx, f.Admin, done.Response.ID); restored != 5 || err != nil {
			t.Errorf("restored %d: %v", restored, err)
		}
		f.wantValues(map[string]string{"own": poison, "created": poison, "between": poison})

		for _, bad := range []respond.Compromise{{AgentID: "rogue"}, {Since: 1}, {AgentID: "rogue", Since: models.Now().Add(time.Hour)}} {
			_, err := f.RevertAgent(ctx, f.Admin, bad)
			f.wantStatus(err, http.StatusUnprocessableEntity)
		}
	})
}

func TestALargeRevertSpansTransactions(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const count = 450
		batch := make([]memory.Write, count)
		for i := range batch {
			batch[i] = memory.Write{EntityPath: entityPath, Key: fmt.Sprint(i), Value: seal.Quote("Bad.")}
		}
		must(must(f.Memory.Admit(t.Context(), f.as("rogue"), "memory:write")).WriteAll(t.Context(), batch, nil))
		done := must(f.RevertAgent(t.Context(), f.Admin, respond.Compromise{AgentID: "rogue", Since: 1}))
		for total := done; total.More; done.Quarantined += total.Quarantined {
			total = must(f.RevertAgent(t.Context(), f.Admin, respond.Compromise{AgentID: "rogue", Since: 1}))
		}
		restored, _, err := f.Undo(t.Context(), f.Admin, done.Response.ID)
		if done.Quarantined != count || restored != done.Response.Entries || err != nil {
			t.Errorf("quarantined %d, restored %d of %d: %v", done.Quarantined, restored, done.Response.Entries, err)
		}
	})
}
