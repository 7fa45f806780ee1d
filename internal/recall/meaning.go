package recall

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
)

// meanings matches by meaning, through an embeddings endpoint.
type meanings struct {
	*endpoint
	log *slog.Logger
	// label marks the stored vectors that this set-up can use.
	label    string
	pgvector bool
	detector *engine.Engine
	// unrelated are the vectors of sentences that no question is about, once the endpoint has answered.
	unrelated atomic.Pointer[[]vector]
	down      atomic.Bool

	sweeping sync.Mutex
	// swept and waiting are how far embedding has got.
	swept   *horizon
	waiting []int64
}

// UseEmbeddings adds an endpoint, if the settings name one. Call it before Register.
func (s *Service) UseEmbeddings(ctx context.Context, settings EmbeddingSettings, guard outbound.Guard, log *slog.Logger) error {
	if settings.EmbeddingsURL == "" {
		return nil
	}
	endpoint, err := newEndpoint(settings, guard)
	if err != nil {
		return err
	}
	m := &meanings{endpoint: endpoint, log: log, label: settings.EmbeddingsModel, detector: engine.New(detectors.Secret, detectors.PII)}
	if m.pgvector, err = enablePgvector(ctx, s.store.DB); m.pgvector {
		m.label += " (pgvector)"
	}
	s.meanings = m
	return err
}

// redacted is all that the endpoint sees of a text: no secret, no personal data, nothing that a
// rule masks, and no more than a small model takes.
func (m *meanings) redacted(entry rules.Entry, masks *rules.Set) string {
	const longest = 2000
	var matches []detectors.Match
	for _, hit := range masks.Match(entry) {
		matches = append(matches, hit.Match)
	}
	text := detectors.Redact(entry.Text, matches, func(match detectors.Match) (string, bool) { return detectors.Mask(match.Type, ""), true })
	text = detectors.Redact(text, m.detector.Scan(text), detectors.MaskPrivate)
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), longest)], ""))
}

// calibrate returns the vectors of unrelated sentences. Models differ widely in the cosine that
// they give to texts with nothing in common.
func (m *meanings) calibrate(ctx context.Context) ([]vector, error) {
	if known := m.unrelated.Load(); known != nil {
		return *known, nil
	}
	vectors, err := m.embed(ctx, []string{
		"Basalt columns form when thick lava cools slowly.", "The seventh stanza rhymes with nothing.", "Tighten the left bracket before oiling the hinge.",
	})
	if err == nil {
		m.unrelated.Store(&vectors)
	}
	return vectors, err
}

// note logs when the endpoint stops or starts answering.
func (m *meanings) note(err error) {
	switch was := m.down.Swap(err != nil); {
	case err != nil && !was:
		m.log.Warn("recall is lexical only until the embeddings endpoint answers", "error", err)
	case err == nil && was:
		m.log.Info("the embeddings endpoint answers again")
	}
}

// near says how like the question the closest entries are, from 0 to 1, or that the endpoint is down.
func (s *Service) near(ctx context.Context, access *memory.Access, signs *signs, question string) (likeness map[int64]float32, down bool, err error) {
	const patience, least = 3 * time.Second, 0.15
	m := s.meanings
	decided, err := s.store.Policies.Current(s.store.DB.Read(ctx), access.TenantID)
	if err != nil {
		return nil, false, err
	}
	if question = m.redacted(rules.Entry{Text: question, AgentID: access.AgentID}, decided.Masks); question == "" {
		return nil, false, nil
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var asked []vector
	unrelated, err := m.calibrate(asking)
	if err == nil {
		asked, err = m.embed(asking, []string{question})
	}
	if m.note(err); err != nil {
		return nil, true, ctx.Err()
	}
	floor := float32(0)
	for _, other := range unrelated {
		floor = max(floor, asked[0].cosine(other))
	}
	closest, err := s.closest(ctx, access.Fence, signs, asked[0])
	if err != nil {
		return nil, false, fmt.Errorf("searching vectors: %w", err)
	}
	likeness = map[int64]float32{}
	for id, stored := range closest {
		if like := (asked[0].cosine(stored) - floor) / max(0.01, 1-floor); like >= least && len(stored) == len(asked[0]) {
			likeness[id] = like
		}
	}
	return likeness, false, nil
}
