// Package proxy relays model calls to a provider, with recall on the way in and capture on the way
// out. A Relay does the HTTP, in the server or on a user's machine; a Service is its memory.
package proxy

import (
	"context"
	"net/http"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/proxy/wire"
)

// Memory is what a relay asks of the store about one call.
type Memory interface {
	// Open admits the call, and says what to change in it.
	Open(context.Context, CallOpening) (*CallPlan, error)
	// Bind ties what was added to the reply, so that it is added again when the reply comes back.
	Bind(context.Context, CallBinding) error
	// Close captures the call's text and stores its receipt.
	Close(context.Context, CallClosing) error
}

// The routes at which a server is the Memory of a local proxy.
const (
	OpenRoute  = "/api/v1/proxy/open"
	BindRoute  = "/api/v1/proxy/bind"
	CloseRoute = "/api/v1/proxy/close"
)

// A CallOpening describes a call. Of its history it holds only digests.
type CallOpening struct {
	Protocol  wire.Protocol `json:"protocol" enum:"chat_completions,responses,messages"`
	Model     string        `json:"model,omitempty"`
	Mode      Mode          `json:"mode" enum:"off,read,write,read-write"`
	AgentID   string        `json:"agent_id,omitempty"`
	SessionID string        `json:"session_id,omitempty"`
	Partition string        `json:"user_partition,omitempty"`
	Question  string        `json:"question,omitempty"`
	Past      []wire.Mark   `json:"past,omitempty"`
	Said      []uint64      `json:"said,omitempty"`
}

// A CallPlan says what to do with a call. Its evidence must not be logged or stored.
type CallPlan struct {
	ReceiptID string `json:"receipt_id"`
	// Mode is the one asked for, as far as the key's scopes allow.
	Mode  Mode   `json:"mode"`
	State string `json:"state"`
	// Changes has one for each past turn, and one for the question.
	Changes []wire.Change `json:"changes"`
	// Ticket carries the admission to Bind and Close, on any node.
	Ticket string `json:"ticket"`
}

// A CallBinding names the reply to a call.
type CallBinding struct {
	Ticket string      `json:"ticket"`
	Marks  []wire.Mark `json:"marks" maxItems:"1024"`
}

// A CallClosing says how a call ended.
type CallClosing struct {
	Ticket          string     `json:"ticket"`
	Status          int        `json:"status" minimum:"0" maximum:"999"`
	Outcome         string     `json:"outcome" enum:"completed,provider_error,unreachable,cut,cancelled"`
	Question        SpokenText `json:"question,omitzero"`
	Answer          SpokenText `json:"answer,omitzero"`
	ThinkingDropped bool       `json:"thinking_dropped,omitempty"`
	InputTokens     int64      `json:"input_tokens" minimum:"0"`
	OutputTokens    int64      `json:"output_tokens" minimum:"0"`
	InputEstimated  bool       `json:"input_estimated,omitempty"`
}

// SpokenText is one side of a call, to be captured.
type SpokenText struct {
	Text      string `json:"text"`
	Truncated bool   `json:"truncated,omitempty"`
}

// What recall did for a call.
const (
	StateRecalled    = "recalled"
	StateNoEvidence  = "no_evidence"
	StateNotRead     = "not_read"
	StateUnavailable = "unavailable"
)

// How a call ended.
const (
	Completed     = "completed"
	ProviderError = "provider_error"
	Unreachable   = "unreachable"
	Cut           = "cut"
	Cancelled     = "cancelled"
)

// A Mode says which ways memory flows.
type Mode string

// The modes.
const (
	Off       Mode = "off"
	Read      Mode = "read"
	Write     Mode = "write"
	ReadWrite Mode = "read-write"
)

// ParseMode reads a mode as typed. None means read-write.
func ParseMode(text string) (Mode, error) {
	switch mode := Mode(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", "-")); mode {
	case "":
		return ReadWrite, nil
	case Off, Read, Write, ReadWrite:
		return mode, nil
	}
	return "", fault.New(http.StatusBadRequest, "The memory mode (%s) must be off, read, write or read-write.", ModeHeader)
}

func (m Mode) reads() bool  { return m == Read || m == ReadWrite }
func (m Mode) writes() bool { return m == Write || m == ReadWrite }

// within lowers a mode to what is allowed.
func (m Mode) within(read, write bool) Mode {
	switch read, write = read && m.reads(), write && m.writes(); {
	case read && write:
		return ReadWrite
	case read:
		return Read
	case write:
		return Write
	}
	return Off
}

// estimateTokens stands in where the provider gives no count.
func estimateTokens(bytes int) int64 { return int64(bytes+3) / 4 }
