package siem

import (
	"context"
	"html"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	maxShownReply = 600
	// Shorter parts of a URL are words such as "api", not credentials.
	minCredentialBytes = 6
)

// A SampleResult is how a destination took a sample finding.
type SampleResult struct {
	OK bool `json:"ok"`
	// Status is 0 if there was no answer.
	Status int    `json:"status" doc:"The destination's HTTP status, or 0 if it did not answer."`
	Detail string `json:"detail"`
	Reply  string `json:"reply" doc:"The start of the destination's answer, with credentials hidden."`
}

// SendSample sends a made-up finding, marked as such, and waits for the answer.
func (s *Service) SendSample(ctx context.Context, p rbac.Principal, id int64) (*SampleResult, error) {
	i, err := s.load(ctx, p, id)
	if err != nil {
		return nil, err
	}
	to, done, err := s.connect(i)
	if err != nil {
		return nil, err
	}
	defer done()
	shared, err := s.settingOf(ctx, p.TenantID)
	if err != nil {
		return nil, err
	}
	if err := s.db.Write(ctx, func(tx *database.Tx) error { return audited(tx, p, "tested", i) }); err != nil {
		return nil, err
	}
	// Its acknowledgement must not be taken for that of real events.
	to.channel = uuid.NewString()
	result := to.kind.send(ctx, to, []event{sampleEvent(shared, i.MinSeverity)})
	shown := &SampleResult{Status: result.status, Detail: result.problem, Reply: clip(to.hide(string(result.reply)), maxShownReply)}
	switch {
	case result.verdict == accepted:
		shown.OK, shown.Detail = true, "The destination accepted the sample finding."
	case result.verdict == unconfirmed && awaitIndexing(ctx, to, result.ackID):
		shown.OK, shown.Detail = true, "Splunk accepted the sample finding and confirmed that it is indexed."
	case result.verdict == unconfirmed:
		shown.Detail = "Splunk received the sample finding but has not confirmed that it is indexed. Check its indexers, and that a load balancer keeps requests on one collector."
	}
	return shown, nil
}

func awaitIndexing(ctx context.Context, to *destination, ackID int64) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		if indexed, result := splunkIndexed(ctx, to, ackID); indexed || result.verdict != accepted {
			return indexed
		}
		time.Sleep(gather)
	}
}

func sampleEvent(shared *setting, minSeverity detectors.Severity) event {
	now := models.Now()
	return event{
		setting: shared, sample: true,
		Delivery: &models.Delivery{
			Activity: models.FindingOpened, Status: models.Open, Severity: minSeverity, Verification: detectors.Structural, OccurredAt: now,
		},
		finding: &models.Finding{
			Category: detectors.Secret, Type: "sample", Title: "Sample finding", EntityPath: "mnemowatch/sample", Key: "forwarding-test",
			VersionNumber: 1, Excerpt: "This is a test of forwarding. Nothing needs to be done.", FirstSeen: now, LastSeen: now,
		},
	}
}

// hide takes the credentials out of a reply, as servers like to quote the request.
func (c credentials) hide(reply string) string {
	parts := []string{c.Secret}
	if endpoint, err := url.Parse(c.URL); err == nil {
		for part := range strings.FieldsFuncSeq(endpoint.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
			if decoded, _ := url.PathUnescape(part); len(part) >= minCredentialBytes {
				parts = append(parts, part, decoded)
			}
		}
	}
	var spellings []string
	for _, part := range parts {
		if part != "" {
			spellings = append(spellings, part, url.QueryEscape(part), html.EscapeString(part), strings.ReplaceAll(part, "/", `\/`))
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, "[hidden]")
	}
	return strings.NewReplacer(pairs...).Replace(reply)
}
