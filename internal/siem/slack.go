package siem

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/plainjson"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	slackListed  = 5
	slackMaxRest = 30 * time.Second
	// slackFieldRunes keeps a section within Slack's 3,000 characters, even if all are escaped.
	slackFieldRunes = 250
)

func slack() Kind {
	return Kind{
		ID: "slack", Title: "Slack", Summary: "A message in a channel for each finding, or one summary when many arrive at once.",
		URLLabel: "Incoming webhook URL", URLHelp: "Starts with https://hooks.slack.com/services/.",
		send: sendSlack, perRound: 100_000, perRequest: 100_000, detailed: slackListed,
		// Slack takes one post a second. The more arrives, the longer the next summary gathers.
		rest: func(events int) time.Duration { return min(time.Duration(events)*time.Second, slackMaxRest) },
	}
}

type slackMessage struct {
	Text        string       `json:"text"`
	Blocks      []slackBlock `json:"blocks"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
}

type slackBlock struct {
	Type string     `json:"type"`
	Text *slackText `json:"text,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Emoji is allowed only on plain text.
	Emoji *bool `json:"emoji,omitempty"`
}

// plain adds text that came from memory, where Slack must make no link, mention or formatting.
func (m *slackMessage) plain(text string) {
	m.Blocks = append(m.Blocks, slackBlock{"section", &slackText{"plain_text", slackEscape(text), new(false)}})
}

func (m *slackMessage) link(address, label string) {
	m.Blocks = append(m.Blocks, slackBlock{"section", &slackText{"mrkdwn", "*<" + slackEscape(address) + "|" + label + ">*", nil}})
}

func slackEscape(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

func sendSlack(ctx context.Context, to *destination, events []event) outcome {
	result := to.post(ctx, to.URL, http.Header{}, plainjson.Must(slackMessageFor(events)))
	switch result.status {
	case http.StatusForbidden, http.StatusNotFound, http.StatusGone:
		result.verdict = halt
		result.problem = fmt.Sprintf("Slack no longer takes posts at this URL (HTTP %d): the webhook was revoked, or its channel archived or restricted. Enter a new URL.", result.status)
	}
	return result
}

func slackMessageFor(events []event) slackMessage {
	listed := worst(events, slackListed)
	message := slackMessage{Text: slackEscape(slackHeadline(listed[0]) + ": " + clip(listed[0].finding.Title, slackFieldRunes))}
	if len(events) > 1 {
		message.Text = slackSummary(events)
		message.link(listed[0].findingsURL, message.Text)
	}
	for _, e := range listed {
		if len(events) > 1 {
			message.Blocks = append(message.Blocks, slackBlock{Type: "divider"})
		}
		message.link(e.link(), slackHeadline(e))
		message.plain(clip(e.finding.Title, slackFieldRunes) + "\n" + clip(e.place(), slackFieldRunes))
		if e.finding.Excerpt != "" {
			message.plain(clip(e.finding.Excerpt, slackFieldRunes))
		}
	}
	if more := len(events) - len(listed); more > 0 {
		message.link(listed[0].findingsURL, "See the other "+humanize.Comma(int64(more)))
	}
	return message
}

func slackHeadline(e event) string {
	return severityName(e.Severity) + " finding " + string(e.Activity)
}

func slackSummary(events []event) string {
	var closed int64
	var raised [detectors.Critical + 1]int64
	for _, e := range events {
		if e.Activity == models.FindingClosed {
			closed++
		} else {
			raised[e.Severity]++
		}
	}
	var counts []string
	for _, severity := range detectors.Severities() {
		if raised[severity] > 0 {
			counts = append(counts, humanize.Comma(raised[severity])+" "+severity.String())
		}
	}
	if closed > 0 {
		counts = append(counts, humanize.Comma(closed)+" closed")
	}
	return humanize.Comma(int64(len(events))) + " findings in agent memory: " + strings.Join(counts, ", ")
}
