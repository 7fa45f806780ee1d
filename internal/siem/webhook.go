package siem

import (
	"context"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/plainjson"
)

const (
	webhookID = "webhook"
	// minSigningKeyBytes is the shortest key that Standard Webhooks allows.
	minSigningKeyBytes = 24
)

func webhook() Kind {
	return Kind{
		ID: webhookID, Title: "Webhook", Summary: "One signed JSON request for each event, to any endpoint.",
		URLLabel: "URL", URLHelp: "Any 2xx answer counts as delivered.",
		SecretLabel: "Signing secret", SecretHelp: "Optional. Signs each request as Standard Webhooks describes. Make one with: echo whsec_$(openssl rand -base64 32)",
		TakesCA: true,
		send:    sendWebhook, perRound: 500, perRequest: 1,
	}
}

type webhookBody struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      ocsfEvent `json:"data"`
}

func sendWebhook(ctx context.Context, to *destination, events []event) outcome {
	data, now := events[0].ocsf(), time.Now()
	body := plainjson.Must(webhookBody{"finding." + string(events[0].Activity), events[0].OccurredAt.Time(), data})
	header := http.Header{}
	header.Set(standardwebhooks.HeaderWebhookID, data.Metadata.UID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if to.Secret != "" {
		signer, err := webhookSigner(to.Secret)
		if err != nil {
			return unsent(err)
		}
		signature, err := signer.Sign(data.Metadata.UID, now, body)
		if err != nil {
			return unsent(err)
		}
		header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	return to.post(ctx, to.URL, header, body)
}

// webhookSigner reads a secret as the official libraries do. Any other text is itself the key.
func webhookSigner(secret string) (*standardwebhooks.Webhook, error) {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case prefixed && (err != nil || len(key) == 0):
		return nil, fault.Invalid("secret", "A secret that starts with whsec_ must go on in base64. Check that all of it was copied.")
	case !prefixed && (err != nil || len(key) < minSigningKeyBytes):
		key = []byte(secret)
	}
	return standardwebhooks.NewWebhookRaw(key)
}
