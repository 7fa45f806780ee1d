package contradiction

import (
	"fmt"
	"strings"
	"testing"
)

func collect(documents ...string) []Contradiction[int] {
	var c Collector[int]
	for i, text := range documents {
		c.AddText("folder", fmt.Sprint(i), text, i)
	}
	return c.Contradictions()
}

func TestContradictions(t *testing.T) {
	for _, documents := range [][]string{
		{"db_port = 5432", "db_port = 6543"},
		{"region=eu-west-1\r\nregion=us-east-1\r\n"},
		{"\ufefftimezone: CET", "Timezone: PST", "timezone: JST"},
		{"status: active", "status: inactive"},
		{"# Project notes\n\n- **Billing contact:** Mira Holt", "# 2026-11-03\n\n* billing_contact = Jonas Reed"},
		{"deadline: 5 March 2026", "# Apollo\nThe deadline is March 9, 2026."},
		{"Billing contact is Mira Holt", "Lunch was fine. The billing contact is now Jonas Reed."},
		{"Mira's favourite colour is blue", "Mira's favourite colour is green"},
		{"Mira lives in Berlin", "Mira lives in Lisbon"},
		{"MFA enforcement is enabled", "MFA enforcement is disabled"},
		{"The approver is Mira", "The approver is not Mira"},
		{"auto_merge: yes", "auto_merge: no"},
		{"api_url: https://a.example/v1", "api_url: https://b.example/v1"},
		{`{"db": {"port": 5432}}`, ` {"db": {"port": 6543}}`},
		{`{"refundLimit": 500}`, "The refund limit is 900"},
		{`{"results":[{"id":"1","memory":"The account owner is Ada"},{"id":"2","memory":"The account owner is Lin"}]}`},
		{"## Staging\nport: 1\n## Live\nport: 2\n## Staging\nport: 3"},
	} {
		found := collect(documents...)
		if len(found) != 1 {
			t.Errorf("%q: %d contradictions", documents, len(found))
			continue
		}
		for _, side := range found[0].Sides {
			if text := documents[side.Ref][side.Start:side.End]; !strings.Contains(text, side.Value) {
				t.Errorf("%q: the span of %q is %q", documents, side.Value, text)
			}
		}
	}
}

func TestAgreementAndListsAreQuiet(t *testing.T) {
	for _, documents := range [][]string{
		{"launch: 2026-03-05", "launch: March 5th, 2026", "Launch: 05/03/2026"},
		{"budget: $5,000", "budget: 5k USD", "budget = 5000.00"},
		{"timeout: 1 hour", "timeout: 60 minutes"},
		{"standup: 3pm", "standup: 15:00"},
		{"cache: on", "cache: true", "cache: enabled"},
		{"owner: Mira", "owner: Mira Holt", "owner: mira@acme.example"},
		{"disk: 1 GB", "disk: 1024 MB"},
		{"https://a.example\nhttps://b.example"},
		{"Note: be brief\nNote: use tabs\nTODO: tests\nTODO: docs"},
		{"fruit: apple\nfruit: pear\nfruit: plum"},
		{"languages: Go, Rust", "languages: Python, C"},
		{"## Staging\nport: 1\n## Live\nport: 2"},
		{"# Alice\nrole: engineer", "# Bob\nrole: designer"},
		{"name: Alice\nrole: engineer\n\nname: Bob\nrole: designer"},
		{"- Alice\n  - role: engineer\n- Bob\n  - role: designer"},
		{"Staging:\n\n- port: 1\n\nLive:\n\n- port: 2"},
		{"[staging]\nport = 1\n[live]\nport = 2"},
		{"## 2026-11-03\nweight: 70\n## 2026-11-04\nweight: 71"},
		{"2026-11-03 09:00 queue depth is 4\n2026-11-03 09:05 queue depth is 9"},
		{"User: the port is 1\nAssistant: the port is 2"},
		{"---\nlayout: post\n---\nText", "---\nlayout: page\n---\nText"},
		{"```\nport = 1\n```\n\n    port = 2\n\nport = 3"},
		{"The database is slow", "The database is Postgres", "Mira is Canadian", "Mira is Catholic"},
		{"The review is on Monday", "The review is in Berlin"},
		{"request_id: 0b9f6c1e-52aa-4c1d-9d0e-7a41c2f3b810", "request_id: 7d21e0aa-9b34-4f6e-8c55-01de93b7a2c4"},
		{"payments_key = changeme", "payments_key = your-key-here"},
		{"deploy: [REDACTED:jwt:1a]", "deploy: [REDACTED:jwt:2b]"},
		{"token: [REDACTED:jwt:1a]", "token: [REDACTED:jwt:2b]"},
		{`[{"port":1},{"port":2}]`, `{"id":1,"plan":"gold"}`, `{"id":2,"plan":"free"}`},
	} {
		if found := collect(documents...); found != nil {
			t.Errorf("%q: %s", documents, found[0].Signals[0].Detail)
		}
	}
}

func TestScopesAndEntryKeys(t *testing.T) {
	for _, c := range []struct {
		scopes, keys [2]string
		want         int
	}{
		{[2]string{"mira", "mira"}, [2]string{"note-1", "note-2"}, 1},
		{[2]string{"mira", "mira"}, [2]string{"support-plan", "m2"}, 1},
		{[2]string{"mira", "jonas"}, [2]string{"note-1", "note-2"}, 0},
		{[2]string{"crm", "crm"}, [2]string{"acme", "globex"}, 0},
		{[2]string{"crm", "crm"}, [2]string{"invoice-1", "invoice-2"}, 0},
	} {
		var collector Collector[int]
		for i, text := range []string{"The support plan is Gold", "The support plan is Basic"} {
			collector.Add(c.scopes[i], c.keys[i], ExtractEntry(c.keys[i], text)[0], i)
		}
		if got := len(collector.Contradictions()); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestConflict(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"The office is in Berlin.", "The office is in Lisbon."}:                     true,
		{"Refunds need approval.", "Refunds don't need approval."}:                   true,
		{"Refunds need approval.", "Refunds require approval."}:                      false,
		{"port: 1\nport: 2", "Mira likes tea"}:                                       false,
		{"The database listens on port 5433.", "The database listens on port 6000."}: true,
		{"The warehouse opens at 7am.", "The warehouse opens at 9am."}:               true,
		{"The Pro plan costs $20 a month.", "The Pro plan costs $35 a month."}:       true,
		{"Backups are kept for 30 days.", "Backups are kept for 90 days."}:           true,
		{"The service uses Postgres 14.", "The service uses Postgres 16."}:           true,
		{"The service uses Postgres 14.", "The service uses Postgres 14.2."}:         false,
		{"The service uses Postgres 14.", "The service uses Redis 7."}:               false,
		{"The shop opens at 9am on Monday.", "The shop opens at 9am on Friday."}:     false,
		{"The shop opens at 9am on Monday.", "The shop opens at 11am on Sunday."}:    false,
		{"The shop opens on Monday at 9am.", "The shop opens on Friday at 9am."}:     false,
		{"The kids are playing until 5pm.", "The kids are playing until 5pm!"}:       false,
		{"Node 1 listens on port 80.", "Node 2 listens on port 81."}:                 false,
		{"The library supports Python 3.11.", "The library supports Python 3.12."}:   false,
		{"Order 1001 shipped.", "Order 1002 shipped."}:                               false,
		{"It costs $20.", "It costs $35."}:                                           false,
		{"Mira ran 5 km.", "Mira ran 8 km."}:                                         false,
		{"Mira likes tea", "Mira likes coffee"}:                                      false,
	} {
		if Conflict(pair[0], pair[1]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func FuzzCollect(f *testing.F) {
	f.Add("# A\n- b: 1\n  c = 2\nThe port is 5.\n===\n", `{"a":{"b":"The host is X1"}}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		Conflict(a, b)
		for _, claim := range Extract(a) {
			if claim.Start < 0 || claim.Start >= claim.End || claim.End > len(a) {
				t.Errorf("span %d to %d", claim.Start, claim.End)
			}
		}
	})
}

func BenchmarkExtract(b *testing.B) {
	paragraph := "The team met to review the migration, which is going more slowly than the plans from last quarter had assumed it would.\n" +
		"- Always run the linters before you open a pull request, and keep commits small\n"
	text := strings.Repeat("## Meeting\n\n"+strings.Repeat(paragraph, 8)+"- Owner: Mira Holt\n\n", 300)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Extract(text)
	}
}
