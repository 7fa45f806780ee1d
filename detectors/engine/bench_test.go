package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

func measure(b *testing.B, name string, scanner *engine.Engine, text string) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			scanner.Scan(text)
		}
	})
}

func BenchmarkShortValue(b *testing.B) {
	const value = `{"note":"The billing service retries failed webhooks three times after a deploy, then queues them for the nightly job.",` +
		`"owner":"payments team","reviewed":"2026-11-03","tags":["billing","ops"]}`
	measure(b, "all", engine.New(), value)
	measure(b, "private", engine.New(detectors.Secret, detectors.PII), value)
}

// BenchmarkHostile repeats each unit to two sizes. The rate must not fall with the size.
func BenchmarkHostile(b *testing.B) {
	g := fake.New(1)
	nested := g.Value("github_token")
	for range 12 {
		nested = inBase64(nested)
	}
	for name, unit := range map[string]string{
		"labels": "password=", "sentences": "token is to ", "quotes": `password:"a `, "prefixes": "sk-ant-a-ghp_xoxb-1.eyJ", "digits": "4", "groups": "4111 ",
		"vendors": "okta zoho etsy plaid sumo travis " + g.Matching(`[[:alnum:]]{17} `), "backslashes": `\`, "percents": "%25", "urls": "a://b:", "ats": "a.b@",
		"key headers": "-----BEGIN " + "PRIVATE KEY-----", "commands": "curl mysql -a ", "nested base64": nested + " ", "colons": "abcd:",
		"tokens": g.Value("github_token") + " ", "passwords": "pwd=a1b2c3,", "tables": "pwd,secret,token\n", "bearers": "bearer:",
	} {
		for _, size := range []int{100_000, 1_000_000} {
			measure(b, fmt.Sprint(name, "/", size), engine.New(detectors.Secret, detectors.PII), strings.Repeat(unit, size/len(unit)))
		}
	}
}
