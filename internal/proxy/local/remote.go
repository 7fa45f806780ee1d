package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
)

// patience is how long a model call waits for the memory server.
const patience = 3 * time.Second

// remote is a server, as a relay's memory.
type remote struct {
	client   *outbound.Client
	url, key string
}

func (r remote) Open(ctx context.Context, opening proxy.CallOpening) (*proxy.CallPlan, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := r.post(ctx, proxy.OpenRoute, opening)
	if err != nil {
		return nil, err
	}
	var plan proxy.CallPlan
	if json.Unmarshal(answer, &plan) != nil || plan.Ticket == "" {
		return nil, errors.New("the memory URL is not that of a mnemowatch server")
	}
	return &plan, nil
}

func (r remote) Bind(ctx context.Context, binding proxy.CallBinding) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := r.post(ctx, proxy.BindRoute, binding)
	return err
}

func (r remote) Close(ctx context.Context, ending proxy.CallClosing) error {
	_, err := r.post(ctx, proxy.CloseRoute, ending)
	return err
}

func (r remote) post(ctx context.Context, route string, message any) ([]byte, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.key)
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 64<<20))
	if err != nil || response.StatusCode/100 == 2 {
		return answer, err
	}
	detail := gjson.GetBytes(answer, "detail").Str
	// The server's own word on the request is for the client to hear, as from the hosted proxy.
	if status := response.StatusCode; detail != "" && (status == http.StatusForbidden || status == http.StatusUnprocessableEntity) {
		return nil, fault.New(status, "%s", detail)
	}
	return nil, fmt.Errorf("the memory server answered %d: %s", response.StatusCode, cmp.Or(detail, "check its URL"))
}
