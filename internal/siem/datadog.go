package siem

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/plainjson"
)

const (
	datadogMaxBytes = 5_000_000
	// Datadog accepts, then drops, a log dated more than 18 hours ago.
	datadogMaxAge = 17 * time.Hour
)

func datadog() Kind {
	return Kind{
		ID: "datadog", Title: "Datadog", Summary: "Logs with the source mnemowatch, for Log Management and Cloud SIEM.",
		URLLabel: "Intake URL", URLHelp: "Optional. Only for a proxy that stands in front of the site.",
		SecretLabel: "API key", SecretHelp: "From Organization Settings, API Keys. An application key does not work.", SecretRequired: true,
		Sites: []string{
			"datadoghq.com", "us3.datadoghq.com", "us5.datadoghq.com", "datadoghq.eu", "ap1.datadoghq.com", "ap2.datadoghq.com",
			"uk1.datadoghq.com", "ddog-gov.com", "us2.ddog-gov.com",
		},
		endpoint: func(u *url.URL) {
			if strings.Trim(u.Path, "/") == "" {
				u.Path = "/api/v2/logs"
			}
		},
		send: sendDatadog, perRound: 1000, perRequest: 1000,
	}
}

// datadogSite reads a site, also as it appears in the browser's address bar.
func datadogSite(text string) (string, error) {
	site, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "https://"), "/")
	site = strings.TrimPrefix(site, "app.")
	if sites := datadog().Sites; !slices.Contains(sites, site) {
		return "", fault.Invalid("site", "The site must be one of %s.", strings.Join(sites, ", "))
	}
	return site, nil
}

func datadogIntake(site string) string { return "https://http-intake.logs." + site }

type datadogLog struct {
	Message   string `json:"message"`
	Status    string `json:"status"`
	Source    string `json:"ddsource"`
	Tags      string `json:"ddtags"`
	Service   string `json:"service"`
	Timestamp int64  `json:"timestamp,omitempty"`
	// Nested, as Datadog would read OCSF's own status as the log's level.
	OCSF ocsfEvent `json:"ocsf"`
}

func sendDatadog(ctx context.Context, to *destination, events []event) outcome {
	logs := make([]datadogLog, len(events))
	for i, e := range events {
		data := e.ocsf()
		logs[i] = datadogLog{
			Message: data.Message, Status: datadogLevel(e), Source: product, Service: product, OCSF: data,
			Tags: "severity:" + e.Severity.String() + ",activity:" + string(e.Activity) + ",tenant:" + e.tenant,
		}
		if time.Since(e.OccurredAt.Time()) < datadogMaxAge {
			logs[i].Timestamp = data.Time
		}
	}
	body := plainjson.Must(logs)
	if len(body) > datadogMaxBytes {
		return oversized()
	}
	return to.post(ctx, to.URL, http.Header{"Dd-Api-Key": {to.Secret}}, body)
}

func datadogLevel(e event) string {
	switch {
	case !e.Status.Active() || e.Severity < detectors.Medium:
		return "info"
	case e.Severity == detectors.Medium:
		return "warning"
	case e.Severity == detectors.High:
		return "error"
	}
	return "critical"
}
