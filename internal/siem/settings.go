package siem

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/plainjson"
	"github.com/mnemowatch/mnemowatch/models"
)

// The defaults of a new integration.
const (
	DefaultMinSeverity   = detectors.High
	DefaultRetentionDays = 30
)

const (
	maxNameRunes     = 80
	maxSecretBytes   = 1024
	maxCABytes       = 64 << 10
	maxRetentionDays = 3650
)

// IntegrationSettings make or change an integration. A nil field keeps its value, or takes the default.
type IntegrationSettings struct {
	Kind             *string `json:"kind,omitempty" doc:"webhook, datadog, splunk, sentinel or slack. Required for a new integration."`
	Name             *string `json:"name,omitempty"`
	URL              *string `json:"url,omitempty" writeOnly:"true" doc:"Required, except for Datadog."`
	Secret           *string `json:"secret,omitempty" writeOnly:"true" doc:"The signing secret, API key or HEC token. Needed again when the host changes."`
	Site             *string `json:"site,omitempty" doc:"Datadog's site. The default is datadoghq.com."`
	CACertificate    *string `json:"ca_certificate,omitempty" doc:"A private CA in PEM form, for a webhook or Splunk."`
	Index            *string `json:"index,omitempty" doc:"Splunk's index. The default is the token's."`
	MinSeverity      *string `json:"min_severity,omitempty" doc:"The default is high."`
	IncludeHeuristic *bool   `json:"include_heuristic,omitempty" doc:"Also forward the Potential lane."`
	Enabled          *bool   `json:"enabled,omitempty"`
	RetentionDays    *int64  `json:"retention_days,omitempty" doc:"How long the delivery log is kept. The default is 30."`
}

func trimmed(text *string, otherwise string) string {
	if text == nil {
		return otherwise
	}
	return strings.TrimSpace(*text)
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// apply checks settings and writes them to i, whose present credentials are held.
func (s *Service) apply(i *models.Integration, held credentials, settings IntegrationSettings) error {
	kind, known := KindOf(strings.ToLower(trimmed(settings.Kind, i.Kind)))
	if !known {
		return fault.Invalid("kind", "The kind must be webhook, datadog, splunk, sentinel or slack.")
	}
	if i.Kind != "" && i.Kind != kind.ID {
		return fault.Invalid("kind", "An integration's kind cannot change. Add another integration.")
	}
	i.Kind = kind.ID
	origin := i.Origin
	if err := s.applyAddress(i, kind, &held, settings); err != nil {
		return err
	}
	// Or anyone who can edit could have the secret sent to a host of their own.
	if origin != i.Origin && held.Secret != "" && settings.Secret == nil {
		return fault.Invalid("secret", "The host has changed, so enter the secret again.")
	}
	held.Secret = trimmed(settings.Secret, held.Secret)
	if kind.HasIndex {
		held.Secret = strings.TrimPrefix(held.Secret, "Splunk ")
	}
	if err := checkSecret(kind, held.Secret); err != nil {
		return err
	}
	i.Credentials, i.HasSecret = s.box.Seal(plainjson.Must(held), owner(i)), held.Secret != ""
	if err := s.applyCA(i, kind, settings); err != nil {
		return err
	}
	return applyOptions(i, kind, settings)
}

func (s *Service) applyAddress(i *models.Integration, kind Kind, held *credentials, settings IntegrationSettings) (err error) {
	address := trimmed(settings.URL, held.URL)
	if kind.Sites != nil {
		before := i.Site
		if i.Site, err = datadogSite(cmp.Or(trimmed(settings.Site, ""), i.Site, kind.Sites[0])); err != nil {
			return err
		}
		if address == "" || settings.URL == nil && i.Site != before {
			address = datadogIntake(i.Site)
		}
	} else if trimmed(settings.Site, "") != "" {
		return fault.Invalid("site", "Only Datadog has a site. Leave it out.")
	}
	if address == held.URL && address != "" {
		return nil
	}
	var endpoint *url.URL
	if endpoint, err = s.guard.CheckURL("url", address); err != nil {
		return err
	}
	if kind.endpoint != nil {
		kind.endpoint(endpoint)
	}
	i.Origin, held.URL = outbound.Origin(endpoint), endpoint.String()
	return nil
}

func checkSecret(kind Kind, secret string) error {
	switch {
	case secret == "" && kind.SecretRequired:
		return fault.Invalid("secret", "Enter the %s as the secret.", kind.SecretLabel)
	case secret == "":
		return nil
	case kind.SecretLabel == "":
		return fault.Invalid("secret", "%s takes no secret: its URL is the credential.", kind.Title)
	case len(secret) > maxSecretBytes:
		return fault.Invalid("secret", "The secret is longer than %d bytes.", maxSecretBytes)
	case strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r > '~' }):
		return fault.Invalid("secret", "The secret holds a line break or a character outside ASCII. Copy it again.")
	case kind.ID == webhookID:
		_, err := webhookSigner(secret)
		return err
	}
	return nil
}

func (s *Service) applyCA(i *models.Integration, kind Kind, settings IntegrationSettings) error {
	const field = "ca_certificate"
	i.CACertificate = strings.ReplaceAll(trimmed(settings.CACertificate, i.CACertificate), "\r\n", "\n")
	switch {
	case i.CACertificate != "" && !kind.TakesCA:
		return fault.Invalid(field, "%s uses public certificates. Leave the CA out.", kind.Title)
	case len(i.CACertificate) > maxCABytes:
		return fault.Invalid(field, "The CA certificate is longer than %d bytes. Paste only the CA that signed the destination's certificate.", maxCABytes)
	case strings.Contains(i.CACertificate, "PRIVATE KEY"):
		return fault.Invalid(field, "That holds a private key. Paste only the CA's certificate.")
	case !printable(strings.NewReplacer("\n", "", "\t", "").Replace(i.CACertificate)):
		return fault.Invalid(field, "That is not text. Paste the CA's certificate in PEM form.")
	}
	_, err := s.guard.ClientTrusting(field, i.CACertificate)
	return err
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func applyOptions(i *models.Integration, kind Kind, settings IntegrationSettings) (err error) {
	if i.Name = cmp.Or(trimmed(settings.Name, i.Name), kind.Title); utf8.RuneCountInString(i.Name) > maxNameRunes || !printable(i.Name) {
		return fault.Invalid("name", "A name is one line of up to %d characters.", maxNameRunes)
	}
	if i.SplunkIndex = trimmed(settings.Index, i.SplunkIndex); i.SplunkIndex != "" {
		if !kind.HasIndex {
			return fault.Invalid("index", "Only Splunk has an index. Leave it out.")
		}
		if !regexp.MustCompile(`^[\w-]{1,80}$`).MatchString(i.SplunkIndex) {
			return fault.Invalid("index", "An index's name is up to 80 letters, digits, dashes and underscores.")
		}
	}
	if i.MinSeverity, err = detectors.ParseSeverity(cmp.Or(trimmed(settings.MinSeverity, ""), i.MinSeverity.String())); err != nil {
		return fault.Invalid("min_severity", "The minimum severity must be critical, high, medium, low or info.")
	}
	assign(&i.IncludeHeuristic, settings.IncludeHeuristic)
	assign(&i.Enabled, settings.Enabled)
	if assign(&i.RetentionDays, settings.RetentionDays); i.RetentionDays < 1 || i.RetentionDays > maxRetentionDays {
		return fault.Invalid("retention_days", "The delivery log is kept for 1 to %d days.", maxRetentionDays)
	}
	return nil
}
