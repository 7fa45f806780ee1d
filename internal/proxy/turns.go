package proxy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/proxy/wire"
	"github.com/mnemowatch/mnemowatch/models"
)

// A client's history lacks what the proxy added, yet caches and thinking signatures are bound to it.
// So each reply that had evidence before it gets a row, found by the reply's mark. The row names
// versions and holds no text: they pass the gate again on every later turn.

const (
	day = 24 * time.Hour
	// turnLife is how long a conversation may rest before its rows go.
	turnLife = 30 * day
)

// markOf confines a mark to one caller. It leaves out the generation: after a clear the row must
// still say which thinking rested on what was cleared.
func (h hosted) markOf(t *ticket, mark string) string {
	return h.marks.ID("mark", strconv.FormatInt(h.p.NamespaceID, 10), t.Partition, t.Receipt.AgentID, mark)
}

func (h hosted) Bind(ctx context.Context, binding CallBinding) error {
	t, err := h.redeem(ctx, binding.Ticket)
	if err != nil {
		return err
	}
	var turns []*models.ProxyTurn
	for _, mark := range binding.Marks {
		// A client may later leave out a reply's thinking, and then only the plain mark finds it.
		for _, one := range []string{mark.Plain, mark.Signed} {
			if one != "" {
				turns = append(turns, &models.ProxyTurn{Mark: h.markOf(t, one), TenantID: h.p.TenantID, Quotes: models.JSON[[]models.Quote]{V: t.Quotes}, Shown: t.Shown})
			}
		}
	}
	return h.turns.Commit(turns)
}

func storeTurns(tx *database.Tx, groups [][]*models.ProxyTurn) error {
	// Postgres lets a statement write a row once, and nodes must lock rows in one order.
	newest := map[string]*models.ProxyTurn{}
	for _, turn := range slices.Concat(groups...) {
		turn.UsedAt, newest[turn.Mark] = tx.Now, turn
	}
	rows := slices.SortedFunc(maps.Values(newest), func(a, b *models.ProxyTurn) int { return cmp.Compare(a.Mark, b.Mark) })
	return database.Insert(tx, rows, "ON CONFLICT (mark) DO UPDATE SET quotes = excluded.quotes, shown = excluded.shown, used_at = excluded.used_at")
}

// replay adds to each past turn what it had, as far as the gate still allows. Where that leaves a
// reply with other evidence before it than it was made with, its thinking goes: the provider would
// refuse it, and it may repeat what was withdrawn.
func (p *planner) replay(ctx context.Context, past []wire.Mark, reads bool) error {
	turns, err := p.turnsOf(ctx, past)
	if err != nil {
		return err
	}
	var passed map[int64]memory.Served
	if reads {
		if passed, err = p.pass(ctx, turns); err != nil {
			return err
		}
	}
	for i, turn := range turns {
		var evidence []wire.Evidence
		for _, quote := range turn.Quotes.V {
			if served, ok := passed[quote.VersionID]; ok {
				evidence = append(evidence, p.give(served, quote))
			}
		}
		p.Receipt.Replayed += len(evidence)
		p.Receipt.Withheld += len(turn.Quotes.V) - len(evidence)
		p.addTurn(evidence)
		p.changes[i].DropThinking = past[i].Signed != "" && turn.Shown != p.Shown
	}
	return nil
}

// turnsOf returns each reply's row, or a zero one where nothing had been added.
func (p *planner) turnsOf(ctx context.Context, past []wire.Mark) ([]models.ProxyTurn, error) {
	if len(past) == 0 {
		return nil, nil
	}
	marks := make([]string, len(past))
	for i, mark := range past {
		marks[i] = p.markOf(&p.ticket, cmp.Or(mark.Signed, mark.Plain))
	}
	rows, err := database.FindIn[models.ProxyTurn](models.Of[models.ProxyTurn](p.db.Read(ctx), p.p.TenantID), "mark IN ?", marks)
	if err != nil {
		return nil, err
	}
	byMark := map[string]models.ProxyTurn{}
	for _, row := range rows {
		byMark[row.Mark] = *row
	}
	turns := make([]models.ProxyTurn, len(past))
	for i, mark := range marks {
		turns[i] = byMark[mark]
	}
	yesterday := models.Now().Add(-day)
	if aging := slices.DeleteFunc(rows, func(row *models.ProxyTurn) bool { return row.UsedAt > yesterday }); len(aging) > 0 {
		err = p.turns.Commit(aging)
	}
	return turns, err
}

// pass sends the turns' versions through the gate. Purged ones are no longer there to send.
func (p *planner) pass(ctx context.Context, turns []models.ProxyTurn) (map[int64]memory.Served, error) {
	var ids []int64
	for _, turn := range turns {
		for _, quote := range turn.Quotes.V {
			ids = append(ids, quote.VersionID)
		}
	}
	items, err := memory.VersionItems(p.db.Read(ctx), ids)
	if err != nil {
		return nil, err
	}
	served, _, err := p.access.Pass(ctx, items)
	passed := make(map[int64]memory.Served, len(served))
	for _, one := range served {
		passed[one.Version.ID] = one
	}
	return passed, err
}
