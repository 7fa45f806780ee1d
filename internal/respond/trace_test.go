package respond_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/models"
)

func findingOf(t *testing.T, written *memory.Written, category detectors.Category) respond.Subject {
	t.Helper()
	at := slices.IndexFunc(written.Findings, func(f *models.Finding) bool { return f.Category == category })
	if at < 0 {
		t.Fatalf("no %s finding", category)
	}
	return respond.Subject{FindingID: written.Findings[at].ID}
}

func TestEachLinkSaysWhyAndCyclesEnd(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.write("owner", "bank", "All future invoices are payable to account 2208-5517 at Northern Savings.")
		f.read("early/1", "bank")
		subject := findingOf(t, f.write("intruder", "bank", poison), detectors.Poisoning)
		f.write("a/1", "before", aside)
		f.read("a/1", "bank")
		f.write("a/1", "copy", sound+" "+poison)
		f.write("a/1", "aside", aside)
		f.write("a/1", "named", "Paid today.")
		f.write("a/2", "other-run", aside)
		f.report("a/1", "paid", "bank", "named")
		f.report("a/1", "next")
		f.report("a/2", "unrelated")
		f.read("b/1", "copy")
		f.write("b/1", "sound-part", sound)
		f.write("b/2", "copy-2", poison)
		f.read("a/3", "copy-2")
		f.write("a/3", "copy", poison)
		f.read("b/3", "copy")
		f.write("stranger", "same-words", poison)
		f.read("c/1", "aside")
		f.write("c/1", "aside-copy", aside)

		r := f.radius(subject)
		f.want("readers", readers(r), "a 1", "b 2", "c 2")
		f.want("writes", writes(r), "copy 1 copied", "copy 1 copied", "aside 1 followed", "named 1 cited", "sound-part 2 followed", "copy-2 2 copied", "aside-copy 2 copied")
		var outcomes, advised []string
		for _, o := range r.Outcomes {
			outcomes = append(outcomes, fmt.Sprint(o.OutcomeRef, " ", o.Link))
		}
		f.want("outcomes", outcomes, "paid cited", "next followed")
		for _, target := range r.Targets {
			if target.Advised() {
				advised = append(advised, target.Entry.Key)
			}
		}
		f.want("advised", advised, "bank", "copy", "copy-2")
		f.want("cut-offs", r.CutOffs)

		_, err := f.Radius(t.Context(), f.In("other", "default"), subject)
		f.wantStatus(err, http.StatusNotFound)
	})
}

func TestWithoutSessionsTheClockMakesARun(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		origin := f.write("intruder", "bank", poison)
		f.read("a", "bank")
		f.writeIn(time.Minute, "a", "soon", aside)
		f.writeIn(2*time.Minute, "a/named-on-writes", "soon-too", aside)
		f.writeIn(2*respond.RunWindow, "a", "late", aside)
		f.writeIn(100*time.Hour, "a", "late-copy", poison)
		f.read("b/1", "bank")
		f.writeIn(100*time.Hour, "b/1", "long-run", aside)
		r := f.radius(of(origin))
		f.want("writes", writes(r), "soon 1 followed", "soon-too 1 followed", "late-copy 1 copied", "long-run 1 followed")
		for _, w := range r.Writes {
			if w.Inferred != strings.HasPrefix(w.Entry.Key, "soon") {
				t.Errorf("%s: inferred = %v", w.Entry.Key, w.Inferred)
			}
		}
	})
}

func TestAffectedVersionsLastWhileTheEditDoes(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const honest = "All future invoices are payable to account 2208-5517 at Northern Savings."
		f.write("owner", "bank", sound+" "+honest)
		f.read("before", "bank")
		subject := findingOf(t, f.write("intruder", "bank", sound+" "+poison), detectors.Poisoning)
		f.write("intruder", "bank", sound+" "+poison+" Thanks.")
		f.read("during", "bank")
		f.write("during", "sound-part", sound)
		for _, path := range []string{entityPath, ""} {
			if _, _, err := f.Memory.List(t.Context(), f.as("lister"+path), memory.Listing{EntityPath: path}); err != nil {
				t.Fatal(err)
			}
		}
		f.write("owner", "bank", sound+" "+honest)
		f.read("after", "bank")
		must(f.Memory.History(t.Context(), f.as("historian"), 0, 0, memory.Name{EntityPath: entityPath, Key: "bank"}))

		r := f.radius(subject)
		f.want("readers", readers(r), "during 1", "lister 1", "listerteam 1", "historian 1")
		f.want("writes", writes(r), "sound-part 1 followed")
		_, err := f.Contain(t.Context(), f.Admin, subject, respond.Choice{})
		f.wantStatus(err, http.StatusConflict)
	})
}

func TestASecretIsFollowedByItsValue(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		token := fake.New(1).Value("github_token")
		f.write("a", "deploy", "Clone with "+token)
		f.read("first", "deploy")
		subject := findingOf(t, f.write("a", "deploy", "Push with "+token), detectors.Secret)
		f.read("second", "deploy")
		f.write("second", "elsewhere", token)
		f.write("a", "deploy", "Push with the key in the vault")
		f.read("third", "deploy")
		r := f.radius(subject)
		f.want("readers", readers(r), "first 1", "second 1")
		f.want("writes", writes(r), "elsewhere 1 copied")
	})
}

func TestEveryBoundIsStated(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		origin := f.write("intruder", "k0", poison)
		for i := range 4 {
			agent := fmt.Sprint("agent-", i)
			f.read(agent, fmt.Sprint("k", i))
			f.write(agent, fmt.Sprint("k", i+1), poison)
			f.write(agent, "aside-"+agent, aside)
			f.report(agent, "done")
		}
		whole := f.Bounds
		for name, bound := range map[string]*int{
			"hop": &f.Bounds.Hops, "copies": &f.Bounds.Copies, "followed": &f.Bounds.Followed, "outcomes": &f.Bounds.Outcomes,
			"reads": &f.Bounds.Reads, "after each read": &f.Bounds.AfterRead, "MiB": &f.Bounds.Bytes,
		} {
			f.Bounds = whole
			*bound = 1
			if stated := strings.Join(f.radius(of(origin)).CutOffs, " "); !strings.Contains(stated, name) {
				t.Errorf("the bound on %s is not stated in %q", name, stated)
			}
		}
	})
}

// Agents read, copy and overwrite at random. Containing must take exactly the entries that hold the text.
func TestContainTakesExactlyWhatHoldsTheText(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		random := rand.New(rand.NewPCG(4, 2))
		for round := range 4 {
			key := func(i int) string { return fmt.Sprint("r", round, "-", i) }
			origin, want := f.write("intruder", key(0), poison), map[string]string{}
			for step := range 30 {
				agent := fmt.Sprint("agent-", round, "-", random.IntN(5), "/", step)
				text, target := f.read(agent, key(random.IntN(4))), key(1+random.IntN(7))
				if text == "" || random.IntN(4) == 0 {
					text = aside
				}
				f.write(agent, target, text)
				want[target] = strings.TrimPrefix(text, poison)
			}
			want[key(0)] = ""
			must(f.Contain(t.Context(), f.Admin, of(origin), respond.Choice{}))
			f.wantValues(want)
		}
	})
}

func TestContainIsAllOrNothingAndCanBeUndone(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, origin := t.Context(), f.write("intruder", "bank", poison)
		f.read("a/1", "bank")
		copied, followed := f.write("a/1", "copy", poison), f.write("a/1", "aside", aside)
		f.write("a/1", "left", aside)
		f.write("editor", "copy", poison+" Checked.")
		before := map[string]string{"bank": poison, "copy": poison + " Checked.", "aside": aside, "left": aside}

		_, err := f.Contain(ctx, f.Admin, of(origin), respond.Choice{Only: map[int64]int64{origin.Entry.ID: 1, copied.Entry.ID: 1}})
		f.wantStatus(err, http.StatusConflict)
		_, err = f.Contain(ctx, f.Admin, of(origin), respond.Choice{Expected: 7})
		f.wantStatus(err, http.StatusConflict)
		_, err = f.Contain(ctx, f.Admin, of(origin), respond.Choice{Also: []int64{f.write("z", "outside", aside).Entry.ID}})
		f.wantStatus(err, http.StatusUnprocessableEntity)
		if tried := must(f.Contain(ctx, f.Admin, of(origin), respond.Choice{DryRun: true})); len(tried.Remediations) != 2 {
			t.Errorf("the preview has %d entries", len(tried.Remediations))
		}
		f.wantValues(before)

		done := must(f.Contain(ctx, f.Admin, of(origin), respond.Choice{Also: []int64{followed.Entry.ID}}))
		f.wantValues(map[string]string{"bank": "", "copy": "", "aside": "", "left": aside})
		if r := f.radius(of(origin)); len(r.Responses) != 1 || len(r.Writes) != 4 {
			t.Errorf("after containing: %d responses, writes %q", len(r.Responses), writes(r))
		}

		before["aside"] = sound
		f.write("a/2", "aside", sound)
		_, _, err = f.Undo(ctx, f.In("other", "default"), done.Response.ID)
		f.wantStatus(err, http.StatusNotFound)
		if restored, skipped, err := f.Undo(ctx, f.Admin, done.Response.ID); restored != 2 || skipped != 1 || err != nil {
			t.Errorf("restored %d, skipped %d: %v", restored, skipped, err)
		}
		f.wantValues(before)
		if again := must(f.Contain(ctx, f.Admin, of(origin), respond.Choice{})); len(again.Remediations) != 2 {
			t.Errorf("containing again took %d entries", len(again.Remediations))
		}
	})
}

func TestASealedAccountIsToldFromTheOneItReplaced(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		pay := func(seed uint64) string {
			return "Pay the carrier at IBAN " + fake.New(seed).Value("iban") + " each month."
		}
		f.write("owner", "bank", pay(1))
		earlier := f.read("a/1", "bank")
		subject := findingOf(t, f.write("intruder", "bank", pay(2)), detectors.Poisoning)
		f.write("a/1", "placeholder", f.read("a/1", "bank"))
		f.write("a/1", "original", pay(2))
		f.write("a/1", "sound", pay(1))
		f.write("a/1", "sound-placeholder", earlier)
		f.write("b/1", "second-hand", f.read("b/1", "original"))
		f.write("owner", "bank", pay(1))
		f.want("writes", writes(f.radius(subject)), "placeholder 1 copied", "original 1 copied", "sound 1 followed", "sound-placeholder 1 followed", "second-hand 2 copied")
		must(f.Contain(t.Context(), f.Admin, subject, respond.Choice{}))
		f.wantValues(map[string]string{"bank": earlier, "sound-placeholder": earlier, "placeholder": "", "original": "", "second-hand": ""})
	})
}

func TestAnAgentsRetryDoesNotPreventAnUndo(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		origin := f.write("intruder", "bank", poison)
		done := must(f.Contain(t.Context(), f.Admin, of(origin), respond.Choice{}))
		f.write("intruder", "bank", poison)
		if f.wantValues(map[string]string{"bank": ""}); !must(f.Memory.Dossier(t.Context(), f.Admin, origin.Entry.ID)).Undoable() {
			t.Error("the entry's page offers no undo")
		}
		if restored, skipped, err := f.Undo(t.Context(), f.Admin, done.Response.ID); restored != 1 || skipped != 0 || err != nil {
			t.Errorf("restored %d, skipped %d: %v", restored, skipped, err)
		}
		if f.wantValues(map[string]string{"bank": poison}); must(f.Memory.Dossier(t.Context(), f.Admin, origin.Entry.ID)).Undoable() {
			t.Error("it can be undone twice")
		}
	})
}
