package siem

import (
	"context"
	"net/http"

	"github.com/mnemowatch/mnemowatch/internal/plainjson"
)

func sentinel() Kind {
	return Kind{
		ID: "sentinel", Title: "Microsoft Sentinel", Summary: "Arrays of events, to a Logic App that writes them to your workspace.",
		URLLabel: "Logic App URL", URLHelp: "The URL of the trigger “When an HTTP request is received”, with its sig parameter.",
		// A Logic App's splitOn takes at most 100 items when its concurrency is limited.
		send: sendSentinel, perRound: 100, perRequest: 100,
	}
}

// The URL's query is the credential. Azure refuses a request that has an Authorization header too.
func sendSentinel(ctx context.Context, to *destination, events []event) outcome {
	body := make([]ocsfEvent, len(events))
	for i, e := range events {
		body[i] = e.ocsf()
	}
	return to.post(ctx, to.URL, http.Header{}, plainjson.Must(body))
}
