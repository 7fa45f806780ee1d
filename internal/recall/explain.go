package recall

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/recall/index"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Trial is an analyst's question, asked as an agent would ask it.
type Trial struct{ Question, Namespace, Agent, Partition string }

// An Explanation is what an agent would be given, and what it would not.
type Explanation struct {
	Status          Status
	LexicalOnly     bool
	Passed, Refused []Candidate
}

// A Candidate is a version as an analyst may see it.
type Candidate struct {
	EntryID                 int64
	EntityPath, Key, Author string
	// Text is sealed, and empty if the version fails its signature.
	Text         string
	Score, Trust float64
	Conflicting  bool
	// Reason says why it was refused.
	Reason memory.Reason
}

// Reasons for a refusal, beside those of the gate.
const (
	MaskedByRule memory.Reason = "masked_by_rule"
	LookAlike    memory.Reason = "look_alike"
	HeldByPolicy memory.Reason = "held"
)

const shownCandidates = 10

// Namespaces lists where an analyst may ask.
func (s *Service) Namespaces(ctx context.Context, p rbac.Principal) ([]models.Namespace, error) {
	if err := rbac.Require(ctx, s.store.DB, p, rbac.Investigate); err != nil {
		return nil, err
	}
	return models.Namespaces(s.store.DB.Read(ctx), p.TenantID)
}

// Explain answers a trial. It is audited as the analyst's, and is no read by the agent.
func (s *Service) Explain(ctx context.Context, p rbac.Principal, trial Trial) (*Explanation, error) {
	access, err := s.admitTrial(ctx, p, trial)
	if err != nil {
		return nil, err
	}
	found, err := s.Find(ctx, access, Query{Text: trial.Question, Limit: shownCandidates})
	if err != nil {
		return nil, err
	}
	withheld, err := s.withheld(ctx, access, trial.Question)
	if err != nil {
		return nil, err
	}
	explanation := &Explanation{Status: found.Status, LexicalOnly: found.LexicalOnly}
	for i, e := range found.Evidence {
		candidate := s.candidate(e.Item, e.Score, "")
		candidate.Conflicting = slices.Contains(found.Conflict, i)
		explanation.Passed = append(explanation.Passed, candidate)
	}
	for _, refused := range slices.Concat(found.refused, withheld) {
		explanation.Refused = append(explanation.Refused, s.candidate(refused.Item, 0, refused.Reason))
	}
	for _, e := range found.lookAlikes[:min(len(found.lookAlikes), shownCandidates/2)] {
		explanation.Refused = append(explanation.Refused, s.candidate(e.Item, e.Score, LookAlike))
	}
	return explanation, s.store.DB.Write(ctx, func(tx *database.Tx) error {
		return audit.Record(tx, p.Did("recall.trial", audit.Target("namespace", access.NamespaceID), "as "+access.AgentID))
	})
}

func (s *Service) admitTrial(ctx context.Context, p rbac.Principal, trial Trial) (*memory.Access, error) {
	namespaces, err := s.Namespaces(ctx, p)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(namespaces, func(namespace models.Namespace) bool { return namespace.Name == trial.Namespace })
	if at < 0 {
		return nil, fault.Invalid("namespace", "Choose one of the listed namespaces.")
	}
	if err := checkQuestion("question", trial.Question, "", 0); err != nil {
		return nil, err
	}
	return s.store.Memory.Admit(ctx, memory.Caller{Principal: p.In(&namespaces[at]), AgentID: trial.Agent, Partition: trial.Partition}, rbac.ReadMemory)
}

// withheld finds what would answer the question but is never proposed to the agent: other agents'
// private entries, and the latest versions that were held or withdrawn.
func (s *Service) withheld(ctx context.Context, access *memory.Access, question string) ([]memory.Refused, error) {
	const latest = 2000
	db := s.store.DB.Read(ctx)
	items, err := memory.Items(access.Fence.Within(db.Table("entries"), "entries").Joins("JOIN versions ON versions.entry_id = entries.id").
		Where("entries.contested OR entries.quarantined").Where("versions.state IN ? AND versions.remedy = ''", []models.VersionState{models.Held, models.Quarantined, models.Reverted}).
		Order("versions.id DESC").Limit(latest))
	if err != nil {
		return nil, err
	}
	documents := make([]index.Document, len(items))
	for i, item := range items {
		documents[i] = documentOf(item)
		documents[i].ID = int64(i)
	}
	withdrawn := index.New()
	withdrawn.Update(nil, documents)
	var matching []memory.Item
	for _, i := range answering(withdrawn, question) {
		matching = append(matching, items[i])
	}
	x, err := s.indexOf(ctx, access.Fence)
	if err != nil {
		return nil, err
	}
	current, err := memory.CurrentItems(db, access.TenantID, answering(x.words, question))
	if err != nil {
		return nil, err
	}
	private := slices.DeleteFunc(current, func(item memory.Item) bool { return item.Version.Shared })
	_, refused, err := access.Pass(ctx, append(matching, private...))
	return refused, err
}

func answering(x *index.Index, question string) (ids []int64) {
	for _, hit := range x.Search(index.Query{Text: question, Everyone: true, Limit: shownCandidates}).Hits {
		if hit.Answers {
			ids = append(ids, hit.ID)
		}
	}
	return ids
}

func (s *Service) candidate(item memory.Item, score float64, reason memory.Reason) Candidate {
	c := Candidate{EntryID: item.Entry.ID, EntityPath: item.Entry.EntityPath, Key: item.Entry.Key, Score: score, Reason: reason}
	// Nothing in an altered row can be trusted to be free of secrets.
	if v := item.Version; s.store.Memory.Intact(item) {
		c.Author, c.Trust, c.Text = v.AgentID, v.Trust, seal.Text(v.Value)
		if v.State == models.Held {
			c.Reason = HeldByPolicy
		}
	}
	return c
}
