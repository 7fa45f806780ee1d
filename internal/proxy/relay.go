package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy/wire"
)

const (
	// maxClosing calls are captured in the background. Beyond that a call waits for a place, after
	// its client has the whole reply.
	maxClosing   = 256
	closeTimeout = time.Minute
)

// ErrCut says that a reply broke off after it began. The caller must abort the connection, so
// that the client does not take part of a reply for the whole.
var ErrCut = fault.New(http.StatusBadGateway, "The reply was cut off.")

// A Relay passes calls to providers.
type Relay struct {
	client       *outbound.Client
	log          *slog.Logger
	requestBytes int64
	closing      *semaphore.Weighted
}

// NewRelay makes a relay for requests of up to requestBytes.
func NewRelay(guard outbound.Guard, log *slog.Logger, requestBytes int64) *Relay {
	return &Relay{client: guard.Client(), log: log, requestBytes: requestBytes, closing: semaphore.NewWeighted(maxClosing)}
}

// Wait returns once the calls that have ended are captured and have their receipts.
func (r *Relay) Wait() {
	_ = r.closing.Acquire(context.Background(), maxClosing)
	r.closing.Release(maxClosing)
}

// A call is one request on its way through.
type call struct {
	*Relay
	w        http.ResponseWriter
	request  *http.Request
	endpoint Endpoint
	upstream Upstream
	memory   Memory

	// conversation and observer are nil at an endpoint that involves no memory.
	conversation *wire.Conversation
	observer     *wire.Observer
	// plan has no ticket while memory is unavailable.
	plan    CallPlan
	unbound bool
	retried bool
	ending  CallClosing
}

// Serve relays one request. Any error but ErrCut comes before the reply has begun.
func (r *Relay) Serve(w http.ResponseWriter, request *http.Request, endpoint Endpoint, upstream Upstream, memory Memory) error {
	body, err := readRequest(request, r.requestBytes)
	if err != nil {
		return err
	}
	c := &call{Relay: r, w: w, request: request, endpoint: endpoint, upstream: upstream, memory: memory}
	if endpoint.protocol == "" {
		return c.exchange(body)
	}
	c.conversation, c.observer = wire.Parse(endpoint.protocol, body), wire.NewObserver(endpoint.protocol)
	if err := c.open(); err != nil {
		return err
	}
	body = c.conversation.Rewrite(c.plan.Changes)
	c.ending.InputTokens = estimateTokens(len(body))
	err = c.exchange(body)
	c.close(err)
	return err
}

func (c *call) open() error {
	header := c.request.Header
	mode, err := ParseMode(header.Get(ModeHeader))
	if err != nil {
		return err
	}
	opening := CallOpening{
		Protocol: c.endpoint.protocol, Model: c.conversation.Model, Mode: mode, Past: c.conversation.Past,
		AgentID: header.Get("X-Amfs-Agent-Id"), SessionID: header.Get("X-Amfs-Session"),
		Partition: cmp.Or(header.Get(PartitionHeader), c.request.URL.Query().Get("user_partition")),
	}
	if mode.reads() {
		opening.Question, _ = wire.Clip(c.conversation.Question)
		opening.Said = c.conversation.Said
	}
	plan, err := c.memory.Open(c.request.Context(), opening)
	if refusal := fault.From(err); refusal != nil && refusal.Status < http.StatusInternalServerError {
		return err
	}
	if err != nil {
		c.warn("relaying a call without memory", err)
		plan = &CallPlan{Mode: Off, State: StateUnavailable}
	} else {
		c.w.Header().Set(ReceiptHeader, plan.ReceiptID)
	}
	c.w.Header().Set(ModeHeader, string(plan.Mode))
	c.w.Header().Set(StateHeader, plan.State)
	c.plan = *plan
	for _, change := range plan.Changes {
		c.unbound = c.unbound || len(change.Evidence) > 0
		if change.DropThinking {
			c.noteDroppedThinking()
		}
	}
	return nil
}

func (c *call) noteDroppedThinking() {
	c.ending.ThinkingDropped = true
	c.w.Header().Set(ThinkingHeader, "dropped")
}

func (c *call) warn(what string, err error) {
	if !errors.Is(err, context.Canceled) {
		c.log.Warn(what, "receipt", c.plan.ReceiptID, "error", err)
	}
}

// bind runs before the client gets the end of a reply to which evidence was added: its next
// request may reach another node at once.
func (c *call) bind() {
	if !c.unbound {
		return
	}
	c.unbound = false
	binding := CallBinding{Ticket: c.plan.Ticket, Marks: c.conversation.Marks(c.observer.Reply())}
	if err := c.memory.Bind(context.WithoutCancel(c.request.Context()), binding); err != nil {
		c.warn("this turn's evidence will not be sent again", err)
	}
}

// close hands the call to its memory, without keeping the client waiting.
func (c *call) close(failure error) {
	if c.plan.Ticket == "" {
		return
	}
	reply, ending := c.observer.Reply(), c.ending
	ending.Ticket, ending.Outcome = c.plan.Ticket, c.outcome(reply, failure)
	ending.InputTokens, ending.OutputTokens = cmp.Or(reply.InputTokens, ending.InputTokens), reply.OutputTokens
	ending.InputEstimated = reply.InputTokens == 0
	if c.plan.Mode.writes() && succeeded(ending.Status) {
		ending.Question.Text, ending.Question.Truncated = wire.Clip(wire.WithoutEvidence(c.conversation.Question))
		// An unfinished answer may end in half a secret, and is usually asked for again.
		if reply.Complete {
			var given []wire.Evidence
			for _, change := range c.plan.Changes {
				given = append(given, change.Evidence...)
			}
			ending.Answer = SpokenText{Text: wire.WithoutEvidence(reply.Text, given...), Truncated: reply.Truncated}
		}
	}
	ctx := context.WithoutCancel(c.request.Context())
	_ = c.closing.Acquire(ctx, 1)
	go c.finish(ctx, c.memory, c.plan.ReceiptID, ending)
}

func (r *Relay) finish(ctx context.Context, memory Memory, receiptID string, ending CallClosing) {
	defer r.closing.Release(1)
	// No request's recovery reaches this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			r.log.Error("capturing a call panicked", "receipt", receiptID, "error", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if err := memory.Close(ctx, ending); err != nil {
		r.log.Warn("could not capture a call", "receipt", receiptID, "error", err)
	}
}

func (c *call) outcome(reply wire.Reply, failure error) string {
	switch status := c.ending.Status; {
	case reply.Complete:
		return Completed
	case reply.Failed, status != 0 && !succeeded(status):
		return ProviderError
	case c.request.Context().Err() != nil:
		return Cancelled
	case status == 0:
		return Unreachable
	case failure == nil && reply.Truncated:
		// Too large to follow to its end.
		return Completed
	}
	return Cut
}

func succeeded(status int) bool { return status/100 == 2 }
