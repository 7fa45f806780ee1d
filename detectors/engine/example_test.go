package engine_test

import (
	"fmt"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

func ExampleEngine_Scan() {
	text := "Deploy with " + fake.New(1).Value("github_token") + ", then tell mira@oakline.internal."
	matches := engine.New().Scan(text)
	for _, m := range matches {
		fmt.Println(m.Type, m.Severity, m.Verification)
	}
	fmt.Println(detectors.Redact(text, matches, detectors.MaskSensitive))
	// Output:
	// github_token critical structural
	// email info heuristic
	// Deploy with [REDACTED:github_token], then tell mira@oakline.internal.
}

func ExampleNew() {
	text := "mira@oakline.internal says the password is " + fake.New(1).Value("hardcoded_password") + "."
	matches := engine.New(detectors.Secret).Scan(text)
	fmt.Println(detectors.Excerpt(text, matches, matches[0]))
	// Output: [REDACTED:email] says the password is [REDACTED:hardcoded_password].
}

func ExampleDescribe() {
	info, _ := engine.Describe("telegram_bot_token")
	fmt.Println(info.Title + ": " + info.Advice)
	// Output: Telegram bot token: Send /revoke to BotFather for a new token. Removing it from memory does not revoke it.
}
