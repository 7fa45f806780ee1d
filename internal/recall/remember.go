package recall

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	notesPath    = "memory/"
	noteKey      = "note-"
	defaultTopic = "general"
	// requestDigits of a key follow noteKey, and name the request that made it.
	requestDigits = 16
	// A text longer than longNote is split into records of at least shortestRecord bytes.
	longNote       = 2 << 10
	shortestRecord = 500
)

func isNote(entry *models.Entry) bool {
	return strings.HasPrefix(entry.EntityPath, notesPath) && strings.HasPrefix(entry.Key, noteKey)
}

// A Note is a text to remember.
type Note struct {
	Text, Topic string
	Trust       float64
	// SourceID defaults to one made from the IdempotencyKey. With neither, the same text is stored once.
	SourceID, IdempotencyKey string
	// SaidAt is when the text came about, if that is known.
	SaidAt models.Time
}

// Stored says what became of a note.
type Stored struct {
	SourceID string
	// Duplicate says that it had been stored before.
	Duplicate bool
	Written   []memory.Written
}

// Capture stores a note as one source. also, if not nil, runs in the same transaction.
func (s *Service) Capture(ctx context.Context, access *memory.Access, note Note, also func(*database.Tx, []memory.Written) error) (*Stored, error) {
	if strings.TrimSpace(note.Text) == "" {
		return nil, fault.Invalid("text", "text is required.")
	}
	if limit := s.store.Limits.ValueBytes; len(note.Text) > limit {
		return nil, fault.TooLarge("text", "text is over the limit of %d bytes (--max-value-bytes). Send it to /api/v1/documents.", limit)
	}
	fence := models.Address{Fence: access.Fence}.String()
	content := s.ids.ID(fence, note.SourceID, note.Text)
	request := s.ids.ID(fence, "request", cmp.Or(note.IdempotencyKey, content))
	stored := &Stored{SourceID: cmp.Or(note.SourceID, "src-"+request[:24]), Duplicate: true}
	write := memory.Write{EntityPath: notesPath + cmp.Or(strings.TrimSpace(note.Topic), defaultTopic), SourceID: stored.SourceID, Trust: note.Trust, IfNew: true}
	if note.SaidAt != 0 {
		write.Extras, _ = json.Marshal(map[string]time.Time{"source_timestamp": note.SaidAt.Time()})
	}
	parts := []string{note.Text}
	if len(note.Text) > longNote {
		parts = importer.Split(note.Text, shortestRecord)
	}
	// A key names the request and then its text, so that a replay finds its records in place.
	ofRequest := noteKey + request[:requestDigits]
	ofText := ofRequest + "-" + content[:8]
	writes := make([]memory.Write, len(parts))
	for i, part := range parts {
		if write.Key, write.Value = ofText, seal.Quote(part); i > 0 {
			write.Key += fmt.Sprintf("-%04d", i+1)
		}
		writes[i] = write
	}
	var err error
	stored.Written, err = access.WriteAll(ctx, writes, func(tx *database.Tx, written []memory.Written) error {
		address := models.Address{Fence: access.Fence, EntityPath: write.EntityPath, Key: ofRequest}
		if err := refuseReuse(tx, address, ofText); err != nil || also == nil {
			return err
		}
		return also(tx, written)
	})
	if err != nil {
		return nil, err
	}
	stored.Duplicate = stored.Written[0].Unchanged
	return stored, nil
}

// refuseReuse fails if a request's key was used for another text, which a replay would lose.
func refuseReuse(tx *database.Tx, request models.Address, ofText string) error {
	if err := tx.Lock(request.Lock()); err != nil {
		return err
	}
	var others int64
	err := request.Within(tx.Table("entries"), "entries").Where("entity_path = ? AND key > ? AND key < ? AND substr(key, 1, ?) <> ?",
		request.EntityPath, request.Key, request.Key+".", len(ofText), ofText).Count(&others).Error
	if err == nil && others > 0 {
		return fault.Conflict("This idempotency_key was used for another text or source. Give each new memory a key of its own.").WithCode("IDEMPOTENCY_KEY_REUSED")
	}
	return err
}

// Asker is the part of every request that says for whom it is made.
type Asker struct {
	UserPartition string `json:"user_partition,omitempty" jsonschema:"Keeps one end user's memory apart from all other. Needs the scope memory:partition."`
	AgentID       string `json:"agent_id,omitempty" jsonschema:"The agent that is calling. Defaults to the API key's."`
}

func (s *Service) admit(ctx context.Context, caller memory.Caller, asker Asker, permission rbac.Permission) (*memory.Access, error) {
	caller.AgentID, caller.Partition = cmp.Or(asker.AgentID, caller.AgentID), cmp.Or(asker.UserPartition, caller.Partition)
	return s.store.Memory.Admit(ctx, caller, permission)
}

// A RememberRequest stores a text.
type RememberRequest struct {
	Text            string `json:"text" jsonschema:"What to remember, in words that make sense on their own."`
	IdempotencyKey  string `json:"idempotency_key,omitempty" jsonschema:"A key of your own for this request, so that a retry stores nothing twice."`
	SourceID        string `json:"source_id,omitempty" jsonschema:"Names the memory for read, status and delete. Made up if left out."`
	Topic           string `json:"topic,omitempty" jsonschema:"Groups memories, such as the turns of one conversation. Defaults to general."`
	SourceTimestamp string `json:"source_timestamp,omitempty" jsonschema:"When it was said, in ISO 8601."`
	Asker
}

// Remembered is the answer to a RememberRequest.
type Remembered struct {
	Status      string `json:"status" enum:"created,duplicate"`
	SourceID    string `json:"source_id"`
	MemoryState string `json:"memory_state" enum:"searchable,failed"`
	// Records is how many entries the text became.
	Records  int            `json:"records"`
	Security *amfs.Security `json:"security"`
}

// Remember stores what a user wants kept.
func (s *Service) Remember(ctx context.Context, caller memory.Caller, request RememberRequest) (*Remembered, error) {
	access, err := s.admit(ctx, caller, request.Asker, rbac.WriteMemory)
	if err != nil {
		return nil, err
	}
	note := Note{Text: request.Text, Topic: request.Topic, Trust: models.TrustUser, SourceID: request.SourceID, IdempotencyKey: request.IdempotencyKey}
	if note.SaidAt, err = amfs.ParseTime("source_timestamp", request.SourceTimestamp); err != nil {
		return nil, err
	}
	stored, err := s.Capture(ctx, access, note, nil)
	// A deletion bars the caller's own ids, not the same words said afresh.
	for again := 1; request.SourceID+request.IdempotencyKey == "" && isPurged(err); again++ {
		note.IdempotencyKey = s.ids.ID(strconv.Itoa(again), note.Text)
		stored, err = s.Capture(ctx, access, note, nil)
	}
	if err != nil {
		return nil, err
	}
	answer := &Remembered{Status: "created", SourceID: stored.SourceID, MemoryState: failed, Records: len(stored.Written), Security: amfs.SecurityOf(stored.Written...)}
	if stored.Duplicate {
		answer.Status = "duplicate"
	}
	for _, written := range stored.Written {
		if written.Entry.CurrentVersionID != 0 {
			answer.MemoryState = searchable
		}
	}
	return answer, nil
}

func isPurged(err error) bool {
	refusal := fault.From(err)
	return refusal != nil && refusal.Code == "SOURCE_ID_PURGED"
}
