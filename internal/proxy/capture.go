package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	captureTopic  = "conversation"
	maxModelBytes = 200
)

func (h hosted) Close(ctx context.Context, ending CallClosing) error {
	t, err := h.redeem(ctx, ending.Ticket)
	if err != nil {
		return err
	}
	receipt := &t.Receipt
	receipt.Model, receipt.Status, receipt.Outcome = h.modelName(receipt.Model), ending.Status, ending.Outcome
	receipt.InputTokens, receipt.OutputTokens, receipt.InputEstimated = ending.InputTokens, ending.OutputTokens, ending.InputEstimated
	receipt.ThinkingDropped, receipt.EndedAt = ending.ThinkingDropped, models.Now()
	if Mode(receipt.MemoryMode).writes() {
		err = errors.Join(
			h.capture(ctx, t, "user", models.TrustUser, ending.Question, nil),
			h.capture(ctx, t, "assistant", models.TrustAssistant, ending.Answer, t.Given))
	}
	return errors.Join(err, h.receipts.Commit(receipt))
}

// modelName keeps what a client sent as its model only if that is a name and no secret.
func (h hosted) modelName(sent string) string {
	if len(sent) > maxModelBytes || strings.ContainsFunc(sent, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return h.memory.Excerpt(sent)
}

// capture stores one side of a call as of the call's admission, and notes on the receipt what
// became of it. basis lists the versions that it may restate.
func (h hosted) capture(ctx context.Context, t *ticket, role string, trust float64, said SpokenText, basis []int64) error {
	if strings.TrimSpace(said.Text) == "" {
		return nil
	}
	captured := models.CapturedText{Role: role, Truncated: said.Truncated}
	defer func() { t.Receipt.Captured.V = append(t.Receipt.Captured.V, captured) }()
	if len(basis) > 0 && t.Private {
		// Every agent could recall the answer, and with it what only this one may read.
		captured.State = "private"
		return nil
	}
	caller := memory.Caller{Principal: h.p, AgentID: t.Receipt.AgentID, SessionID: t.SessionID, Partition: t.Partition}
	access, err := h.memory.Resume(ctx, caller, rbac.WriteMemory, t.Admission)
	if err == nil {
		note := recall.Note{Text: said.Text, Trust: trust, Topic: captureTopic}
		stored, failed := h.recall.Capture(ctx, access, note, func(tx *database.Tx, _ []memory.Written) error { return access.StillPass(tx, basis) })
		if err = failed; err == nil {
			captured.SourceID, captured.State = stored.SourceID, stateOf(stored.Duplicate, stored.Written)
			if len(stored.Written) > 0 && stored.Written[0].Entry != nil {
				captured.EntryID = stored.Written[0].Entry.ID
			}
			return nil
		}
	}
	switch refusal := fault.From(err); {
	case refusal != nil && refusal.Code == "BLOCKED_BY_POLICY":
		captured.State = "blocked"
	case refusal != nil && refusal.Status == http.StatusConflict:
		captured.State = "withdrawn"
	default:
		captured.State = "failed"
		return err
	}
	return nil
}

func stateOf(duplicate bool, written []memory.Written) string {
	took := func(action rules.Action) bool {
		return slices.ContainsFunc(written, func(one memory.Written) bool { return one.Action == action })
	}
	switch {
	case duplicate:
		return "duplicate"
	case took(rules.Quarantine):
		return "quarantined"
	case took(rules.Mask):
		return "masked"
	}
	return "stored"
}
