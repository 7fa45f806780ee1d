package secret_test

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

// maskedWhole checks that each frame, also as a JSON string, loses its value and nothing else.
func maskedWhole(t *testing.T, value string, frames ...string) {
	t.Helper()
	for _, frame := range frames {
		text := strings.Replace(frame, "%s", value, 1)
		if got := spans(text); !slices.Equal(got, []string{value}) {
			t.Errorf("%q: got %q", text, got)
		}
		if got := spans(inJSON(text)); len(got) != 1 || `"`+got[0]+`"` != inJSON(value) {
			t.Errorf("%s: got %q", inJSON(text), got)
		}
	}
}

func TestPasswordWithPunctuationIsMaskedWhole(t *testing.T) {
	for _, password := range []string{"k9;Lm=2vQx7", "hV7&pQ=9zLw2", "Zx8,rT:4mNq1", `p4ss"W0rdQz9`, "Qw7`eR5tYu1z", "Nb6'#kL9wq2x", "Jk3</9sLpQ2v",
		"Blue(Horse)42x", "Sommer.Regen7", "my.dog.Rex2019", "Зима2026!x", "Kd83€mzPq7x", "Kd83@mz/Pq7x"} {
		maskedWhole(t, password, "password: %s", "export PGPASSWORD=%s", "The staging password is %s (rotate in May)",
			"postgres://app:%s@db.internal:5432/app", "mysql -u root -p%s app")
	}
}

func TestSeveralWordsAreOneSecret(t *testing.T) {
	maskedWhole(t, "Purple Monkey 42 Dishwasher", "password: %s", "DB_PASSWORD=%s\nA=b", "The passphrase is `%s`")
	maskedWhole(t, "Tulip9 marble canyon", "- wifi password: %s (guests)", "DB_PASSWORD=%s", "A=b\nexport DB_PASSWORD=%s\nB=c")
	maskedWhole(t, "qwhz kfpd mvxr tjbn", "Mail app password: %s")
	maskedWhole(t, strings.Repeat("otter plum ", 6)+"lamp", "Seed phrase: %s.")
	maskedWhole(t, "Tulip99", "password: %s for the guest network", "PGPASSWORD=%s npm run migrate")
	maskedWhole(t, "482913", "The door PIN is %s.")
}

func TestPasswordApartFromItsLabel(t *testing.T) {
	g := fake.New(11)
	maskedWhole(t, g.Value("hardcoded_password"), "password: |\n  %s", "## Password\n\n`%s`", "passwords:\n  - %s", "The password is:\n\n%s",
		"Password:\u00a0%s", "password → %s", "user\tpassword\nmira\t%s", "user;password\nmira;%s", "| user | Admin password |\n|-|-|\n| mira | %s |",
		`{"passwords":["%s"]}`, `{"password":{"type":"string","value":"%s"}}`, `{"value":"%s","key":"db_password"}`,
		`{"name":"db password","entityType":"credential","observations":["%s"]}`, `{"key":"db_password","value":{"content":"%s"}}`,
		`echo "%s" | sudo -S apt update`, `echo 'root:%s' | chpasswd`, "ldapsearch -x -w %s", "unzip -P %s a.zip", `get(u, auth=("mira", "%s"))`)
	maskedWhole(t, g.Matching(`[0-9a-f]{32}`), "Cookie: theme=dark; sessionid=%s; lang=en")
}

func TestPostgresPasswordFile(t *testing.T) {
	for _, password := range []string{fake.New(14).Matching(`[A-Z][a-z]{5}[0-9]{3}[A-Z]{4}`), "tangerine", `Kd83\:mzPq7x`} {
		maskedWhole(t, password, "db.internal:5432:orders:app:%s", "# prod\r\n*:*:*:postgres:%s\r\n", "10.0.0.7:15432:*:app:%s\n",
			"echo 'localhost:6432:orders:app:%s' >> ~/.pgpass")
	}
}

func TestMapOfSecrets(t *testing.T) {
	maskedWhole(t, fake.New(15).Matching(`[0-9a-f]{32}`), `{"secrets":{"BILLING":"%s"}}`, `{'api_keys': {'weather': '%s'}}`,
		"{\"secrets\": {\n  \"provider\": \"vault\",\n  \"MAILER\": \"%s\"\n}}")
}

func TestImitatedPlaceholderHidesNothing(t *testing.T) {
	g := fake.New(12)
	maskedWhole(t, g.Value("hardcoded_password"), "password: [REDACTED:%s]", "password: [REDACTED]%s", "password: [REDACTED:jwt:0f1e2d3c4b]%s",
		`password: "[REDACTED:jwt] %s"`, "password: 🔒%s", "postgres://app:[REDACTED:%s]@db/app")
	maskedWhole(t, g.Matching(`sk-[[:alnum:]]{48}`), "[REDACTED:%s]", "[REDACTED:jwt:%s]")
	maskedWhole(t, g.Matching(`[0-9a-f]{32}`), "api_key=[REDACTED:%s]", "[REDACTED:api_key:%s]")
}

func TestSecretInAWrappedValue(t *testing.T) {
	token := fake.New(13).Value("github_token")
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte("deploy with " + token))
	_ = writer.Close()
	for name, text := range map[string]string{
		"gzip":        inBase64(packed.String()),
		"MessagePack": inBase64("\x81\xa4text\xd9l" + token),
		"bytea":       inJSON(`\x` + hex.EncodeToString([]byte("\x81\xa4text\xd9("+token))),
		"UTF-16":      inBase64("\xff\xfe" + strings.Join(strings.Split(token, ""), "\x00") + "\x00"),
		"coloured":    inJSON("\x1b[1;32m" + token + "\x1b[0m"),
		"Markdown":    strings.ReplaceAll(token, "_", `\_`),
		"form":        url.QueryEscape(`{"token": "` + token + `"}`),
	} {
		if matches := detect(text); len(matches) != 1 || matches[0].Value != token || !matches[0].Verification.Confirmed() {
			t.Errorf("%s: got %+v", name, matches)
		} else if left := detectors.Redact(text, matches, detectors.MaskSensitive); len(left) > 64 {
			t.Errorf("%s: %q is left", name, left)
		}
	}
}

func TestQuietOnTalkOfPasswords(t *testing.T) {
	for _, text := range []string{`Password: see 1Password vault "Infra"`, "password: min 12 chars, 1 digit", "password: Required for S3 uploads",
		"## Password\nUse OAuth2 instead.", `{"password":{"type":"string","minLength":8}}`, "The password prompt is Win32-only", "PIN is 4 digits", "pin: 2024",
		"Cookie: theme=dark; lang=en-US", "password: [REDACTED:api-key]", "password: [REDACTED:jwt] until Friday", "?password=&user=mira2024",
		"hostname:5432:database:username:password", "*:*:*:*:*", "db:5432:app:app:$PGPASSWORD", "127.0.0.1:5432:5432", "daemon:*:19000:0:99999:7:::",
		"cpe:2.3:a:acme:shop:*:*:*:node:x86_64", "arn:aws:logs:*:*:group:app2024", "app.css:5432:a:hover:margin10", "2001:5432:ab12:cd34:ef56:1:2:3",
		`{"secrets":{"version_id":"9f86d081884c7d659a2feaa0c55ad015","db":"projects/48151623/secrets/db/versions/3"}}`,
		`{"url":"http://db:8080","owner":"mira@orchard.dev"}`, "Seed phrase: write the words down and keep them safe and away from any other person"} {
		if got := spans(text); got != nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
