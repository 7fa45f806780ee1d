package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/e2e/browser"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/internal/siem/siemtest"
)

const integrationsAPI = "/api/v1/pro/security/integrations"

func startForwarding(t testing.TB, store database.Config) *e2e.Server {
	return e2e.Start(t, store, "--allow-destinations", "127.0.0.1")
}

func writeLeakToForward(agent *e2e.Client, key string) (secret string) {
	secret = fake.New(uint64(len(key))).Value("github_token")
	agent.Post("/api/v1/entries", `{"entity_path":"billing/deploy","key":"`+key+`","value":"Push with `+secret+`"}`).Want(http.StatusOK)
	return secret
}

func TestForwardingShowsNoSecretAnywhere(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		server := startForwarding(t, store)
		client, admin := server.Key("team", "security,memory:write"), server.User("admin@example.com", "admin")
		var receivers []*siemtest.Receiver
		var pages []string
		for _, kind := range siem.Kinds() {
			receiver := siemtest.Start(t, kind.ID)
			id := client.Post(integrationsAPI, receiver.Settings()).Want(http.StatusCreated).JSON("id").String()
			client.Post(integrationsAPI+"/"+id+"/test", nil).Want(http.StatusOK, `"ok":true`)
			receivers, pages = append(receivers, receiver), append(pages, "/security/integrations/"+id, "/security/integrations/"+id+"/edit")
		}
		secrets, seen := []string{writeLeakToForward(client, "notes")}, ""
		for _, receiver := range receivers {
			e2e.Eventually(t, receiver.Kind+" gets the finding", func() bool { return len(receiver.Events()) == 2 })
			event := receiver.Events()[1].Raw
			if !strings.Contains(event, server.URL+"/security/findings/") {
				t.Errorf("no link back in %s", event)
			}
			secrets, seen = append(secrets, receiver.Token), seen+event
		}
		for _, address := range append(pages, "/security/integrations", integrationsAPI, integrationsAPI+"/1/deliveries") {
			seen += admin.Get(address).Want(http.StatusOK).Body
		}
		files, _ := filepath.Glob(filepath.Join(store.Dir, database.FileName+"*"))
		for _, file := range files {
			content, _ := os.ReadFile(file)
			seen += string(content)
		}
		for n, secret := range secrets {
			if strings.Contains(seen+server.Output(), secret) {
				t.Errorf("secret %d is shown or stored", n)
			}
		}
		client.Do(http.MethodPatch, integrationsAPI+"/1", `{"url":"https://example.com"}`).Want(http.StatusUnprocessableEntity, "enter the secret again")
		client.Post(integrationsAPI+"/1/retry", nil).Want(http.StatusOK)
		client.Do(http.MethodDelete, integrationsAPI+"/1", nil).Want(http.StatusNoContent)
	})
}

// killMidDelivery returns a receiver, now healthy, that had a request open when its server died.
func killMidDelivery(t testing.TB, store database.Config) (receiver *siemtest.Receiver, eventID string) {
	server, receiver := startForwarding(t, store), siemtest.Start(t, "webhook")
	ids, killed := make(chan string, 10), make(chan struct{})
	defer close(killed)
	receiver.Intercept(func(_ http.ResponseWriter, request *http.Request) { ids <- request.Header.Get("webhook-id"); <-killed })
	client := server.Key("team", "security,memory:write")
	client.Post(integrationsAPI, receiver.Settings()).Want(http.StatusCreated)
	writeLeakToForward(client, "notes")
	e2e.Eventually(t, "a request arrives", func() bool { return len(ids) > 0 })
	server.Kill()
	receiver.Intercept(nil)
	return receiver, <-ids
}

func TestForwardingSurvivesAKill(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, store database.Config) {
		receiver, id := killMidDelivery(t, store)
		// Spares the test the wait that tells a dead job from a slow one.
		if _, err := dbtest.Open(t, store).Writer.Exec("UPDATE river_job SET attempted_at = '2020-01-01 00:00:00' WHERE state = 'running'"); err != nil {
			t.Fatal(err)
		}
		startForwarding(t, store)
		e2e.Eventually(t, "the event is sent again", func() bool { return len(receiver.Events()) > 0 })
		if got := receiver.Events()[0].Get("metadata.uid").Str; got != id {
			t.Errorf("its id went from %s to %s", id, got)
		}
	})
}

func BenchmarkForwardingResumesAfterAKill(b *testing.B) {
	for name, place := range map[string]func(testing.TB) database.Config{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				store := place(b)
				receiver, _ := killMidDelivery(b, store)
				b.StartTimer()
				for startForwarding(b, store); len(receiver.Events()) == 0; {
					time.Sleep(50 * time.Millisecond)
				}
			}
		})
	}
}

func TestIntegrationsInTheBrowser(t *testing.T) {
	server, receiver := startForwarding(t, dbtest.SQLite(t)), siemtest.Start(t, "splunk")
	server.User("analyst@example.com", "security")
	b := browser.Open(t, server.URL)
	b.SignIn("analyst@example.com", e2e.Password)
	b.Visit("/security/integrations")
	b.See("Findings are not forwarded yet")
	b.Inspect("integrations-empty")

	b.Loads(func() { b.Click(`a[href$="kind=splunk"]`) })
	submit := func(url, secret, button string) {
		b.Fill("[name=url]", url)
		b.Fill("[name=secret]", secret)
		b.Loads(func() { b.ClickText(button) })
	}
	submit("splunk.example.com:8088", receiver.Secret, "Add integration")
	b.See("must start with https://")
	if strings.Contains(b.HTML(), receiver.Secret) {
		t.Error("the redrawn form holds the secret")
	}
	b.Inspect("integrations-form")
	submit(receiver.Endpoint, "mistyped", "Add integration")
	b.ClickText("Send a sample finding")
	b.See("Invalid token")

	b.Loads(func() { b.ClickText("Edit") })
	submit("", receiver.Secret, "Save")
	receiver.Answer(http.StatusBadRequest)
	agent := server.Key("bot", "security,memory:write")
	writeLeakToForward(agent, "notes")
	writeLeakToForward(agent, "runbook")
	e2e.Eventually(t, "both fail", func() bool { return agent.Get(integrationsAPI+"/1").JSON("health.failed").Int() == 2 })
	b.Visit("/security/integrations/1")
	b.ClickText("Send a sample finding")
	b.Until(`document.querySelector("#sample .notice") !== null`)
	b.Inspect("integrations-failing")

	receiver.Intercept(nil)
	b.Loads(func() { b.ClickText("Retry 2 failed deliveries") })
	b.See("Healthy")
	b.Visit("/security/integrations")
	b.Inspect("integrations")
	if len(receiver.Events()) != 2 {
		t.Errorf("got %d events", len(receiver.Events()))
	}
}
