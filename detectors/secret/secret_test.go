package secret_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/detectors/secret"
)

var detect = secret.New().Detect

func spans(text string) (written []string) {
	for _, m := range detect(text) {
		written = append(written, text[m.Start:m.End])
	}
	return written
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEveryRuleFindsItsTokenAndSaysHowToRotateIt(t *testing.T) {
	g := fake.New(1)
	for _, info := range secret.Types() {
		if !strings.Contains(info.Advice, ". ") || info.Title == "" || info.Why == "" {
			t.Errorf("%s is not described: %+v", info.Type, info)
		}
		for range 200 {
			value := g.Value(info.Type)
			matches := detect("Noted: " + fake.Label(info.Type) + value + " works.")
			if len(matches) != 1 || matches[0].Type != info.Type || matches[0].Severity != info.Severity || !strings.Contains(value, matches[0].Value) {
				t.Fatalf("%s %q: got %+v", info.Type, value, matches)
			}
		}
	}
}

func TestEveryRuleIgnoresItsMaskedToken(t *testing.T) {
	g := fake.New(2)
	for _, kind := range fake.SecretTypes() {
		value := g.Value(kind)
		if strings.Contains(value, "@") || kind == "private_key" {
			continue
		}
		for _, filler := range []string{"x", "X", "*", "0"} {
			text := fake.Label(kind) + value[:4] + strings.Repeat(filler, len(value)-4)
			if found := spans(text); found != nil && kind != "hardcoded_password" {
				t.Errorf("%s: %q was reported", kind, found)
			}
		}
	}
}

func TestOnlyProofIsConfirmed(t *testing.T) {
	g := fake.New(3)
	for text, want := range map[string]detectors.Verification{
		g.Value("github_token"):                     detectors.Structural,
		g.Matching(`ghp_[[:alnum:]]{36}`):           detectors.Heuristic,
		g.Value("private_key"):                      detectors.Structural,
		g.Value("openai_api_key"):                   detectors.Structural,
		g.Matching(`sk-[[:alnum:]]{48}`):            detectors.Heuristic,
		g.Value("jwt"):                              detectors.Structural,
		g.Matching(`lin_api_[[:alnum:]]{40}`):       detectors.Structural,
		g.Matching(`ALGOLIA_ADMIN=[0-9a-f]{32}`):    detectors.Heuristic,
		"password=" + g.Value("hardcoded_password"): detectors.Heuristic,
		g.Value("high_entropy_token"):               detectors.Heuristic,
	} {
		if matches := detect(text); len(matches) != 1 || matches[0].Verification != want {
			t.Errorf("%q: want one %s match, got %+v", text, want, matches)
		}
	}
}

func TestSpanIsJustTheCredential(t *testing.T) {
	g := fake.New(4)
	for value, frames := range map[string][]string{
		g.Value("github_token"): {"%s.", "(%s)", "?t=%s&page=2", "令牌是%s。", "токен:%s,", "**%s**", `"ok\n%s\n"`, "\x00\xff%s\x01", "GH_%s",
			"https://x-access-token:%s@github.com/a/b", "[REDACTED:jwt:%s]", "Authorization: Bearer %s"},
		g.Value("hardcoded_password"): {"The warehouse console password is %s until Friday.", "the password for the staging db is %s.",
			"I changed my password to %s, remember it", "Use `%s` as the admin password.", "Rotated the password (%s), tell Mira.",
			`{"password": "%s"}`, `{"note": "admin_password: \"%s\""}`, `run "password="%s" now"`, `{"a":"{\"password\":\"%s\"}"}`, "db.password=%s", `C:\password=%s`, "DB_PASSWORD_READONLY=%s", "**Password:** %s",
			"password: %s", "password:\n  %s\n", "<password>%s</password>", "| password | %s |", "Server=db;Pwd=%s;Database=app",
			"psql --password %s -h db", "mysql -u root -p%s app", "curl -s -u mira:%s https://a.internal", "sshpass -p '%s' ssh a",
			"redis://:%s@cache:6379/0", "app:%s@tcp(db:3306)/app", "CREATE USER a IDENTIFIED BY '%s';", `smtp.login(user, "%s")`,
			`{"name": "DB_PASSWORD", "value": "%s"}`, "- name: DB_PASSWORD\n  value: %s", "machine a login b password %s",
			"数据库密码是%s，请保密", "pw: %s", "login: mira / %s", "The password, which Mira set, is %s", "the password's %s", "user,password\nmira,%s\n",
			"| user | password |\n|--|--|\n| mira | %s |", "Пароль: %s", "Das Passwort ist %s.", "la contraseña es %s", "?password=%s&user=a", `dbPassword: string = "%s"`},
		g.Value("hardcoded_secret"): {"The partner API key is %s and it works.", "X-Api-Key: %s", "client_secret='%s'", "--token=%s",
			`"args": ["--token", "%s"]`, "GET /v2?access_token=%s&page=2", "<apiToken>\n  %s\n</apiToken>", "Bearer %s", "API key:\n```\n%s\n```", "?sv=2&sig=%s"},
		"k5-jp^8ik(2hc#nx86_bmy80@+t9zq)4w": {"SECRET_KEY=%s\n", `SECRET_KEY = "%s"`},
		"TZtdrI1qv8/2pMsJ":                  {"postgres://app:%s@db/orders"},
		g.Matching(`[0-9a-f]{32}`):          {"The Datadog API key for billing is %s.", "DD_APP_KEY=%s", "MAPS_KEY=%s"},
		"Tangerine42":                       {"password: %s", "my wifi password is %s"},
		"tangerine":                         {`password = "%s"`, "PGPASSWORD=%s psql", `the password is "%s"`, "password: %s", "password=%s", "wifi.password = %s"},
		"plum tree seven lamps":             {`passphrase: "%s"`},
		`pl\"um7;tree`:                      {`{"password":"%s"}`},
	} {
		for _, frame := range frames {
			if text := fmt.Sprintf(frame, value); !slices.Equal(spans(text), []string{value}) {
				t.Errorf("%q: got %q", text, spans(text))
			}
		}
	}
}

func TestQuietOnWhatIsNoSecret(t *testing.T) {
	g := fake.New(5)
	const uuid = `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`
	texts := []string{
		"The old password is expired.", "The password is base64-encoded.", "The password is SHA-256 hashed.", "password: string",
		"The API key is stored in the vault.", "max_tokens = 4096", "token_type: access_token", "--- PASS: TestLogin2 (0.01s)",
		"all tests pass: TestLogin2", "API_KEY=YOUR_API_KEY", "DB_PASSWORD=<your-password>", "DB_PASSWORD=${DB_PASSWORD}", "PASSWORD=********",
		`password = os.Getenv("DB_PASSWORD")`, "password = req.body.password", "password = newPassword2", `password: "{{ vault_pw }}"`,
		`"password": "Enter your password"`, "PWD=/home/mira/src", "var pwd [33]byte", "GET /etc/passwd HTTP/1.1",
		"`derivePassword`, `sha256sum`", "socks5://<user>:<password>@proxy", "&quot;Password is correct.&quot;", "password: rotating",
		"| name | password | notes |\n|--|--|--|\n| mira | required | v2 |", `append(env, "PWD="+dir, "A=b")`, "password_min_length = 123456",
		"postgres://user:password@localhost:5432/app", "postgres://app:${PW}@db/app", "https://host:8443/a?mail=b@c.org", "mysql -u root -p app",
		"Staging password: [REDACTED]", "password: 🔒 abcdefg1…", "password=🔒[REDACTED:hardcoded_password]", "AKIA" + "IOSFODNN7EXAMPLE",
		"sk-" + "proj-1234567890abcdefghijklmnopqrstuvwxyz", "task-management-dashboard-for-the-whole-team-2026", "-----BEGIN " + "PRIVATE KEY-----\n...\n",
	}
	for _, pattern := range []string{
		`commit [0-9a-f]{40}`, `idempotency_key: ` + uuid, `"key": "` + uuid + `"`, `cache_key=[0-9a-f]{32}`, `"integrity": "sha512-[A-Za-z0-9+/]{86}=="`,
		`a\.org/auth v1\.2\.0 h1:[A-Za-z0-9+/]{43}=`, `https://docs\.internal/d/[[:alnum:]]{44}/edit`, `"id": "toolu_[[:alnum:]]{32}"`,
		`next_page_token=[[:alnum:]]{32}`, `STRIPE_KEY=pk_live_[[:alnum:]]{24}`, `data:image/png;base64,iVBORw0KGgo[A-Za-z0-9+/]{900}`,
		`password_hash: \$2b\$12\$[[:alnum:]]{53}`, `The token bug was fixed in commit [0-9a-f]{40}`, `api_key_id: [[:alnum:]]{32}`,
		`password=\[REDACTED:hardcoded_password:[0-9a-f]{10}\]`, `\[REDACTED:algolia_api_key:[0-9a-f]{10}\]`, `://a:\[REDACTED:url_password:[0-9a-f]{10}\]@db`,
		`-----BEGIN CERTIFICATE-----\nMIID[A-Za-z0-9+/]{60}\n([[:alnum:]]{64}\n){6}[[:alnum:]]{40}\n-----END CERTIFICATE-----`,
	} {
		for range 20 {
			texts = append(texts, g.Matching(pattern))
		}
	}
	for _, text := range texts {
		for _, form := range []string{text, inJSON(text)} {
			if matches := detect(form); matches != nil {
				t.Errorf("%q: got %s %q", form, matches[0].Type, matches[0].Value)
			}
		}
	}
}

func eachByte(format string, offset rune) func(string) string {
	return func(text string) (out string) {
		for _, c := range text {
			out += fmt.Sprintf(format, c+offset)
		}
		return out
	}
}

func TestEncodedSecretKeepsItsValueAndIsMaskedWhole(t *testing.T) {
	token := fake.New(6).Value("github_token")
	for name, encode := range map[string]func(string) string{
		"base64":     inBase64,
		"base64 x 3": func(s string) string { return inBase64(inBase64(inBase64("deploy with " + s))) },
		"wrapped": func(s string) string {
			blob := inBase64("the deploy job signs in to the mirror with " + s)
			return blob[:76] + "\n" + blob[76:]
		},
		"percent of base64": func(s string) string { return url.QueryEscape(inBase64("a?>>>?~" + s)) },
		"hex":               func(s string) string { return hex.EncodeToString([]byte(s)) },
		"percent":           eachByte("%%%02X", 0),
		"JSON":              eachByte(`\u%04x`, 0),
		"HTML":              eachByte("&#%d;", 0),
		"tags":              eachByte("%c", 0xE0000),
		"zero width":        func(s string) string { return s[:9] + "\u200b" + s[9:] },
		"UTF-16":            func(s string) string { return strings.Join(strings.Split(s, ""), "\x00") },
	} {
		text := "saved " + encode(token) + " today"
		matches := detect(text)
		if len(matches) != 1 || matches[0].Value != token || detectors.Redact(text, matches, detectors.MaskSensitive) != "saved [REDACTED:github_token] today" {
			t.Errorf("%s: got %+v in %q", name, matches, text)
		}
	}
}

func TestTwoSecretsShareOneBlob(t *testing.T) {
	g := fake.New(7)
	text := inBase64("A=" + g.Value("npm_token") + "\nB=" + g.Value("slack_token") + "\n")
	if got := detectors.Redact(text, detect(text), detectors.MaskSensitive); got != "[REDACTED:npm_token][REDACTED:slack_token]" {
		t.Errorf("got %q", got)
	}
}

func TestPrivateKeyInAnyLayout(t *testing.T) {
	key := fake.New(8).Value("private_key")
	for _, written := range []string{key, strings.ReplaceAll(key, "\n", " "), strings.ReplaceAll(key, "\n", ""), strings.ReplaceAll(key, "\n", `\n`),
		strings.ReplaceAll(key, "\n", "\r\n> "), key[:strings.LastIndexByte(key, '\n')]} {
		if got := spans("key: " + written + "\nKeep it safe."); !slices.Equal(got, []string{written}) {
			t.Errorf("%q: got %q", written, got)
		}
	}
}

func TestAWSSecretBesideItsID(t *testing.T) {
	g := fake.New(9)
	pair := []string{g.Value("aws_access_key_id"), g.Value("aws_secret_access_key")}
	if got := spans("deploy," + strings.Join(pair, ",")); !slices.Equal(got, pair) {
		t.Errorf("got %q", got)
	}
}

func FuzzDetect(f *testing.F) {
	g := fake.New(10)
	for _, kind := range fake.SecretTypes() {
		text := fake.Label(kind) + g.Value(kind)
		f.Add(inJSON(text) + " " + url.QueryEscape(inBase64(text)))
	}
	f.Add(`password is “a\ud83d\ude00\x41&amp;%4` + "\x00a\x00 curl -u a:b 密码是 use x as the token")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, m := range detect(text) {
			if m.Start < end || m.End <= m.Start || m.End > len(text) || m.Value == "" {
				t.Fatalf("bad match %+v after %d", m, end)
			}
			end = m.End
		}
	})
}
