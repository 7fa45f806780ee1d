// Package liveness asks a key's vendor whether the key works, with one read-only request to a
// fixed address. Nothing of the reply is kept, as replies repeat parts of the key.
package liveness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/models"
)

const (
	timeout      = 8 * time.Second
	longestReply = 1 << 20
)

// A Client sends one request, and follows no redirect.
type Client interface {
	Do(*http.Request) (*http.Response, error)
}

// An Answer is what came of asking.
type Answer struct {
	Liveness models.Liveness
	// Note explains an answer that is not clear.
	Note string
	// Unsent says that the key is of a kind that must not be tried.
	Unsent bool
	// SlowDown says that the vendor is limiting requests.
	SlowDown bool
}

// A reply is a status, and a body that is a JSON object.
type reply struct {
	status int
	body   gjson.Result
}

// Ask checks one of the vendor's keys.
func (v Vendor) Ask(ctx context.Context, client Client, key string) Answer {
	unknown := func(format string, args ...any) Answer {
		return Answer{Liveness: models.Unknown, Note: fmt.Sprintf(format, args...)}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	path := v.path(key)
	request, err := http.NewRequestWithContext(ctx, v.method, "https://"+v.Host+path, nil)
	if path == "" || err != nil {
		return Answer{Liveness: models.Unknown, Note: "This kind of token cannot be checked safely, so it was not sent.", Unsent: true}
	}
	request.Header.Set("User-Agent", "mnemowatch")
	v.sign(request.Header, key)
	response, err := client.Do(request)
	if err != nil {
		return unknown("%s could not be reached.", v.Host)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	answer := unknown("%s gave no clear answer (HTTP %d).", v.Name, response.StatusCode)
	// A proxy's or a portal's page says nothing about the key, whatever its status.
	if parsed := gjson.ParseBytes(body); err == nil && parsed.IsObject() && (len(body) == longestReply || gjson.ValidBytes(body)) {
		switch verdict := v.read(reply{response.StatusCode, parsed}); verdict {
		case models.Live, models.Dead:
			return Answer{Liveness: verdict}
		case models.ProbablyDead:
			return Answer{Liveness: verdict, Note: v.Name + " refused it, as it also refuses a working token from an address that is not allowed."}
		}
	}
	answer.SlowDown = response.StatusCode == http.StatusTooManyRequests || response.StatusCode == v.lockout
	return answer
}
