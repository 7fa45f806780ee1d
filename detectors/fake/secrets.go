package fake

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base32"
	"encoding/base64"
	"encoding/pem"
	"fmt"

	"github.com/mnemowatch/mnemowatch/detectors/internal/checksum"
)

var labels = map[string]string{
	"aws_secret_access_key": "AWS_SECRET_ACCESS_KEY=",
	"azure_storage_key":     "AccountKey=",
	"hardcoded_password":    "DB_PASSWORD=",
	"hardcoded_secret":      "PARTNER_API_KEY=",
	"authorization_header":  "Authorization: Bearer ",
}

var secretShapes = map[string]string{
	"anthropic_api_key":     `sk-ant-api03-[\w-]{93}AA`,
	"authorization_header":  `([a-z][A-Z][0-9][[:alnum:]]){8}`,
	"aws_access_key_id":     `AKIA[A-Z2-7]{16}`,
	"aws_secret_access_key": `[[:alnum:]][A-Za-z0-9+/]{38}[[:alnum:]]`,
	"azure_storage_key":     `[A-Za-z0-9+/]{85}[AQgw]==`,
	"connection_string":     `postgres://app:([a-z][A-Z][0-9]){6}@db\.internal:5432/orders`,
	"databricks_token":      `dapi[0-9a-f]{32}`,
	"digitalocean_token":    `dop_v1_[0-9a-f]{64}`,
	"gitlab_token":          `glpat-[\w-]{19}[[:alnum:]]`,
	"google_api_key":        `AIzaSy[\w-]{32}[[:alnum:]]`,
	"google_oauth_secret":   `GOCSPX-[\w-]{27}[[:alnum:]]`,
	"groq_api_key":          `gsk_[[:alnum:]]{20}WGdyb3FY[[:alnum:]]{24}`,
	"hardcoded_password":    `[A-Z][a-z]{2}[0-9][A-Z][!*_-]([a-z][A-Z][0-9]){3}`,
	"hardcoded_secret":      `([a-z][A-Z][0-9][[:alnum:]]){8}`,
	"high_entropy_token":    `(([a-z][A-Z][0-9][[:alnum:]]){10})`,
	"huggingface_token":     `hf_[A-Za-z]{34}`,
	"langsmith_api_key":     `lsv2_pt_[0-9a-f]{32}_[0-9a-f]{10}`,
	"mnemowatch_api_key":    `mwk_[0-9a-f]{48}`,
	"openai_api_key":        `sk-proj-[\w-]{74}T3BlbkFJ[\w-]{73}[[:alnum:]]`,
	"openrouter_api_key":    `sk-or-v1-[0-9a-f]{64}`,
	"perplexity_api_key":    `pplx-[[:alnum:]]{48}`,
	"pypi_token":            `pypi-AgEIcHlwaS5vcmc[\w-]{120}[[:alnum:]]`,
	"replicate_token":       `r8_[[:alnum:]]{37}`,
	"sendgrid_api_key":      `SG\.[\w-]{22}\.[\w-]{42}[[:alnum:]]`,
	"slack_token":           `xoxb-[1-9]\d{11}-[1-9]\d{12}-[[:alnum:]]{24}`,
	"slack_webhook":         `https://hooks\.slack\.com/services/T[A-Z0-9]{8}/B[A-Z0-9]{10}/[[:alnum:]]{24}`,
	"stripe_secret_key":     `sk_live_[[:alnum:]]{24}`,
	"stripe_webhook_secret": `whsec_[[:alnum:]]{32}`,
	"tavily_api_key":        `tvly-[[:alnum:]]{32}`,
	"telegram_bot_token":    `[1-9]\d{9}:AA[\w-]{32}[[:alnum:]]`,
	"twilio_api_key":        `SK[0-9a-f]{32}`,
	"vault_token":           `hvs\.CAES[\w-]{90}[[:alnum:]]`,
	"url_password":          `https://deploy:([a-z][A-Z][0-9]){6}@git\.internal/app`,
	"webhook_url":           `https://discord\.com/api/webhooks/[1-9]\d{17}/[\w-]{67}[[:alnum:]]`,
	"xai_api_key":           `xai-[[:alnum:]]{80}`,
}

var secretMakers = map[string]func(*Generator) string{
	"github_token": func(g *Generator) string { return g.summed("ghp_") },
	"npm_token":    func(g *Generator) string { return g.summed("npm_") },
	"github_fine_grained_token": func(g *Generator) string {
		head := g.Matching(`github_pat_11[A-Z0-9]{20}_[[:alnum:]]{43}`)
		sum := sha256.Sum256([]byte(head))
		return head + base32.StdEncoding.EncodeToString(sum[:])[:8] + g.Matching(`[[:alnum:]]{8}`)
	},
	"jwt": func(g *Generator) string {
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":"%x","role":"service"}`, g.bytes(8))
		return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(claims) + "." + encode(g.bytes(32))
	},
	"private_key": func(g *Generator) string {
		der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(g.bytes(ed25519.SeedSize))) // Cannot fail for this kind of key.
		block := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
		return string(block[:len(block)-1])
	},
}

func (g *Generator) summed(prefix string) string {
	body := g.Matching(`[[:alnum:]]{30}`)
	return prefix + body + checksum.CRC62(body)
}
