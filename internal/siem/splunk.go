package siem

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/plainjson"
)

const (
	splunkCollector = "/services/collector"
	// splunkMaxBytes is under the smallest request limit that Splunk has shipped with.
	splunkMaxBytes = 800_000
	// splunkAckWait is how long Splunk advises waiting for an acknowledgement before sending again.
	splunkAckWait = 5 * time.Minute
)

func splunk() Kind {
	return Kind{
		ID: "splunk", Title: "Splunk", Summary: "Events through the HTTP Event Collector, with indexer acknowledgement.",
		URLLabel: "HEC URL", URLHelp: "Such as https://splunk.example.com:8088 or https://http-inputs-STACK.splunkcloud.com.",
		SecretLabel: "HEC token", SecretHelp: "If the token has indexer acknowledgement on, events count as delivered only once indexed.", SecretRequired: true,
		TakesCA: true, HasIndex: true,
		endpoint: func(u *url.URL) { splunkEndpoint(u, "event") },
		send:     sendSplunk, perRound: 400, perRequest: 400,
	}
}

// splunkEndpoint points at one of the collector's endpoints, whichever of them was entered.
func splunkEndpoint(u *url.URL, name string) {
	base, _, _ := strings.Cut(u.Path, splunkCollector)
	u.Path, u.RawPath = strings.TrimRight(base, "/")+splunkCollector+"/"+name, ""
}

type splunkEvent struct {
	Time       float64   `json:"time"`
	Source     string    `json:"source"`
	SourceType string    `json:"sourcetype"`
	Index      string    `json:"index,omitempty"`
	Event      ocsfEvent `json:"event"`
}

type splunkReply struct {
	Code  *int           `json:"code"`
	AckID *int64         `json:"ackId"`
	Acks  map[int64]bool `json:"acks"`
}

func sendSplunk(ctx context.Context, to *destination, events []event) outcome {
	var body []byte
	for _, e := range events {
		data := e.ocsf()
		body = append(body, plainjson.Must(splunkEvent{float64(data.Time) / 1000, product, product + ":ocsf", to.SplunkIndex, data})...)
	}
	if len(body) > splunkMaxBytes {
		return oversized()
	}
	result, reply := postSplunk(ctx, to, to.URL, body)
	switch {
	case result.verdict != accepted:
	case reply.Code == nil && reply.AckID == nil:
		result.verdict, result.problem = retryLater, "The answer did not come from an HTTP Event Collector. Check the URL's port: it is usually 8088."
	case reply.AckID != nil:
		result.verdict, result.ackID = unconfirmed, *reply.AckID
	}
	return result
}

// splunkIndexed asks whether a request's events are stored. Splunk says yes only once.
func splunkIndexed(ctx context.Context, to *destination, ackID int64) (bool, outcome) {
	endpoint, err := url.Parse(to.URL)
	if err != nil {
		return false, unsent(errBadURL)
	}
	splunkEndpoint(endpoint, "ack")
	result, reply := postSplunk(ctx, to, endpoint.String(), fmt.Appendf(nil, `{"acks":[%d]}`, ackID))
	return reply.Acks[ackID], result
}

// The channel goes with every request: tokens with acknowledgement need it, and others ignore it.
func postSplunk(ctx context.Context, to *destination, endpoint string, body []byte) (result outcome, reply splunkReply) {
	result = to.post(ctx, endpoint, http.Header{"Authorization": {"Splunk " + to.Secret}, "X-Splunk-Request-Channel": {to.channel}}, body)
	if json.Unmarshal(result.reply, &reply) != nil || reply.Code == nil || result.verdict == accepted {
		return result, reply
	}
	// These come as 400, but are faults of the settings: the events wait until those are mended.
	const badIndex, invalidToken, disabledToken = 7, 21, 22
	switch *reply.Code {
	case badIndex:
		result.verdict, result.problem = retryLater, "Splunk does not let this token write to that index. Check the index and the token's settings."
	case invalidToken, disabledToken:
		result.verdict, result.problem = retryLater, "Splunk says that the token is not valid or is disabled."
	}
	result.problem += fmt.Sprintf(" Splunk's code is %d.", *reply.Code)
	return result, reply
}
