package siemtest

import (
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"
)

const sentinelQuery = "api-version=2016-10-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig="

func (r *Receiver) keep(event gjson.Result) {
	number := func(path string) int64 { return event.Get(path).Int() }
	activity, severity := number("activity_id"), number("severity_id")
	r.require(number("class_uid") == 2004 && number("category_uid") == 2, "not a detection finding")
	r.require(activity >= 1 && activity <= 3 && number("type_uid") == 200400+activity, "bad activity")
	r.require(severity >= 1 && severity <= 5 && number("time") > 1e12 && number("time") < 1e13, "bad severity or time")
	for _, path := range []string{"metadata.version", "metadata.uid", "metadata.product.name", "finding_info.uid", "finding_info.title"} {
		r.require(event.Get(path).Str != "", "missing "+path)
	}
	r.events = append(r.events, event)
}

func (r *Receiver) webhook(request *http.Request, body []byte) (int, string) {
	verifier, err := standardwebhooks.NewWebhook(r.Secret)
	if err != nil || verifier.Verify(body, request.Header) != nil {
		return http.StatusUnauthorized, "bad signature"
	}
	parsed, id := gjson.ParseBytes(body), request.Header.Get("webhook-id")
	r.require(parsed.Get("type").Str != "" && !parsed.Get("timestamp").Time().IsZero(), "no type or timestamp")
	r.require(id == parsed.Get("data.metadata.uid").Str && !strings.Contains(id, "."), "bad webhook-id")
	r.keep(parsed.Get("data"))
	return http.StatusNoContent, ""
}

func (r *Receiver) datadog(request *http.Request, body []byte) (int, string) {
	if request.Header.Get("DD-API-KEY") != r.Secret {
		return http.StatusForbidden, `{"errors":["Forbidden"]}`
	}
	logs := gjson.ParseBytes(body).Array()
	r.require(request.URL.Path == "/api/v2/logs" && len(body) <= 5_000_000 && len(logs) <= 1000, "wrong path, or too large")
	for _, log := range logs {
		stamp := log.Get("timestamp")
		r.require(log.Get("message").Str != "", "no message")
		r.require(!stamp.Exists() || time.Since(time.UnixMilli(stamp.Int())) < 18*time.Hour, "too old, so dropped")
		r.keep(log.Get("ocsf"))
	}
	return http.StatusAccepted, "{}"
}

func (r *Receiver) splunk(request *http.Request, body []byte) (int, string) {
	if request.Header.Get("Authorization") != "Splunk "+r.Secret {
		return http.StatusForbidden, `{"text":"Invalid token","code":4}`
	}
	channel := request.Header.Get("X-Splunk-Request-Channel")
	r.require(r.indexed == nil || uuid.Validate(channel) == nil, "no channel")
	if request.URL.Path == "/services/collector/ack" {
		id := int(gjson.GetBytes(body, "acks.0").Int())
		indexed := id < len(r.indexed[channel]) && r.indexed[channel][id]
		if indexed {
			r.indexed[channel][id] = false
		}
		return http.StatusOK, fmt.Sprintf(`{"acks":{"%d":%t}}`, id, indexed)
	}
	r.require(request.URL.Path == "/services/collector/event" && len(body) < 1_000_000, "wrong path, or too large")
	if index := gjson.GetBytes(body, "index").Str; index != "" && index != "security" {
		return http.StatusBadRequest, `{"text":"Incorrect index","code":7,"invalid-event-number":1}`
	}
	gjson.ForEachLine(string(body), func(one gjson.Result) bool {
		r.require(one.Get("time").Int() == one.Get("event.time").Int()/1000, "time is not in seconds")
		r.keep(one.Get("event"))
		return true
	})
	if r.indexed == nil {
		return http.StatusOK, `{"text":"Success","code":0}`
	}
	r.indexed[channel] = append(r.indexed[channel], true)
	return http.StatusOK, fmt.Sprintf(`{"text":"Success","code":0,"ackId":%d}`, len(r.indexed[channel])-1)
}

func (r *Receiver) sentinel(request *http.Request, body []byte) (int, string) {
	if request.URL.RawQuery != sentinelQuery+r.Token || request.Header.Get("Authorization") != "" {
		return http.StatusUnauthorized, `{"error":{"code":"AuthorizationFailed"}}`
	}
	r.require(gjson.ValidBytes(body) && body[0] == '[', "not an array")
	for _, event := range gjson.ParseBytes(body).Array() {
		r.keep(event)
	}
	return http.StatusAccepted, ""
}

func (r *Receiver) slack(request *http.Request, body []byte) (int, string) {
	if request.URL.Path != "/services/"+r.Token {
		return http.StatusNotFound, "no_service"
	}
	message := gjson.ParseBytes(body)
	r.require(message.Get("text").Str != "" && message.Get("blocks.#").Int() <= 50, "no text, or too many blocks")
	for _, text := range message.Get("blocks.#.text.text").Array() {
		r.require(text.Str != "" && utf8.RuneCountInString(text.Str) <= 3000, "a section is empty or too long")
	}
	r.events = append(r.events, message)
	return http.StatusOK, "ok"
}
