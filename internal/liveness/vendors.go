package liveness

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/models"
)

// A Vendor is a service whose keys can be checked.
type Vendor struct {
	Name, Host string
	// Types are the types of secret that it issues.
	Types []string

	method string
	// path is empty for a key that must not be sent.
	path func(key string) string
	sign func(header http.Header, key string)
	read func(reply) models.Liveness
	// lockout is a status, besides 429, with which it limits requests.
	lockout int
}

// Vendors lists them all.
func Vendors() []Vendor {
	return []Vendor{
		{"GitHub", "api.github.com", []string{"github_token", "github_fine_grained_token"}, http.MethodGet, gitHubPath, bearer, readGitHub, http.StatusForbidden},
		{"OpenAI", "api.openai.com", []string{"openai_api_key"}, http.MethodGet, openAIPath, bearer, readOpenAI, 0},
		{"Stripe", "api.stripe.com", []string{"stripe_secret_key"}, http.MethodGet, func(string) string { return "/v1/balance" }, bearer, readStripe, 0},
		{"Slack", "slack.com", []string{"slack_token"}, http.MethodPost, slackPath, bearer, readSlack, 0},
		{"Anthropic", "api.anthropic.com", []string{"anthropic_api_key"}, http.MethodGet, anthropicPath, signAnthropic, readAnthropic, 0},
	}
}

// VendorOf finds the vendor of a type of secret.
func VendorOf(secretType string) (Vendor, bool) {
	for _, vendor := range Vendors() {
		if slices.Contains(vendor.Types, secretType) {
			return vendor, true
		}
	}
	return Vendor{}, false
}

func bearer(header http.Header, key string) { header.Set("Authorization", "Bearer "+key) }

func (r reply) says(words string) bool { return strings.Contains(r.body.Raw, words) }

func (r reply) has(path, value string) bool { return r.body.Get(path).Str == value }

func verdict(live, dead bool) models.Liveness {
	switch {
	case live:
		return models.Live
	case dead:
		return models.Dead
	}
	return models.Unknown
}

func gitHubPath(key string) string {
	switch {
	case strings.HasPrefix(key, "ghr_"):
		return ""
	case strings.HasPrefix(key, "ghs_"):
		return "/installation/repositories"
	}
	return "/user"
}

func readGitHub(r reply) models.Liveness {
	return verdict(r.status == http.StatusOK, r.status == http.StatusUnauthorized && r.body.Get("message").Exists())
}

func openAIPath(key string) string {
	if strings.HasPrefix(key, "sk-admin-") {
		return "/v1/organization/projects"
	}
	return "/v1/models"
}

func readOpenAI(r reply) models.Liveness {
	restricted := (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden) && r.says("Missing scopes")
	unpaid := r.status == http.StatusTooManyRequests && r.has("error.type", "insufficient_quota")
	return verdict(r.status == http.StatusOK || restricted || unpaid, r.status == http.StatusUnauthorized && r.has("error.code", "invalid_api_key"))
}

func readStripe(r reply) models.Liveness {
	restricted := r.status == http.StatusForbidden && r.says("required permissions")
	return verdict(r.status == http.StatusOK || restricted, r.status == http.StatusUnauthorized && r.body.Get("error").IsObject())
}

func slackPath(key string) string {
	if strings.HasPrefix(key, "xoxe-") || strings.HasPrefix(key, "xoxr-") {
		return ""
	}
	return "/api/auth.test"
}

func readSlack(r reply) models.Liveness {
	ok, reason := r.body.Get("ok").Raw, r.body.Get("error").Str
	switch {
	case r.status != http.StatusOK:
		return models.Unknown
	case ok == "false" && reason == "invalid_auth":
		return models.ProbablyDead
	}
	return verdict(ok == "true", ok == "false" && slices.Contains([]string{"token_revoked", "token_expired", "account_inactive"}, reason))
}

func anthropicPath(key string) string {
	switch {
	// OAuth access and refresh tokens are no API keys, and would read as dead.
	case strings.HasPrefix(key, "sk-ant-oat"), strings.HasPrefix(key, "sk-ant-ort"):
		return ""
	case strings.HasPrefix(key, "sk-ant-admin"):
		return "/v1/organizations/me"
	}
	return "/v1/models"
}

func signAnthropic(header http.Header, key string) {
	header.Set("X-Api-Key", key)
	header.Set("Anthropic-Version", "2023-06-01")
}

func readAnthropic(r reply) models.Liveness {
	unscoped := r.status == http.StatusBadRequest && r.says("not scoped to a workspace")
	return verdict(r.status == http.StatusOK || unscoped, r.status == http.StatusUnauthorized && r.has("error.type", "authentication_error"))
}
