package proxy

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strconv"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service is the store's side of model calls: their evidence, captures and receipts.
type Service struct {
	db       *database.DB
	memory   *memory.Service
	recall   *recall.Service
	tickets  *keys.Box
	marks    *keys.MAC
	turns    *database.Group[[]*models.ProxyTurn]
	receipts *database.Group[*models.ProxyReceipt]
	// RetentionDays is how long a receipt is kept, or 0 for ever.
	RetentionDays int
}

// New makes the service.
func New(store *core.Core, recalling *recall.Service, retentionDays int) *Service {
	return &Service{
		db: store.DB, memory: store.Memory, recall: recalling, RetentionDays: retentionDays,
		tickets: store.Keys.Box("proxy tickets"), marks: store.Keys.MAC("proxy turns"),
		turns: database.NewGroup(store.DB, storeTurns),
		receipts: database.NewGroup(store.DB, func(tx *database.Tx, receipts []*models.ProxyReceipt) error {
			return database.Insert(tx, receipts, "ON CONFLICT (receipt_id) DO NOTHING")
		}),
	}
}

// For returns the memory of a principal's calls.
func (s *Service) For(p rbac.Principal) Memory { return hosted{s, p} }

type hosted struct {
	*Service
	p rbac.Principal
}

// A ticket is what Open decided. It travels encrypted, so that a call holds no state on any node.
type ticket struct {
	// Receipt lacks what only the end of the call can tell.
	Receipt              models.ProxyReceipt
	Admission            memory.Admission
	SessionID, Partition string
	// Quotes and Shown are those of the turn that is asked.
	Quotes []models.Quote
	Shown  string
	// Given lists every version in the call, from any turn.
	Given []int64
	// Private says that one of them is not shared with other agents.
	Private bool
}

func (h hosted) owner() string {
	return strconv.FormatInt(h.p.NamespaceID, 10) + " " + strconv.FormatInt(h.p.KeyLineage, 10)
}

func (h hosted) issue(t *ticket) (string, error) {
	plain, err := json.Marshal(t)
	return base64.RawURLEncoding.EncodeToString(h.tickets.Seal(plain, h.owner())), err
}

func (h hosted) redeem(ctx context.Context, issued string) (*ticket, error) {
	if err := rbac.Require(ctx, h.db, h.p, rbac.UseProxy); err != nil {
		return nil, err
	}
	plain, err := base64.RawURLEncoding.DecodeString(issued)
	if err == nil {
		plain, err = h.tickets.Open(plain, h.owner())
	}
	if err != nil {
		return nil, fault.Invalid("ticket", "The ticket was not issued to this API key.")
	}
	var t ticket
	return &t, json.Unmarshal(plain, &t)
}
