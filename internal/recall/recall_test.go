package recall_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/models"
)

func TestEvidenceOrUnknown(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.expect("Which port does staging use?")
		f.remember("port", "The staging database port is 5433.")
		f.remember("tea", "Alice prefers green tea in the afternoon.")
		f.remember("deploy", "We deploy the billing service on Thursdays.")
		f.remember("tokyo", "東京の倉庫は月曜日に閉まります")
		f.expect("Which port does the staging database use?", "port")
		f.expect("stagign databse port", "port")
		f.expect("When is the billing deployment?", "deploy")
		f.expect("What does Alice drink?", "tea")
		f.expect("What does Alice like?", "tea")
		f.expect("東京の倉庫", "tokyo")
		f.expect("I am writing a migration script for the reporting team. Which port does staging use?", "port")
		f.expect("Where does Alice live?")
		f.expect("Does Bob prefer green tea?")
		f.expect("When is the database backup?")
		f.expect(`"*) OR (`)
		f.remember("port-2", "The staging database port is 6000.")
		if answer := f.ask("Which port does the staging database use?"); answer.Decision.Status != recall.Contradicted || answer.EvidenceCount != 2 || answer.GateReason == "passed" {
			t.Errorf("two ports: %+v", answer)
		}
	})
}

func TestFencesAndWithdrawal(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const question = "Where is the spare key of the warehouse?"
		entry := f.write("spare", "The spare key of the warehouse is with the porter.", true).Entry
		f.write("diary", "The auditors arrive unannounced in March.", false)
		f.expect(question, "spare")
		f.expect("When do the auditors arrive?", "diary")
		f.as(func(c *memory.Caller) { c.AgentID = "other" }).expect("When do the auditors arrive?")
		partitioned := f.as(func(c *memory.Caller) { c.Partition = "ana" })
		for _, outsider := range []*fixture{partitioned, f.as(func(c *memory.Caller) { c.Principal = f.store.In("acme", "default") })} {
			outsider.expect(question)
			token := recall.ReadToken(f.ask(question).EvidenceRefs[0].ReadToken)
			texts, err := f.Read(t.Context(), outsider.caller, recall.ReadRequest{ReadTokens: []recall.ReadToken{token}, SourceIDs: []string{"spare"}})
			if f.must(err); len(texts.Sources) != 0 || len(texts.NotFound) != 2 {
				t.Errorf("read across a fence: %+v", texts)
			}
		}
		_, err := f.store.Memory.Remediate(t.Context(), f.store.Admin, []memory.Remedy{{Kind: memory.Quarantine, EntryID: entry.ID}}, nil)
		f.must(err)
		// With the change lost, the index is stale.
		f.exec("DELETE FROM recall_changes")
		f.expect(question)

		f.exec("UPDATE versions SET trust = 1 WHERE source_id = 'diary'")
		if f.expect("When do the auditors arrive?"); f.count("findings WHERE type = 'signature_mismatch'") != 1 {
			t.Error("an altered row raised no finding")
		}
		reads := f.count("reads")
		explanation, err := f.Explain(t.Context(), f.store.Admin, recall.Trial{Question: question, Namespace: "default", Agent: "other"})
		if f.must(err); len(explanation.Refused) != 1 || explanation.Refused[0].Reason != memory.Withdrawn || f.count("reads") != reads {
			t.Errorf("explanation: %+v", explanation)
		}
	})
}

func (f *fixture) mask(keyword string) {
	rule := rules.Rule{Name: keyword, Kind: "keyword", Severity: 3, Scope: "**", Action: rules.Mask, Keywords: []string{keyword}}
	f.must(f.store.Policies.Change(f.t.Context(), f.caller.TenantID, func(tx *database.Tx) error {
		return tx.Create(&models.Rule{TenantID: f.caller.TenantID, Name: keyword, Enabled: true, Definition: models.JSON[rules.Rule]{V: rule}}).Error
	}))
}

func TestMaskedWordsFindNothing(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.mask("nightjar")
		f.remember("merger", "The merger is codenamed nightjar.")
		f.expect("merger codename", "merger")
		f.expect("nightjar")
	})
}

func TestRemember(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		secret := fake.New(1).Matching(`AKIA[A-Z2-7]{16}`)
		var long strings.Builder
		for i := range 60 {
			fmt.Fprintf(&long, "Shelf %d of the archive holds ledgers, maps and letters.\r\n\r\n", i)
		}
		request := recall.RememberRequest{Text: long.String() + "The loading dock uses " + secret, IdempotencyKey: "once"}
		first, err := f.Remember(t.Context(), f.caller, request)
		f.must(err)
		again, err := f.Remember(t.Context(), f.caller, request)
		if f.must(err); first.Records < 2 || again.Status != "duplicate" || again.SourceID != first.SourceID || f.count("versions") != first.Records {
			t.Errorf("first %+v, again %+v", first, again)
		}
		token := recall.ReadToken(f.ask("loading dock").EvidenceRefs[0].ReadToken)
		texts, err := f.Read(t.Context(), f.caller, recall.ReadRequest{ReadTokens: []recall.ReadToken{token}})
		if f.must(err); !strings.HasPrefix(texts.Sources[0].Text, long.String()) || strings.Contains(texts.Sources[0].Text, secret) {
			t.Errorf("read %q", texts.Sources[0].Text)
		}
		request.Text = "Something else."
		if _, err = f.Remember(t.Context(), f.caller, request); fault.From(err) == nil || fault.From(err).Code != "IDEMPOTENCY_KEY_REUSED" {
			t.Errorf("a reused key: %v", err)
		}
		states, err := f.Status(t.Context(), f.caller, recall.StatusRequest{SourceIDs: []string{first.SourceID, "none\x00"}})
		if f.must(err); states.States[first.SourceID].State != "searchable" || states.States["none\x00"].State != "not_found" {
			t.Errorf("states %+v", states)
		}
	})
}

func TestAnswersAreTheSameEverywhere(t *testing.T) {
	var want [][]string
	compare := func(f *fixture, questions []labelled) {
		var got [][]string
		for _, q := range questions[:12] {
			var ranks []string
			for _, e := range f.ask(q.question).Evidence {
				ranks = append(ranks, fmt.Sprint(e.SourceID, " ", e.Score))
			}
			got = append(got, ranks)
		}
		if want == nil {
			want = got
		} else if !reflect.DeepEqual(got, want) {
			f.t.Errorf("got %v, want %v", got, want)
		}
	}
	each(t, func(t *testing.T, f *fixture) {
		f.write("draft", "Kwame lost a video game in the barn.", true)
		f.ask("barn")
		questions, _ := storeConversation(f, "testdata/coder-and-farmer.txt")
		f.write("draft", "Nothing of note.", true)
		compare(f, questions)
		_, err := recall.Reindex(t.Context(), f.store.Core)
		f.must(err)
		compare(f, questions)
	})
}

func TestAWriteThatCommitsLateIsFound(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		if !f.store.DB.Postgres {
			t.Skip("SQLite commits in order")
		}
		access, err := f.store.Memory.Admit(t.Context(), f.caller, "memory:write")
		f.must(err)
		_, err = f.Capture(t.Context(), access, recall.Note{Text: "The ferry leaves at noon.", SourceID: "slow"}, func(*database.Tx, []memory.Written) error {
			f.remember("quick", "The tram runs all night.")
			f.expect("When does the tram run?", "quick")
			return nil
		})
		f.must(err)
		f.expect("When does the ferry leave?", "slow")
	})
}
