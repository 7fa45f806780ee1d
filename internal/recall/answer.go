package recall

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// The answers that are no memory.
const (
	UnknownAnswer      = "UNKNOWN — no supporting memory found."
	ContradictedAnswer = "CONTRADICTED — stored memories disagree; see the evidence."
)

// A Question asks what memory holds.
type Question struct {
	Question string `json:"question" jsonschema:"The question, in plain words."`
	TopK     int    `json:"top_k,omitempty" jsonschema:"The most pieces of evidence to return. Defaults to 20."`
	Depth    string `json:"depth,omitempty" jsonschema:"fast uses words only; auto, the default, also uses the server's embeddings endpoint if it has one; deep is auto that fails if it has none."`
	Asker
}

// An Answer is the evidence on a question.
type Answer struct {
	// Answer is the best evidence, UnknownAnswer or ContradictedAnswer.
	Answer        string           `json:"answer"`
	EvidenceCount int              `json:"evidence_count"`
	Evidence      []EvidenceText   `json:"evidence"`
	EvidenceRefs  []EvidenceRef    `json:"evidence_refs"`
	GateReason    string           `json:"gate_reason"`
	Decision      EvidenceDecision `json:"evidence_decision"`
	Diagnostics   Diagnostics      `json:"diagnostics"`
}

// EvidenceText is a piece of evidence.
type EvidenceText struct {
	SourceID   string  `json:"source_id"`
	Text       string  `json:"text"`
	Score      float64 `json:"score"`
	Trust      float64 `json:"trust"`
	EntityPath string  `json:"entity_path"`
	Key        string  `json:"key"`
	// Timestamp is the note's source_timestamp, or else when it was written.
	Timestamp time.Time `json:"timestamp"`
	// Conflicting marks the two pieces that disagree.
	Conflicting bool `json:"conflicting,omitempty"`
}

// An EvidenceRef lets its holder read the source of a piece of evidence.
type EvidenceRef struct {
	SourceID  string `json:"source_id"`
	ReadToken string `json:"read_token"`
}

// An EvidenceDecision says, for programs, what the evidence amounts to.
type EvidenceDecision struct {
	Schema              string       `json:"schema"`
	Status              Status       `json:"status" enum:"supported,insufficient,contradicted,unknown"`
	SufficiencyJudged   bool         `json:"sufficiency_judged"`
	SufficiencySource   string       `json:"sufficiency_source"`
	SupportFailureKinds []string     `json:"support_failure_kinds"`
	WhyNoAnswer         *WhyNoAnswer `json:"why_no_answer"`
}

// WhyNoAnswer explains a question that is not supported.
type WhyNoAnswer struct {
	Code       string `json:"code"`
	Message    string `json:"message"`
	ActionHint string `json:"action_hint"`
}

// Diagnostics say how the search went.
type Diagnostics struct {
	StopReason          string `json:"stop_reason"`
	RoundsUsed          int    `json:"rounds_used"`
	ProviderTotalTokens int    `json:"provider_total_tokens"`
	LexicalOnly         bool   `json:"lexical_only"`
	Notice              string `json:"notice,omitempty"`
}

// LexicalOnlyNotice tells of a search that went without the embeddings endpoint.
const LexicalOnlyNotice = "The embeddings endpoint did not answer, so this search was lexical only."

// Why explains a status, and is nil if the question is supported.
func (s Status) Why() *WhyNoAnswer {
	switch s {
	case Contradicted:
		return &WhyNoAnswer{"conflicting_evidence", "Two stored memories cannot both be true.", "Ask the user which is right, and delete the other."}
	case Insufficient:
		return &WhyNoAnswer{"weak_match", "Some memories share words with the question, but none is about it.", "Ask in other words, or ask the user."}
	case Unknown:
		return &WhyNoAnswer{"no_match", "No memory that this agent may read is about the question.", "Ask the user, then remember the answer."}
	}
	return nil
}

func checkQuestion(field, text, limitField string, limit int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.Invalid(field, "%s is required.", field)
	case len(text) > longestQuery:
		return fault.TooLarge(field, "%s is %d bytes; the limit is %d.", field, len(text), longestQuery)
	case limit < 0:
		return fault.Invalid(limitField, "%s cannot be negative.", limitField)
	}
	return nil
}

// Recall answers a caller's question, and records the evidence as read.
func (s *Service) Recall(ctx context.Context, caller memory.Caller, question Question) (*Answer, error) {
	access, err := s.admit(ctx, caller, question.Asker, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	if err := checkQuestion("question", question.Question, "top_k", question.TopK); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "fast", "auto", "deep"}, question.Depth) {
		return nil, fault.Invalid("depth", "depth must be fast, auto or deep.")
	}
	if question.Depth == "deep" && s.meanings == nil {
		return nil, fault.New(http.StatusUnprocessableEntity, "Deep recall needs an embeddings endpoint (--embeddings-url). Ask again with depth auto.").WithCode("DEEP_RECALL_UNAVAILABLE")
	}
	found, err := s.Find(ctx, access, Query{Text: question.Question, Limit: question.TopK, WordsOnly: question.Depth == "fast"})
	if err != nil {
		return nil, err
	}
	return s.answerOf(found), access.Record(found.Served(), 1)
}

func (s *Service) answerOf(found *Found) *Answer {
	answer := &Answer{
		Answer: UnknownAnswer, EvidenceCount: len(found.Evidence), Evidence: []EvidenceText{}, EvidenceRefs: []EvidenceRef{}, GateReason: found.Reason,
		Decision:    EvidenceDecision{Schema: "evidence-decision-v1", Status: found.Status, SufficiencySource: "gate_only", SupportFailureKinds: []string{}, WhyNoAnswer: found.Status.Why()},
		Diagnostics: Diagnostics{StopReason: found.Reason, RoundsUsed: 1, LexicalOnly: found.LexicalOnly},
	}
	if found.LexicalOnly {
		answer.Diagnostics.Notice = LexicalOnlyNotice
	}
	if why := answer.Decision.WhyNoAnswer; why != nil {
		answer.Decision.SupportFailureKinds = []string{why.Code}
	}
	switch found.Status {
	case Supported:
		answer.Answer = found.Evidence[0].Text
	case Contradicted:
		answer.Answer = ContradictedAnswer
	}
	for i, e := range found.Evidence {
		v, at := e.Version, e.Version.WrittenAt.Time()
		if said := gjson.GetBytes(v.Extras, "source_timestamp"); said.Exists() {
			at = said.Time()
		}
		answer.Evidence = append(answer.Evidence, EvidenceText{v.SourceID, e.Text, e.Score, v.Trust, e.Entry.EntityPath, e.Entry.Key, at, slices.Contains(found.Conflict, i)})
		answer.EvidenceRefs = append(answer.EvidenceRefs, EvidenceRef{v.SourceID, s.issueToken(e.Item, time.Now())})
	}
	return answer
}
