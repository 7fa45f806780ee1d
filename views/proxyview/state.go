// Package proxyview draws the Proxy pages.
package proxyview

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// Home is the Proxy page's address.
const Home = "/security/proxy"

// State is what the Proxy page shows.
type State struct {
	PublicURL     string
	RetentionDays int
	Providers     []proxy.Provider
	Refused       Refused
	Receipts      []*models.ProxyReceipt
	AgentID       string
	Cursor, Next  int64
}

// Refused is a provider's form that was sent back.
type Refused struct {
	Kind     proxy.Kind
	URL      string
	Problems views.Problems
}

func (s State) form(provider proxy.Provider) Refused {
	if s.Refused.Kind != provider.Kind {
		return Refused{Kind: provider.Kind, URL: provider.URL}
	}
	form := s.Refused
	// A URL that was refused for its password or query is not shown again.
	if strings.ContainsAny(form.URL, "@?") {
		form.URL = ""
	}
	return form
}

func (s State) clientSetting(kind proxy.Kind) string {
	if kind == proxy.Anthropic {
		return "ANTHROPIC_BASE_URL=" + s.PublicURL
	}
	return "OPENAI_BASE_URL=" + s.PublicURL + "/v1"
}

func (s State) retention() string {
	if s.RetentionDays == 0 {
		return "ever"
	}
	return views.Count(s.RetentionDays, "day", "days")
}

func (s State) firstURL() string {
	if s.Cursor == 0 {
		return ""
	}
	return views.URL(Home, "agent_id", s.AgentID)
}

func (s State) nextURL() string {
	if s.Next == 0 {
		return ""
	}
	return views.URL(Home, "agent_id", s.AgentID, "cursor", strconv.FormatInt(s.Next, 10))
}

func providerURL(kind proxy.Kind) string { return Home + "/providers/" + string(kind) }

func receiptURL(r *models.ProxyReceipt) string { return Home + "/requests/" + r.ReceiptID }

func outcome(r *models.ProxyReceipt) (views.Tone, string) {
	switch {
	case r.Outcome == proxy.Completed:
		return views.OK, "Completed"
	case r.Outcome == proxy.Cancelled:
		return views.Neutral, "Client hung up"
	case r.Outcome == proxy.Cut:
		return views.Warning, "Cut off"
	case r.Outcome == proxy.ProviderError && r.Status >= 300:
		return views.Danger, fmt.Sprintf("Error %d", r.Status)
	}
	return views.Danger, views.Label(r.Outcome)
}

func captureState(state string) (views.Tone, string) {
	switch state {
	case "stored":
		return views.OK, "Stored."
	case "duplicate":
		return views.Neutral, "The same text was stored before."
	case "masked":
		return views.Caution, "Stored, with sensitive text masked."
	case "quarantined":
		return views.Warning, "Stored for analysts, and held back from agents."
	case "blocked":
		return views.Danger, "Policy refused it."
	case "private":
		return views.Neutral, "Not stored: it rests on memory that this agent has not shared."
	case "withdrawn":
		return views.Neutral, "Not stored: it, or memory that it rested on, was deleted, cleared or quarantined."
	}
	return views.Danger, "Not stored. The server's log has the cause."
}

func inputTokens(r *models.ProxyReceipt) string {
	if r.InputEstimated {
		return "~" + views.Number(r.InputTokens)
	}
	return views.Number(r.InputTokens)
}
