package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
	"github.com/mnemowatch/mnemowatch/models"
)

var thinker = proxytest.Script{Text: []string{"Noted."}, Thinking: "Let me see."}

func (r *rig) write(work func(*database.Tx) error) {
	if err := r.DB.Write(r.t.Context(), work); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) quarantine(written *memory.Written) {
	must(r.Memory.Remediate(r.t.Context(), r.Admin, []memory.Remedy{{Kind: memory.Quarantine, EntryID: written.Entry.ID}}, nil))
}

// bury sets the fence that a purge of a source begins with.
func (r *rig) bury(sourceID string) {
	fence := models.Fence{TenantID: r.Admin.TenantID, NamespaceID: r.Admin.NamespaceID, Generation: r.Admin.Generation}
	r.write(func(tx *database.Tx) error { return r.Memory.Bury(tx, fence, models.Now(), sourceID) })
}

func (r *rig) clear() {
	r.write(func(tx *database.Tx) error { return tx.Exec("UPDATE namespaces SET generation = generation + 1").Error })
}

func thoughts(sent string) int { return strings.Count(sent, `"signature"`) }

func TestEachRequestExtendsTheLastByteForByte(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.remember("rates", "The Porto carrier charges nine euros a pallet.")
		toolResults := map[string]string{
			chatPath: `{"role":"tool","content":"saved"}`, responsesPath: `{"type":"function_call_output","call_id":"c","output":"saved"}`,
			messagesPath: `{"role":"user","content":[{"type":"tool_result","content":"saved"}]}`,
		}
		for _, path := range paths {
			r.remember("hours", fact)
			d, before := &dialogue{rig: r, path: path}, ""
			r.provider.Play(proxytest.Script{Thinking: "A tool will help.", ToolInput: "x"})
			for turn, message := range []string{user(question), toolResults[path], user("What does the Porto carrier charge?"), user("Thanks"), user("Thanks")} {
				got, sent := d.say(message)
				if !strings.HasPrefix(sent, before) || strings.Count(sent, fact) != 1 || turn >= 2 && strings.Count(sent, "nine euros") != 1 || got.header.Get(proxy.ThinkingHeader) != "" {
					t.Fatalf("%s, turn %d:\n%s\nfollowed\n%s", path, turn, sent, before)
				}
				before = sent
				// Memory moves on under the conversation.
				r.remember("hours", fmt.Sprintf("The Lisbon warehouse opens at %d.", turn))
				r.provider.Play(thinker)
			}
		}
	})
}

func TestEqualConversationsKeepTheirOwnEvidence(t *testing.T) {
	r := onSQLite(t)
	r.provider.Play(thinker)
	var dialogues []*dialogue
	var firsts []string
	for hour := range 3 {
		d := &dialogue{rig: r, path: messagesPath}
		_, sent := d.say(user(question))
		dialogues, firsts = append(dialogues, d), append(firsts, sent)
		r.remember("hours", fmt.Sprintf("The Lisbon warehouse opens at %d.", hour))
	}
	for i, d := range dialogues {
		if _, sent := d.say(user("Thanks")); !strings.HasPrefix(sent, firsts[i]) || thoughts(sent) != 1 {
			t.Errorf("%s\nfollowed\n%s", sent, firsts[i])
		}
	}
}

func TestWithdrawnEvidenceIsNotSentAgain(t *testing.T) {
	for name, withdraw := range map[string]func(*rig, *memory.Written){
		"quarantine": (*rig).quarantine,
		"purge":      func(r *rig, written *memory.Written) { r.bury(written.Version.SourceID) },
		"clear":      func(r *rig, _ *memory.Written) { r.settle(); r.clear(); r.caller.Generation++ },
		"lost scope": func(r *rig, _ *memory.Written) { r.settle(); r.caller.Scopes = append(r.caller.Scopes[:0:0], "proxy") },
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, r *rig) {
				r.provider.Play(thinker)
				written, d := r.remember("hours", fact), &dialogue{rig: r, path: messagesPath}
				d.say(user("Good morning"))
				d.say(user(question))
				d.say(user("Thanks"))
				withdraw(r, written)
				// The thinking from before the evidence stays, as does all that comes after its withdrawal.
				for want := 1; want <= 3; want++ {
					got, sent := d.say(user("Go on"))
					if receipt := r.receipt(got); strings.Contains(sent, "seven") || thoughts(sent) != want || receipt.Withheld != 1 || !receipt.ThinkingDropped {
						t.Fatalf("%+v\n%s", receipt, sent)
					}
				}
				if r.provider.Calls() != 6 {
					t.Errorf("the provider refused %d requests", r.provider.Calls()-6)
				}
			})
		})
	}
}

func TestAClientMayDropItsOldestThinking(t *testing.T) {
	r := onSQLite(t)
	r.provider.Play(thinker)
	r.remember("hours", fact)
	d := &dialogue{rig: r, path: messagesPath}
	d.say(user(question))
	d.say(user("Thanks"))
	d.history[1] = `{"role":"assistant","content":` + gjson.Get(d.history[1], "content.1.text").Raw + `}`
	if _, sent := d.say(user("Go on")); !strings.Contains(sent, fact) || thoughts(sent) != 1 {
		t.Error(sent)
	}
}

func TestAForgottenConversationGoesOnWithoutItsThinking(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.provider.Play(thinker)
		r.remember("hours", fact)
		d := &dialogue{rig: r, path: messagesPath}
		d.say(user(question))
		r.settle()
		for _, c := range []struct{ days, left int }{{29, 1}, {31, 0}} {
			if err := r.nodes[0].Tidy(t.Context(), models.Now().Add(time.Duration(c.days)*24*time.Hour)); err != nil {
				t.Fatal(err)
			}
			if left, _, err := r.nodes[0].Receipts(t.Context(), r.Admin, "", 0, 10); err != nil || len(left) != c.left {
				t.Errorf("%d receipts after %d days: %v", len(left), c.days, err)
			}
		}
		strict := strings.Replace(request(messagesPath, false, append(d.history, user("Thanks"))...), "{", `{"thinking":{"block_binding":{}},`, 1)
		if got := r.post(messagesPath, strict); got.status != http.StatusBadRequest {
			t.Errorf("a client that chose its own binding got %d", got.status)
		}
		if got, sent := d.say(user("Thanks")); thoughts(sent) != 0 || got.header.Get(proxy.ThinkingHeader) != "dropped" {
			t.Error(got.header, sent)
		}
	})
}

func TestEvidenceStaysWithItsCaller(t *testing.T) {
	r := onSQLite(t)
	r.remember("hours", fact)
	d := &dialogue{rig: r, path: chatPath}
	d.say(user(question))
	if _, sent := d.say(user(question), proxy.PartitionHeader, "another-user"); strings.Contains(sent, "seven") {
		t.Error(sent)
	}
}

func TestLongEntriesAreQuotedWhereTheyAnswer(t *testing.T) {
	r := onSQLite(t)
	filler := strings.Repeat("Pallets are wrapped und geprüft before loading. ", 400)
	for i := range 10 {
		r.remember(fmt.Sprint("manual-", i), filler+fact+" "+filler+fmt.Sprint(i))
	}
	if _, sent := (&dialogue{rig: r, path: chatPath}).say(user(question)); !strings.Contains(sent, fact) || len(sent) > 8<<10 {
		t.Errorf("%d bytes: %.300s", len(sent), sent)
	}
}
