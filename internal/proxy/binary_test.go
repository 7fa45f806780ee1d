package proxy_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
)

var loopback = []string{"--allow-destinations", "127.0.0.1"}

func appWithFact(server *e2e.Server) *e2e.Client {
	app := server.Key("app", "proxy,memory:read,memory:write,memory:delete,receipt:read")
	app.Post("/api/v1/entries", `{"entity_path":"ops","key":"hours","value":"`+fact+`"}`).Want(200)
	return app
}

func TestHosted(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		app, provider := appWithFact(server), proxytest.Start(t)
		app.Post(chatPath, "{}").Want(422, "provider set openai")
		server.Must(credential+"\n", "provider", "set", "openai", "--url", provider.URL+"/v1")
		server.Must(credential+"\r\n", "provider", "set", "anthropic", "--url", provider.URL)
		server.Key("plain", "memory:read").Post(chatPath, "{}").Want(403, "proxy scope")
		server.Key("other", "proxy", "--tenant", "other").Post(chatPath, "{}").Want(422, "PROVIDER_NOT_SET")

		chat := door{server.URL, app.Key, provider}.checkClients(t)
		if exit := server.Stop(); exit != 0 || strings.Contains(server.Output(), credential) || strings.Contains(server.Output(), "level=ERROR") {
			t.Errorf("exit %d: %s", exit, server.Output())
		}
		server = e2e.Start(t, server.Store, loopback...)
		app, chat.url = server.WithKey(app.Key), server.URL
		listed := app.Get("/v1/spm/requests?limit=3").Want(200)
		if listed.JSON("requests.#").Int() != 3 || strings.Contains(listed.Body, "seven") || strings.Contains(listed.Body, "Lisbon") {
			t.Error(listed.Body)
		}
		first := app.Get("/v1/spm/requests?cursor=" + listed.JSON("next_cursor").Str).JSON(`requests.#(protocol=="responses")`)
		app.Get("/v1/spm/requests/"+first.Get("receipt_id").Str).Want(200, `"memory_state":"recalled"`, `"forwarded_input_tokens":900`, `"recalled":[{"entry_id":1,`)
		if _, _, err := chat.say(t, true, anthropic.NewTextBlock("Thanks")); err != nil || thoughts(provider.Last().Body) != 4 {
			t.Errorf("after a restart: %v, %s", err, provider.Last().Body)
		}
		app.Post("/api/v1/memory/delete", `{"entity_path":"ops","key":"hours","idempotency_key":"k"}`).Want(200)
		calls := provider.Calls()
		if _, _, err := chat.say(t, true, anthropic.NewTextBlock("Go on")); err != nil || provider.Calls() != calls+1 || strings.Contains(provider.Last().Body, fact) {
			t.Errorf("after a deletion: %v, %s", err, provider.Last().Body)
		}
		for _, file := range must(filepath.Glob(filepath.Join(server.Store.Dir, "*"))) {
			if stored, _ := os.ReadFile(file); bytes.Contains(stored, []byte(credential)) || bytes.Contains(stored, []byte(talker.Thinking)) {
				t.Errorf("%s holds the credential or thinking", file)
			}
		}
	}, loopback...)
}

func TestAProviderOnLoopbackMustBeAllowed(t *testing.T) {
	server, provider := e2e.Start(t, dbtest.SQLite(t)), proxytest.Start(t)
	server.Must(credential, "provider", "set", "openai", "--url", provider.URL)
	server.Key("app", "proxy").Post(chatPath, "{}").Want(502, "--allow-destinations")
	form := url.Values{"url": {provider.URL}, "credential": {credential}}
	server.User("admin@example.com", "admin").Form("/security/proxy/providers/openai", form).Want(422, "--allow-destinations")
	server.User("analyst@example.com", "security").Form("/security/proxy/providers/openai", form).Want(403)
	if provider.Calls() != 0 {
		t.Error("the provider was called")
	}
}

func TestThePage(t *testing.T) {
	server, provider := e2e.Start(t, dbtest.SQLite(t), loopback...), proxytest.Start(t)
	app, admin := appWithFact(server), server.User("admin@example.com", "admin")
	b := browser.Open(t, server.URL)
	b.SignIn("admin@example.com", e2e.Password)
	b.Visit("/security/proxy")
	b.See("No requests yet")
	b.Inspect("proxy-empty")
	b.ClickText("Set up OpenAI")
	b.Fill("#provider-openai-url", provider.URL)
	b.Fill("#provider-openai-credential", credential)
	b.Inspect("proxy-dialog")
	b.Loads(func() { b.Click("#provider-openai .primary") })
	b.See("OpenAI provider saved")
	admin.Form("/security/proxy/providers/openai", url.Values{"url": {provider.URL + "/elsewhere"}}).Want(422, "needed again")

	for i, script := range []proxytest.Script{{Fail: true}, talker} {
		provider.Play(script)
		app.Post(chatPath, request(chatPath, true, user(question))).Want(200)
		e2e.Eventually(t, "its receipt", func() bool { return len(app.Get("/v1/spm/requests").JSON("requests").Array()) > i })
	}
	b.Visit("/security/proxy")
	b.See("Provider error")
	b.Inspect("proxy")
	if strings.Contains(b.HTML(), "own-credential") {
		t.Error("the page holds the credential")
	}
	b.Loads(func() { b.Click("tbody a.title") })
	b.See("Entry 1")
	b.Inspect("proxy-receipt")
	admin.Form("/security/proxy/providers/openai/remove", nil).Want(303)
	app.Post(chatPath, "{}").Want(422)
}

const clientToken = "a-token-for-local-clients"

func localConfig(serverURL, key, providerURL string) string {
	const provider = "[%s]\r\nurl = %q\r\ncredential = %q\r\n"
	return fmt.Sprintf("\ufeffclient_token = %q\r\n[memory]\r\nurl = %q\r\nkey = %q\r\n"+provider+provider,
		clientToken, serverURL, key, "openai", providerURL, credential, "anthropic", providerURL, credential)
}

func saved(t *testing.T, config string, mode os.FileMode) string {
	path := filepath.Join(t.TempDir(), "proxy.toml")
	if os.WriteFile(path, []byte(config), mode) != nil || os.Chmod(path, mode) != nil {
		t.Fatal("cannot write", path)
	}
	return path
}

func startLocal(t *testing.T, config string) string {
	command := e2e.Command(t, append([]string{"proxy", "--addr", "127.0.0.1:0", "--config", saved(t, config, 0o600)}, loopback...)...)
	command.Stderr = t.Output()
	output := must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	_, address, _ := strings.Cut(must(bufio.NewReader(output).ReadString('\n')), "listening on ")
	return strings.TrimSpace(address)
}

func TestLocal(t *testing.T) {
	server, provider := e2e.Start(t, dbtest.SQLite(t)), proxytest.Start(t)
	app := appWithFact(server)
	local := door{startLocal(t, localConfig(server.URL, app.Key, provider.URL)), clientToken, provider}
	for cause, headers := range map[string][]string{"Origin": {"Origin", local.url}, "Host": {"Host", "example.com"}, "client token": {"Authorization", ""}} {
		got := send(t, local.url+chatPath, "{}", append([]string{"Authorization", "Bearer " + clientToken}, headers...)...)
		if got.status/100 != 4 || !strings.Contains(got.body, cause) || provider.Calls() > 0 {
			t.Errorf("%s: %d %s", cause, got.status, got.body)
		}
	}
	chat := local.checkClients(t)
	e2e.Eventually(t, "every receipt", func() bool { return app.Get("/v1/spm/requests").JSON("requests.#").Int() == 12 })
	app.Get("/api/v1/entries?entity_path=memory/conversation").Want(200, question, "At seven.")

	server.Stop()
	_, header, err := chat.say(t, true, anthropic.NewTextBlock("Thanks"))
	if err != nil || header.Get(proxy.StateHeader) != proxy.StateUnavailable || strings.Contains(provider.Last().Body, fact) {
		t.Fatalf("with memory down: %v, %v", header, err)
	}
	body := request(chatPath, false, user(question))
	if got := send(t, local.url+chatPath, body, "Authorization", "Bearer "+clientToken); got.status != http.StatusOK || provider.Last().Body != body {
		t.Errorf("with memory down: %+v", got)
	}

	chat.url = startLocal(t, localConfig(e2e.Start(t, server.Store).URL, app.Key, provider.URL))
	calls := provider.Calls()
	if _, _, err := chat.say(t, true, anthropic.NewTextBlock("Go on")); err != nil || provider.Calls() != calls+1 || thoughts(provider.Last().Body) != 4 {
		t.Errorf("with memory back: %v, %s", err, provider.Last().Body)
	}
}

func TestTheLocalProxyRefusesUnsafeSettings(t *testing.T) {
	here := proxytest.Start(t).URL
	good, fresh := localConfig(here, "mwk_0", here), filepath.Join(t.TempDir(), "new", "proxy.toml")
	if made := e2e.Run(t, "", "proxy", "init", "--config", fresh); !strings.Contains(string(must(os.ReadFile(fresh))), strings.TrimSpace(made.Out)) {
		t.Errorf("%+v", made)
	}
	with := func(config string, flags ...string) []string {
		return append([]string{"--config", saved(t, config, 0o600)}, flags...)
	}
	for cause, flags := range map[string][]string{
		"must be a loopback":    with(good, "--addr", "0.0.0.0:0"),
		"chmod 600":             {"--config", saved(t, good, 0o640)},
		"proxy init":            {"--config", fresh + ".missing"},
		"no provider":           {"--config", fresh},
		"client_token":          with(strings.Replace(good, clientToken, "", 1), loopback...),
		"is a loopback address": with(good),
		"Plain HTTP":            with(localConfig(here, "mwk_0", "http://provider.invalid")),
		"user name":             with(localConfig(here, "mwk_0", strings.Replace(here, "//", "//me:pw@", 1)), loopback...),
		"mnemowatch API key":    with(localConfig(here, credential, here), loopback...),
		"line 11":               with(good + "key = " + credential),
	} {
		got := e2e.Run(t, "", append([]string{"proxy"}, flags...)...)
		if got.Status == 0 || !strings.Contains(got.Err, cause) || strings.Contains(got.Err, "own-credential") {
			t.Errorf("%s: %+v", cause, got)
		}
	}
}
