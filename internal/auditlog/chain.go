package auditlog

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/models"
)

// The kinds of line in an export. It opens with a header, which signs where it must end.
const (
	exportKind     = "audit-export"
	eventKind      = "audit-event"
	checkpointKind = "audit-checkpoint"
)

// IsLine reports whether a kind is that of some line of an export.
func IsLine(kind string) bool {
	return kind == exportKind || kind == eventKind || kind == checkpointKind
}

// timeLayout has one spelling for each time, as the hash needs.
const timeLayout = "2006-01-02T15:04:05.000000Z"

// An Event is an audit event as the API and exports give it.
type Event struct {
	At     string `json:"at" format:"date-time"`
	Actor  string `json:"actor"`
	Action string `json:"action"`
	Target string `json:"target"`
	Detail string `json:"detail"`
	Denied bool   `json:"denied"`
}

// EventOf converts a stored event.
func EventOf(row *models.AuditEvent) Event {
	valid := func(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
	return Event{row.At.Time().Format(timeLayout), valid(row.Actor), valid(row.Action), valid(row.Target), valid(row.Detail), row.Denied}
}

// An eventLine is an event in an export, with the state of the chain after it.
type eventLine struct {
	Kind   string `json:"kind"`
	Number int64  `json:"number"`
	Event
	Hash string `json:"hash"`
}

// A Head is the state of a tenant's chain after some number of events.
type Head struct {
	Events int64  `json:"events"`
	Hash   string `json:"hash"`
}

// A Checkpoint is the payload of a signed checkpoint, and of an export's header.
type Checkpoint struct {
	Tenant string `json:"tenant"`
	// Number counts the tenant's checkpoints. A header repeats that of the last one.
	Number int `json:"number"`
	Head
	SignedAt time.Time `json:"signed_at"`
}

// add chains an event. Each field is preceded by its length, so that no two events hash alike.
func (h *Head) add(event Event) {
	message := make([]byte, 0, 512)
	for _, field := range [...]string{h.Hash, event.At, event.Actor, event.Action, event.Target, event.Detail, strconv.FormatBool(event.Denied)} {
		message = append(binary.BigEndian.AppendUint32(message, uint32(len(field))), field...)
	}
	sum := sha256.Sum256(message)
	h.Events, h.Hash = h.Events+1, hex.EncodeToString(sum[:])
}
