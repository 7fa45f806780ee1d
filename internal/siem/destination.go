package siem

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	requestTimeout = 10 * time.Second
	maxReplyBytes  = 16 << 10
	maxRetryAfter  = 24 * time.Hour
)

// errBadURL stands in for the parser's error, which quotes the URL.
var errBadURL = errors.New("the stored URL is not valid: enter it again")

// credentials are what an integration keeps encrypted.
type credentials struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// A destination is an integration that is ready to be sent to.
type destination struct {
	*models.Integration
	credentials
	kind   Kind
	client *outbound.Client
	// channel scopes Splunk's acknowledgements. It is the same on every node and after a restart.
	channel string
}

func owner(i *models.Integration) string { return fmt.Sprintf("%d/%d", i.TenantID, i.ID) }

func (s *Service) credentialsOf(i *models.Integration) (opened credentials, err error) {
	plain, err := s.box.Open(i.Credentials, owner(i))
	if err != nil {
		return opened, err
	}
	return opened, json.Unmarshal(plain, &opened)
}

// connect opens an integration. Call done when it is no longer needed.
func (s *Service) connect(i *models.Integration) (to *destination, done func(), err error) {
	kind, known := KindOf(i.Kind)
	if !known {
		return nil, nil, fmt.Errorf("integration %d is of an unknown kind", i.ID)
	}
	to = &destination{Integration: i, kind: kind, client: s.client}
	to.channel = uuid.NewSHA1(uuid.Nil, s.ids.Sum([]byte(owner(i)))).String()
	if to.credentials, err = s.credentialsOf(i); err != nil || i.CACertificate == "" {
		return to, func() {}, err
	}
	to.client, err = s.guard.ClientTrusting("ca_certificate", i.CACertificate)
	return to, func() { to.client.CloseIdleConnections() }, err
}

// A verdict is what to do with the events of a request.
type verdict int

const (
	accepted verdict = iota + 1
	// unconfirmed events were received, and await an acknowledgement.
	unconfirmed
	// retryLater is for an outage, and for settings that a person can mend.
	retryLater
	// tooLarge events are sent again in halves.
	tooLarge
	// rejected events would be refused again.
	rejected
	// halt means that the destination wants no more requests.
	halt
)

// An outcome is how one request went.
type outcome struct {
	verdict verdict
	// problem is in our own words, and safe to store.
	problem    string
	status     int
	retryAfter time.Duration
	ackID      int64
	// reply may quote credentials and events. It is never stored.
	reply []byte
}

func unsent(cause error) outcome { return outcome{verdict: retryLater, problem: cause.Error()} }

func oversized() outcome {
	return outcome{verdict: tooLarge, problem: "The event is larger than the destination takes."}
}

func (to *destination) post(ctx context.Context, endpoint string, header http.Header, body []byte) outcome {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return unsent(errBadURL)
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", product+"/"+productVersion())
	response, err := to.client.Do(request)
	if err != nil {
		return unsent(err)
	}
	defer response.Body.Close()
	result := outcome{status: response.StatusCode, retryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	// The status is the answer, even if the body breaks off.
	result.reply, _ = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	var meaning string
	if result.verdict, meaning = judge(result.status); result.verdict != accepted {
		result.problem = fmt.Sprintf("%s answered HTTP %d: %s", request.URL.Host, result.status, meaning)
	}
	return result
}

func judge(status int) (verdict, string) {
	switch status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return rejected, "it did not accept the event's content."
	case http.StatusUnauthorized, http.StatusForbidden:
		return retryLater, "it did not accept the credential. Enter it again."
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return retryLater, "nothing takes events at that path. Check the URL."
	case http.StatusGone:
		return halt, "the endpoint was removed, so sending has stopped. Enter a new URL, or retry."
	case http.StatusRequestEntityTooLarge:
		return tooLarge, "the event is too large for it."
	case http.StatusTooManyRequests:
		return retryLater, "it asks for fewer requests."
	}
	switch status / 100 {
	case 2:
		return accepted, ""
	case 3:
		return retryLater, "redirects are not followed. Enter the final URL."
	case 5:
		return retryLater, "it is down or has a fault of its own."
	}
	return retryLater, "it did not take the request."
}

// retryAfter reads the header as seconds or as a date.
func retryAfter(header string, now time.Time) time.Duration {
	var seconds float64
	if when, err := http.ParseTime(header); err == nil {
		seconds = when.Sub(now).Seconds()
	} else if number, err := strconv.ParseFloat(header, 64); err == nil && number > 0 {
		seconds = number
	}
	return time.Duration(max(0, min(seconds, maxRetryAfter.Seconds())) * float64(time.Second))
}
