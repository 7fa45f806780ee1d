package siem_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func settings(t *testing.T, text string) (parsed siem.IntegrationSettings) {
	must(t, json.Unmarshal([]byte(text), &parsed))
	return parsed
}

func fieldAtFault(err error) string {
	if shown := fault.From(err); shown != nil {
		return shown.Field
	}
	return fmt.Sprint(err)
}

func TestBadSettingsNameTheirField(t *testing.T) {
	r := onSQLite(t)
	const hook = `{"kind":"webhook","url":"https://example.com",`
	for text, field := range map[string]string{
		`{}`:               "kind",
		`{"kind":"slack"}`: "url",
		`{"kind":"slack","url":"https://10.0.0.1/x"}`:               "url",
		`{"kind":"slack","url":"https://example.com","secret":"x"}`: "secret",
		`{"kind":"splunk","url":"https://example.com"}`:             "secret",
		`{"kind":"datadog","secret":"a\nb"}`:                        "secret",
		`{"kind":"datadog","secret":"x","site":"datadog.example"}`:  "site",
		hook + `"secret":"whsec_%%"}`:                               "secret",
		hook + `"min_severity":"urgent"}`:                           "min_severity",
		hook + `"ca_certificate":"hello"}`:                          "ca_certificate",
		hook + `"name":"a\u0000b"}`:                                 "name",
		hook + `"index":"main"}`:                                    "index",
		hook + `"retention_days":0}`:                                "retention_days",
	} {
		if _, err := r.Create(t.Context(), r.Admin, settings(t, text)); fieldAtFault(err) != field {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnotherHostNeedsTheSecretAgain(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		// Nothing is dialled: no job runs.
		made, err := r.Create(t.Context(), r.Admin, settings(t, `{"kind":"Datadog","secret":"x","site":"https://app.datadoghq.eu/logs"}`))
		if must(t, err); made.Origin != "https://http-intake.logs.datadoghq.eu" || made.MinSeverity != "high" || made.IncludeHeuristic {
			t.Errorf("got %+v", made)
		}
		for _, text := range []string{`{"site":"datadoghq.com"}`, `{"url":"https://example.com"}`, `{"url":"https://http-intake.logs.datadoghq.eu:444"}`} {
			if _, err := r.Update(t.Context(), r.Admin, made.ID, settings(t, text)); fieldAtFault(err) != "secret" {
				t.Errorf("%s: %v", text, err)
			}
		}
		for _, text := range []string{`{"name":"EU","include_heuristic":true}`, `{"site":"us5.datadoghq.com","secret":"y","include_heuristic":false}`} {
			_, err = r.Update(t.Context(), r.Admin, made.ID, settings(t, text))
			must(t, err)
		}
		got, err := r.Get(t.Context(), r.Admin, made.ID)
		if must(t, err); got.Origin != "https://http-intake.logs.us5.datadoghq.com" || got.Name != "EU" || got.IncludeHeuristic || !got.HasSecret {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOnlyTheTenantsSecurityTeamHasAccess(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		to, ctx := r.add("webhook"), t.Context()
		r.raise(1)
		member := rbac.Principal{TenantID: r.Admin.TenantID, Name: "member", Role: rbac.Member}
		for status, p := range map[int]rbac.Principal{http.StatusForbidden: member, http.StatusNotFound: r.In("other", "default")} {
			_, get := r.Get(ctx, p, to.id)
			_, update := r.Update(ctx, p, to.id, siem.IntegrationSettings{})
			_, retry := r.Retry(ctx, p, to.id)
			_, sample := r.SendSample(ctx, p, to.id)
			_, _, log := r.Log(ctx, p, to.id, "", 0)
			for n, err := range []error{get, update, retry, sample, log, r.Delete(ctx, p, to.id)} {
				if fault.From(err) == nil || fault.From(err).Status != status {
					t.Errorf("call %d: got %v, want %d", n, err, status)
				}
			}
			if listed, _ := r.List(ctx, p); len(listed) > 0 {
				t.Errorf("%s can list", p.Name)
			}
		}
		must(t, r.Delete(ctx, r.Admin, to.id))
		var left int64
		if must(t, r.DB.Read(ctx).Table("deliveries").Count(&left).Error); left != 0 {
			t.Error("deliveries outlive their integration")
		}
	})
}

func TestASampleShowsTheAnswerWithoutCredentials(t *testing.T) {
	r := onSQLite(t)
	for _, kind := range siem.Kinds() {
		to := r.add(kind.ID)
		to.Acknowledge()
		result, err := r.SendSample(t.Context(), r.Admin, to.id)
		if must(t, err); !result.OK || len(to.Events()) != 1 {
			t.Errorf("%s: %+v", kind.ID, result)
		}
		to.Intercept(func(w http.ResponseWriter, request *http.Request) {
			http.Error(w, fmt.Sprint("no entry for ", request.URL, request.Header, to.Secret), http.StatusUnauthorized)
		})
		result, err = r.SendSample(t.Context(), r.Admin, to.id)
		must(t, err)
		if result.OK || result.Status != http.StatusUnauthorized || !strings.Contains(result.Reply, "no entry") || strings.Contains(fmt.Sprint(result), to.Token) {
			t.Errorf("%s: %+v", kind.ID, result)
		}
	}
}

func TestSplunkWithAPrivateCA(t *testing.T) {
	r := onSQLite(t)
	to := r.add("splunk")
	server := httptest.NewUnstartedServer(to.Receiver)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	moved := siem.IntegrationSettings{URL: new(server.URL + "/services/collector/raw/"), Secret: new("Splunk " + to.Secret)}
	_, err := r.Update(t.Context(), r.Admin, to.id, moved)
	must(t, err)
	r.Work()
	r.raise(1)
	if health := r.await(to, siem.Failing); !strings.Contains(health.Problem, "private CA") {
		t.Errorf("got %+v", health)
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	_, err = r.Update(t.Context(), r.Admin, to.id, siem.IntegrationSettings{CACertificate: new(strings.ReplaceAll(string(ca), "\n", "\r\n"))})
	must(t, err)
	r.drained(to, 1)
}

func TestTheLogIsPaged(t *testing.T) {
	r := onSQLite(t)
	to := r.add("webhook")
	r.raise(siem.LogPageSize + 7)
	r.exec("UPDATE deliveries SET state = 'failed' WHERE id % 2 = 0")
	first, next, err := r.Log(t.Context(), r.Admin, to.id, "", 0)
	must(t, err)
	second, last, err := r.Log(t.Context(), r.Admin, to.id, "", next)
	if must(t, err); len(first) != siem.LogPageSize || len(second) != 7 || last != 0 || second[0].ID != first[len(first)-1].ID-1 {
		t.Errorf("pages of %d and %d", len(first), len(second))
	}
}
