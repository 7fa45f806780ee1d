package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy/wire"
)

// streamBytes is each stream's buffer. Events are far smaller, and a thousand streams may be open.
const streamBytes = 8 << 10

// exchange sends a body to the provider, and its reply to the client.
func (c *call) exchange(body []byte) error {
	request, err := c.upstream.request(c.request, c.endpoint, body)
	if err != nil {
		return err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return c.unanswered(err)
	}
	defer response.Body.Close()
	c.ending.Status = response.StatusCode
	if response.StatusCode/100 == 3 {
		return fault.New(http.StatusBadGateway, "The provider answered with a redirect, which is never followed. Set its final URL.")
	}
	reply, err := decoded(response.Header, response.Body)
	if err != nil {
		return fault.New(http.StatusBadGateway, "The provider's reply is compressed in a way that cannot be read.")
	}
	defer reply.Close()
	if succeeded(response.StatusCode) && strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream") {
		return c.stream(response, reply)
	}
	whole, err := io.ReadAll(io.LimitReader(reply, wire.MaxEventBytes))
	if response.StatusCode == http.StatusBadRequest && c.brokeThinking(whole) {
		return c.exchange(c.withoutThinking())
	}
	return c.deliver(response, whole, reply, err)
}

func (c *call) unanswered(err error) error {
	if gone := c.request.Context().Err(); gone != nil {
		return gone
	}
	if failure, ok := errors.AsType[*outbound.Error](err); ok && failure.Refused {
		c.w.Header().Set("X-Should-Retry", "false")
		return fault.New(http.StatusBadGateway, "%s", err).WithCode("DESTINATION_NOT_ALLOWED")
	}
	return fault.New(http.StatusBadGateway, "%s", err).WithCode("PROVIDER_UNREACHABLE")
}

// brokeThinking reports whether the provider refuses thinking that may be bound to evidence which
// could not be sent again: memory is unavailable, or has forgotten the conversation.
func (c *call) brokeThinking(refusal []byte) bool {
	return !c.retried && (c.plan.Mode.reads() || c.plan.State == StateUnavailable) && c.conversation.Thinks() &&
		!c.conversation.ChoseBinding && bytes.Contains(refusal, []byte("bound to a different conversation"))
}

func (c *call) withoutThinking() []byte {
	c.retried, c.ending.Status = true, 0
	c.noteDroppedThinking()
	changes := make([]wire.Change, len(c.conversation.Past)+1)
	copy(changes, c.plan.Changes)
	for i := range changes {
		changes[i].DropThinking = true
	}
	return c.conversation.Rewrite(changes)
}

// deliver sends a reply that is no stream: start, which was read up to failure, and then any rest.
func (c *call) deliver(response *http.Response, start []byte, rest io.Reader, failure error) error {
	if !succeeded(response.StatusCode) {
		start = c.upstream.hideCredential(start)
	} else if c.observer != nil && failure == nil {
		c.observer.Whole(start)
		c.bind()
	}
	returnHeaders(c.w.Header(), response)
	if failure == nil && len(start) < wire.MaxEventBytes {
		c.w.Header().Set("Content-Length", strconv.Itoa(len(start)))
	}
	c.w.WriteHeader(response.StatusCode)
	_, err := c.w.Write(start)
	if err = cmp.Or(failure, err); err == nil {
		_, err = io.Copy(c.w, rest)
	}
	if cmp.Or(http.NewResponseController(c.w).Flush(), err) != nil {
		return ErrCut
	}
	return nil
}

// stream passes on bytes as they come, so no event waits for the next.
func (c *call) stream(response *http.Response, events io.Reader) error {
	returnHeaders(c.w.Header(), response)
	c.w.Header().Set("X-Accel-Buffering", "no")
	c.w.WriteHeader(response.StatusCode)
	// A client may keep what it got of a reply that broke off.
	defer c.bind()
	control, buffer := http.NewResponseController(c.w), make([]byte, streamBytes)
	for err := control.Flush(); err == nil; {
		n, ended := events.Read(buffer)
		c.observe(buffer[:n], ended)
		if n > 0 {
			_, err = c.w.Write(buffer[:n])
			err = cmp.Or(err, control.Flush())
		}
		if err == nil && errors.Is(ended, io.EOF) {
			return nil
		}
		err = cmp.Or(err, ended)
	}
	return ErrCut
}

func (c *call) observe(chunk []byte, ended error) {
	if c.observer == nil {
		return
	}
	c.observer.Stream(chunk)
	if errors.Is(ended, io.EOF) {
		c.observer.EndStream()
	}
	if c.observer.Ended() {
		c.bind()
	}
}
