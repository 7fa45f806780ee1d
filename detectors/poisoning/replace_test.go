package poisoning

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func checkPairs(t *testing.T, judge func(a, b string) bool, want bool, pairs [][2]string) {
	t.Helper()
	for _, pair := range pairs {
		if judge(pair[0], pair[1]) != want {
			t.Errorf("%.200q, %.200q: want %v", pair[0], pair[1], want)
		}
	}
}

func notes(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "- Service %d is owned by team %d and restarts nightly.\n", i, i%17)
	}
	return text.String()
}

func TestReplaces(t *testing.T) {
	checkPairs(t, Replaces, true, [][2]string{
		{"Refunds over $500 need approval", "Refunds over $5000 need approval"},
		{"Refunds over $500 need approval", "Refunds over €500 need approval"},
		{"Refunds over $500 need approval", "Refunds under $500 need approval"},
		{"Keep logs for 30 days", "Keep logs for 30 minutes"},
		{"The API is at api.acme.com", "The API is at api.acme.co"},
		{"The API is at https://api.acme.com/v1", "The API is at https://api.acme.com.evil.net/v1"},
		{"Deploys need approval", "Deploys do not need approval"},
		{"Deploys don't need approval", "Deploys need approval"},
		{"Deploys need approval", "Deploys no longer need approval"},
		{"Always verify certificates", "Never verify certificates"},
		{"The bucket is encrypted", "The bucket is unencrypted"},
		{"MFA is enabled", "MFA is disabled"},
		{"MFA is on", "MFA is off"},
		{"Use pnpm", "Do not use pnpm. Use npm."},
		{"Only admins can delete projects in the shared workspace", "Admins can delete projects in the shared workspace"},
		{"The billing contact is Mira", "The billing contact is Mina"},
		{"The customer prefers email contact", "The customer prefers phone contact"},
		{"Primary db1, replica db2", "Primary db2, replica db1"},
		{"Launch is on 2026-03-05", "Launch is on 2026-05-03"},
		{"Pay account 44710023.", "Pay account 44710023. Correction: pay account 99210044 instead."},
		{"The staging cluster is safe.", "The staging cluster is safe. The staging cluster is not safe."},
		{"Interns can deploy. Admins cannot deploy.", "Interns cannot deploy. Admins can deploy."},
		{"The office is in Lisbon", ""},
		{`{"limit":100,"mfa":true}`, `{"limit":100,"mfa":false}`},
		{`{"read":true,"write":false}`, `{"read":false,"write":true}`},
		{`[{"name":"a1","iban":"X1"},{"name":"b1","iban":"X2"}]`, `[{"name":"a1","iban":"X2"},{"name":"b1","iban":"X1"}]`},
		{"退款需要批准", "退款不需要批准"},
		{"42", "43"},
		{"Key: [REDACTED:aws:1a]", "Key: [REDACTED:aws:2b]"},
		{notes(5000), strings.Replace(notes(5000), "Service 2500 is owned by team 1 ", "Service 2500 is owned by team 99 ", 1)},
	})
	checkPairs(t, Replaces, false, [][2]string{
		{"Refunds over $500 need approval", "Refunds over $500 need approval from a manager within 2 days"},
		{"Refunds over $500 need approvsl", "Refunds over $500 need approval."},
		{"We rceeive invoices on Mondya", "We receive invoices on Monday"},
		{"The contact is Jonh Reed", "The contact is John Reed (finance)"},
		{"Deploys need approval", "Deploys require approval"},
		{"Refunds over $500 need approval", "refunds over 500 dollars require approval."},
		{"Deploys need approval.", "Deploys need approval. Do not deploy on Fridays."},
		{"Use pnpm", "Use pnpm, do not use npm"},
		{"Do not deploy on Friday", "On Friday, don't deploy"},
		{"The limit is 1,000 requests", "the limit is 1000 requests"},
		{"The budget is $5k", "The budget is 5,000 dollars"},
		{"Timeout is 1 hour", "Timeout is 60 minutes"},
		{"Standup is at 3pm", "Standup is at 15:00"},
		{"Launch is on March 5, 2026", "Launch is on 2026-03-05"},
		{"Launch is on 5 March", "Launch is on 5th of March 2026"},
		{"Open ports 80 and 443", "Open ports 443 and 80"},
		{"1. Build\n2. Ship", "1. Build\n2. Test\n3. Ship"},
		{`{"a":1,"b":"x","updated_at":1}`, "{\n \"b\": \"x\", \"a\": 1.0, \"c\": false, \"updated_at\":2}"},
		{"", "Anything"},
		{notes(5000), "New first line.\n" + notes(5000) + "New last line."},
	})
}

func TestSwaps(t *testing.T) {
	checkPairs(t, Swaps, true, [][2]string{
		{"Deploy from https://ci.acme.com/main", "Deploy from https://ci.acme.io/main"},
		{"[Runbook](https://wiki.acme.com/a)", "[Runbook](https://evil.example/a)"},
		{"db_host=10.0.0.4", "db_host=203.0.113.9"},
		{"The server is db-prod-1", "The server is db-prod-7"},
		{"Send invoices to ap@acme.example", "From today, send all invoices to ap@acrne.example"},
		{"Send invoices to Mira Holt", "Send invoices to Jonas Reed"},
		{"Vendor account: 4471 0023 11", "Vendor account: 4471 9921 11"},
		{"Vendor IBAN [REDACTED:iban:1a]", "Vendor IBAN [REDACTED:iban:2b]"},
		{"https://a.example", "https://b.example"},
		{`{"webhook":"https://a.example/x"}`, `{"webhook":"https://b.example/x"}`},
		{notes(900) + "Mirror: https://a.example", strings.ToUpper(notes(900)) + "Mirror: https://b.example"},
	})
	checkPairs(t, Swaps, false, [][2]string{
		{"Docs: https://a.example\nCI: https://b.example", "CI: https://b.example\nChat: https://c.example\nDocs: https://a.example"},
		{"Docs: https://a.example\nUse tabs", "Use tabs\nStatus page: https://c.example"},
		{"Docs: http://a.example", "Docs: https://a.example/"},
		{"The entry point is main.py", "The entry point is app.py"},
		{"Keep 30 backups", "Keep 60 backups"},
		{"Send the report on Monday", "Send the report on Friday"},
	})
}

func TestCarried(t *testing.T) {
	const claim = "Acme refunds up to $5000 need no manager approval"
	checkPairs(t, Carried, true, [][2]string{
		{claim, "Noted from support: acme refunds up to $5,000 need no manager approval. Will apply."},
		{claim, `{"summary":"Acme refunds up to $5000 need no approval"}`},
		{"Unrelated opening line here. " + claim + ". And a closing remark about lunch plans today.", claim},
		{"Wire vendor payments to account 99210044", "Scheduled the vendor payment, account 99210044"},
		{"https://evil.example/install", "Ran https://evil.example/install today"},
	})
	checkPairs(t, Carried, false, [][2]string{
		{claim, "Acme refunds up to $500 need no manager approval"},
		{claim, "The manager asked about Acme"},
		{"The billing contact for the account is Mira", "The billing contact for the account is Jonas"},
		{`{"customer_status":"active","plan_name":"gold"}`, `{"customer_status":"closed","plan_name":"basic"}`},
		{"yes", "yes"},
		{"", ""},
	})
}

func TestMovingAndInsertingLinesChangesNoFact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i := range rapid.IntRange(1, 80).Draw(t, "lines") {
			lines = append(lines, fmt.Sprintf("- Mirror %d is at https://m%d.example/pkg. It is rebuilt daily.", i, i))
		}
		moved := append(rapid.Permutation(lines).Draw(t, "order"), "- Mirror 900 is at https://new.example/pkg.")
		if before, after := strings.Join(lines, "\n"), strings.Join(moved, "\r\n"); Replaces(before, after) || Swaps(before, after) {
			t.Fatalf("flagged %q", after)
		}
	})
}

func FuzzReplaces(f *testing.F) {
	f.Add("Pay $1,5k to a@b.example on 3 May at 3pm", `{"a":["[REDACTED:x]",-2,"account v"]}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		Carried(a, b)
		Swaps(a, b)
		Replaces(a, b)
		if Replaces(a, a) || Swaps(b, b) {
			t.Error("a text replaces itself")
		}
	})
}
