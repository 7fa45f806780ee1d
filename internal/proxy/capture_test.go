package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func states(receipt *models.ProxyReceipt) (states string) {
	for _, captured := range receipt.Captured.V {
		states += captured.Role + " " + captured.State + ";"
	}
	return states
}

func TestOnlyNewVisibleTextIsCapturedAndItsSecretsAreSealed(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.remember("hours", fact)
		secret := fake.New(1).Value("github_token")
		for i := range 2 * len(paths) {
			path, asked := paths[i/2], question+strings.Repeat("?", i)
			r.provider.Play(proxytest.Script{Text: []string{fmt.Sprint(i, ": ", fact, " Use "), secret[:9], secret[9:]}, Thinking: "HIDDEN", ToolInput: "HIDDEN"})
			before := len(r.captured())
			got := r.post(path, request(path, i%2 == 0, user("HIDDEN"), `{"role":"assistant","content":"HIDDEN"}`, user(asked)))
			texts, receipt := r.captured()[before:], r.receipt(got)
			if len(texts) != 2 || texts[0] != asked || !strings.HasPrefix(texts[1], fmt.Sprint(i, ": […]. Use ")) ||
				strings.Contains(texts[1], secret[9:]) || strings.Contains(texts[1], "HIDDEN") || states(receipt) != "user stored;assistant masked;" {
				t.Errorf("%s stored %q: %s", path, texts, states(receipt))
			}
		}
		versions := must(database.Find[models.Version](r.DB.Read(t.Context()).Where("agent_id = ?", r.caller.Name).Order("id").Limit(2)))
		if versions[0].Trust != models.TrustUser || versions[1].Trust != models.TrustAssistant || *versions[1].Confidence != 1 {
			t.Errorf("stored as %+v and %+v", versions[0], versions[1])
		}
		if reads := must(database.Find[models.Read](r.DB.Read(t.Context()).Where("version_id = 1"))); len(reads) != 1 || reads[0].AgentID != r.caller.Name || reads[0].Count != 6 {
			t.Errorf("reads: %+v", reads)
		}
	})
}

func TestWhatIsWithdrawnDuringACallIsNotWrittenAfterIt(t *testing.T) {
	for name, c := range map[string]struct {
		during func(*rig, *memory.Written)
		want   string
	}{
		"clear":                  {func(r *rig, _ *memory.Written) { r.clear() }, "user withdrawn;assistant withdrawn;"},
		"purge of the partition": {func(r *rig, _ *memory.Written) { r.bury(memory.WholePartition) }, "user withdrawn;assistant withdrawn;"},
		"purge of evidence":      {func(r *rig, _ *memory.Written) { r.bury("hours") }, "user stored;assistant withdrawn;"},
		"quarantine of evidence": {(*rig).quarantine, "user stored;assistant withdrawn;"},
		"purge of another":       {func(r *rig, _ *memory.Written) { r.bury("other") }, "user stored;assistant stored;"},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, r *rig) {
				written := r.remember("hours", fact)
				r.provider.Play(proxytest.Script{Text: []string{"At seven."}, Before: func(*http.Request, string) { c.during(r, written) }})
				got := r.post(chatPath, request(chatPath, false, user(question)))
				if states := states(r.receipt(got)); got.status != http.StatusOK || states != c.want || len(r.captured()) != strings.Count(c.want, "stored") {
					t.Errorf("%d, %s %q", got.status, states, r.captured())
				}
			})
		})
	}
}

func TestAHeaderOnlyLowersTheMode(t *testing.T) {
	r := onSQLite(t)
	r.remember("hours", fact)
	const read, write = rbac.ReadMemory, rbac.WriteMemory
	for i, c := range []struct {
		scopes       []rbac.Permission
		header, want string
	}{
		{[]rbac.Permission{read, write}, "", "read-write"}, {[]rbac.Permission{read, write}, " Read", "read"},
		{[]rbac.Permission{read, write}, "write", "write"}, {[]rbac.Permission{read, write}, "off", "off"},
		{[]rbac.Permission{read}, "read-write", "read"}, {[]rbac.Permission{write}, "read", "off"}, {nil, "read-write", "off"},
	} {
		asked := question + strings.Repeat("?", i)
		r.caller.Scopes = append(c.scopes, rbac.UseProxy)
		got := r.post(chatPath, request(chatPath, false, user(asked)), proxy.ModeHeader, c.header)
		recalled, captured := strings.Contains(r.provider.Last().Body, fact), slices.Contains(r.captured(), asked)
		if mode := got.header.Get(proxy.ModeHeader); mode != c.want || recalled != strings.Contains(mode, "read") || captured != strings.Contains(mode, "write") {
			t.Errorf("%+v: %s, recalled %v, captured %v", c, mode, recalled, captured)
		}
	}
	if got := r.post(chatPath, "{}", proxy.ModeHeader, "of"); got.status != http.StatusBadRequest {
		t.Errorf("a misspelt mode got %d", got.status)
	}
}

func TestTicketsAndReceiptsStayWithTheirOwners(t *testing.T) {
	r := onSQLite(t)
	secret := fake.New(2).Value("github_token")
	plan := must(r.nodes[0].For(r.caller).Open(t.Context(), proxy.CallOpening{Mode: proxy.Read, Model: secret}))
	ending := proxy.CallClosing{Ticket: plan.Ticket, Question: proxy.SpokenText{Text: "Not to be stored"}}
	neighbour := r.In(models.DefaultName, "other")
	neighbour.Role, neighbour.Scopes = "", []rbac.Permission{rbac.UseProxy, rbac.ReadReceipts}
	if r.nodes[1].For(neighbour).Close(t.Context(), ending) == nil {
		t.Error("another key used the ticket")
	}
	if err := r.nodes[1].For(r.caller).Close(t.Context(), ending); err != nil || len(r.captured()) > 0 {
		t.Errorf("a call that only reads stored %q: %v", r.captured(), err)
	}
	if receipt := must(r.nodes[0].Receipt(t.Context(), r.Admin, plan.ReceiptID)); strings.Contains(receipt.Model, secret[9:]) {
		t.Error("the receipt holds a secret")
	}
	unscoped := r.caller
	unscoped.Scopes = nil
	for _, stranger := range []rbac.Principal{neighbour, unscoped, r.In("other", models.DefaultName)} {
		if _, err := r.nodes[0].Receipt(t.Context(), stranger, plan.ReceiptID); err == nil {
			t.Errorf("%+v read the receipt", stranger)
		}
	}
}

func TestAnAnswerDoesNotShareUnsharedMemory(t *testing.T) {
	r := onSQLite(t)
	must(r.Memory.Write(t.Context(), memory.Caller{Principal: r.caller}, memory.Write{EntityPath: "ops", Key: "hours", Value: seal.Quote(fact), Shared: new(false)}))
	r.provider.Play(proxytest.Script{Text: []string{"Its doors are open from seven."}})
	if got := states(r.receipt(r.post(chatPath, request(chatPath, false, user(question))))); got != "user stored;assistant private;" || len(r.captured()) != 1 {
		t.Errorf("%s %q", got, r.captured())
	}
}

func TestCapturedQuestionsDoNotCrowdOutTheAnswer(t *testing.T) {
	r := onSQLite(t)
	r.remember("hours", fact)
	for i := range 40 {
		r.post(chatPath, request(chatPath, false, user(fmt.Sprintf("When does the Lisbon warehouse open in week %d?", i))), proxy.ModeHeader, "write")
	}
	r.settle()
	if _, sent := (&dialogue{rig: r, path: chatPath}).say(user(question)); !strings.Contains(sent, fact) || strings.Contains(sent, "in week") {
		t.Error(sent)
	}
}
