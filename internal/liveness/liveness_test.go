package liveness_test

import (
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/internal/liveness"
	"github.com/mnemowatch/mnemowatch/internal/liveness/livenesstest"
	"github.com/mnemowatch/mnemowatch/models"
)

func vendor(name string) liveness.Vendor {
	for _, v := range liveness.Vendors() {
		if v.Name == name {
			return v
		}
	}
	panic(name)
}

func TestEachKeyGoesToItsOwnAddressOrNowhere(t *testing.T) {
	for _, c := range []struct{ vendor, key, want string }{
		{"GitHub", "ghp_x", "GET https://api.github.com/user"},
		{"GitHub", "ghs_x", "GET https://api.github.com/installation/repositories"},
		{"GitHub", "ghr_x", ""},
		{"OpenAI", "sk-proj-x", "GET https://api.openai.com/v1/models"},
		{"OpenAI", "sk-admin-x", "GET https://api.openai.com/v1/organization/projects"},
		{"Stripe", "rk_live_x", "GET https://api.stripe.com/v1/balance"},
		{"Slack", "xoxb-x", "POST https://slack.com/api/auth.test"},
		{"Slack", "xoxe-x", ""},
		{"Anthropic", "sk-ant-api03-x", "GET https://api.anthropic.com/v1/models"},
		{"Anthropic", "sk-ant-admin01-x", "GET https://api.anthropic.com/v1/organizations/me"},
		{"Anthropic", "sk-ant-oat01-x", ""},
	} {
		standIn, got := livenesstest.Start(t), ""
		answer := vendor(c.vendor).Ask(t.Context(), standIn, c.key)
		for _, r := range standIn.Requests() {
			got += r.Method + " " + r.URL.String()
			signed := r.Header.Get("Authorization") == "Bearer "+c.key
			if c.vendor == "Anthropic" {
				signed = r.Header.Get("X-Api-Key") == c.key && r.Header.Get("Anthropic-Version") == "2023-06-01"
			}
			if !signed {
				t.Errorf("%s: headers %v", c.key, r.Header)
			}
		}
		if got != c.want || answer.Unsent != (got == "") {
			t.Errorf("%s: sent %q, answer %+v", c.key, got, answer)
		}
	}
	if _, ok := liveness.VendorOf("slack_webhook"); ok {
		t.Error("a webhook would be probed")
	}
}

func TestOnlyAClearAnswerIsLiveOrDead(t *testing.T) {
	standIn := livenesstest.Start(t)
	check := func(v liveness.Vendor, status int, body string, want models.Liveness) {
		t.Helper()
		standIn.Answer(status, body)
		if got := v.Ask(t.Context(), standIn, "canary"); got.Liveness != want || strings.Contains(got.Note, "canary") {
			t.Errorf("%s %d %s: %+v", v.Name, status, body, got)
		}
	}
	for _, c := range []struct {
		vendor string
		status int
		body   string
		want   models.Liveness
	}{
		{"GitHub", 401, `{"message":"Bad credentials"}`, models.Dead},
		{"GitHub", 403, `{"message":"Maximum number of login attempts exceeded"}`, models.Unknown},
		{"OpenAI", 401, `{"error":{"message":"Missing scopes: api.model.read"}}`, models.Live},
		{"OpenAI", 403, `{"error":"Missing scopes: api.model.read"}`, models.Live},
		{"OpenAI", 429, `{"error":{"type":"insufficient_quota"}}`, models.Live},
		{"OpenAI", 401, `{"error":{"code":"invalid_api_key","message":"canary"}}`, models.Dead},
		{"OpenAI", 401, `{"error":{"code":"ip_not_authorized","message":"canary"}}`, models.Unknown},
		{"Stripe", 403, `{"error":{"message":"It does not have the required permissions"}}`, models.Live},
		{"Stripe", 401, `{"error":{"type":"invalid_request_error"}}`, models.Dead},
		{"Slack", 200, `{"ok":false,"error":"token_revoked"}`, models.Dead},
		{"Slack", 200, `{"ok":false,"error":"token_expired"}`, models.Dead},
		{"Slack", 200, `{"ok":false,"error":"account_inactive"}`, models.Dead},
		{"Slack", 200, `{"ok":false,"error":"invalid_auth"}`, models.ProbablyDead},
		{"Slack", 200, `{"ok":false,"error":"ratelimited"}`, models.Unknown},
		{"Anthropic", 400, `{"error":{"message":"This key is not scoped to a workspace"}}`, models.Live},
		{"Anthropic", 401, `{"error":{"type":"authentication_error"}}`, models.Dead},
	} {
		check(vendor(c.vendor), c.status, c.body, c.want)
	}
	for _, v := range liveness.Vendors() {
		check(v, 200, `{"ok":true}`, models.Live)
		for _, status := range []int{302, 400, 403, 404, 429, 500, 503} {
			check(v, status, `{"error":{"message":"canary"}}`, models.Unknown)
		}
		for _, body := range []string{"", "<html>Sign in to the network</html>", `{"message":`} {
			check(v, 200, body, models.Unknown)
			check(v, 401, body, models.Unknown)
		}
		for _, secretType := range v.Types {
			if _, ok := engine.Describe(secretType); !ok {
				t.Errorf("no detector finds a %s", secretType)
			}
		}
	}
	standIn.Stop()
	check(vendor("GitHub"), 401, `{"message":"Bad credentials"}`, models.Unknown)
}
