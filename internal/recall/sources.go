package recall

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

const (
	mostSources = 200
	// mostRecords is how much of one source a read gives: all of any note.
	mostRecords = 2500
)

// The states of a source.
const (
	searchable = "searchable"
	failed     = "failed"
	notFound   = "not_found"
)

// A ReadRequest asks for whole sources.
type ReadRequest struct {
	ReadTokens []ReadToken `json:"read_tokens,omitempty" jsonschema:"Tokens from recall's evidence_refs."`
	SourceIDs  []string    `json:"source_ids,omitempty" jsonschema:"Ids of sources."`
	Asker
}

// SourceTexts answers a ReadRequest.
type SourceTexts struct {
	Sources []SourceText `json:"sources"`
	// NotFound are the tokens and ids that gave nothing.
	NotFound []string `json:"not_found"`
}

// A SourceText is the records of a source that pass the gate, joined.
type SourceText struct {
	SourceID string `json:"source_id"`
	Text     string `json:"text"`
	Records  int    `json:"records"`
	// Partial says that the source is too long to give whole.
	Partial bool `json:"partial,omitempty"`
}

// Read gives a caller the text of sources.
func (s *Service) Read(ctx context.Context, caller memory.Caller, request ReadRequest) (*SourceTexts, error) {
	access, err := s.admit(ctx, caller, request.Asker, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	if count := len(request.ReadTokens) + len(request.SourceIDs); count == 0 {
		return nil, fault.Invalid("source_ids", "Give read_tokens or source_ids.")
	} else if count > mostSources {
		return nil, fault.TooLarge("source_ids", "Read at most %d sources at a time.", mostSources)
	}
	texts := &SourceTexts{Sources: []SourceText{}, NotFound: []string{}}
	var given []memory.Served
	read := func(asked, sourceID string, near int64) error {
		if slices.ContainsFunc(texts.Sources, func(source SourceText) bool { return source.SourceID == sourceID }) {
			return nil
		}
		served, partial, err := s.recordsOf(ctx, access, sourceID, near, mostRecords)
		if len(served) == 0 {
			texts.NotFound = append(texts.NotFound, asked)
			return err
		}
		texts.Sources, given = append(texts.Sources, SourceText{sourceID, joined(served), len(served), partial}), append(given, served...)
		return err
	}
	for _, token := range request.ReadTokens {
		var v models.Version
		if id, ok := s.openToken(access.Fence, token, time.Now()); ok {
			err = s.store.DB.Read(ctx).Select("entry_id", "source_id").Where("id = ?", id).Find(&v).Error
		}
		if err == nil {
			err = read(string(token), v.SourceID, v.EntryID)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, id := range request.SourceIDs {
		if err := read(id, id, 0); err != nil {
			return nil, err
		}
	}
	return texts, access.Record(given, 0)
}

// ofSource starts a query on a source's versions within the caller's fence.
func (s *Service) ofSource(ctx context.Context, access *memory.Access, sourceID string) *gorm.DB {
	if !utf8.ValidString(sourceID) || strings.Contains(sourceID, "\x00") {
		sourceID = ""
	}
	// CROSS JOIN makes SQLite start from the source.
	query := s.store.DB.Read(ctx).Table("versions CROSS JOIN entries").Where("entries.id = versions.entry_id AND versions.source_id = ?", sourceID)
	return access.Fence.Within(query, "entries")
}

// recordsOf passes a source's records through the gate: of more than most, those around an entry.
func (s *Service) recordsOf(ctx context.Context, access *memory.Access, sourceID string, near int64, most int) (served []memory.Served, partial bool, err error) {
	var ids []int64
	err = access.Visible(s.ofSource(ctx, access, sourceID)).Where("entries.current_version_id = versions.id").Pluck("entries.id", &ids).Error
	if err != nil {
		return nil, false, err
	}
	slices.Sort(ids)
	if partial = len(ids) > most; partial {
		middle, _ := slices.BinarySearch(ids, near)
		ids = ids[min(max(0, middle-most/2), len(ids)-most):][:most]
	}
	items, err := memory.CurrentItems(s.store.DB.Read(ctx), access.TenantID, ids)
	if err != nil {
		return nil, false, err
	}
	served, _, err = access.Pass(ctx, items)
	return served, partial, err
}

func joined(records []memory.Served) string {
	var text strings.Builder
	for i, record := range records {
		// The parts of a note keep the space that was between them.
		if i > 0 && (!isNote(record.Entry) || noteOf(record.Entry.Key) != noteOf(records[i-1].Entry.Key)) {
			text.WriteString("\n\n")
		}
		text.WriteString(seal.Text(record.Value))
	}
	return text.String()
}

// noteOf is the start of a key, which the parts of a note share.
func noteOf(key string) string { return key[:min(len(key), len(noteKey)+requestDigits)] }

// A StatusRequest asks whether sources can be recalled. A write can be at once, so nothing waits.
type StatusRequest struct {
	SourceIDs []string `json:"source_ids,omitempty" jsonschema:"Ids of sources. Leave out to learn how much is stored."`
	Asker
}

// SourceStates answers a StatusRequest.
type SourceStates struct {
	States     map[string]SourceState `json:"states"`
	Generation int64                  `json:"generation"`
	// Entries counts what the caller can read. It is given when no source is named.
	Entries *int64 `json:"entries,omitempty"`
}

// A SourceState says whether a source can be recalled.
type SourceState struct {
	State  string `json:"state" enum:"searchable,failed,not_found"`
	Reason string `json:"reason,omitempty"`
}

// Status tells a caller the state of sources.
func (s *Service) Status(ctx context.Context, caller memory.Caller, request StatusRequest) (*SourceStates, error) {
	access, err := s.admit(ctx, caller, request.Asker, rbac.ReadMemory)
	if err != nil {
		return nil, err
	}
	states := &SourceStates{States: map[string]SourceState{}, Generation: access.Fence.Generation}
	switch count := len(request.SourceIDs); {
	case count > memory.MostResults:
		return nil, fault.TooLarge("source_ids", "Ask about at most %d sources at a time.", memory.MostResults)
	case count == 0:
		states.Entries = new(int64)
		err = access.Visible(s.store.DB.Read(ctx).Table("entries").Joins(memory.JoinCurrent)).Count(states.Entries).Error
	}
	for _, id := range request.SourceIDs {
		if states.States[id], err = s.stateOf(ctx, access, id); err != nil {
			break
		}
	}
	return states, err
}

func (s *Service) stateOf(ctx context.Context, access *memory.Access, sourceID string) (SourceState, error) {
	const sample = 10
	if served, _, err := s.recordsOf(ctx, access, sourceID, 0, sample); err != nil || len(served) > 0 {
		return SourceState{State: searchable}, err
	}
	var withheld int64
	err := s.ofSource(ctx, access, sourceID).Where("versions.state IN ?", []models.VersionState{models.Held, models.Quarantined}).
		Where("versions.shared OR versions.agent_id = ?", access.AgentID).Count(&withheld).Error
	if withheld > 0 {
		return SourceState{failed, "quarantined"}, err
	}
	return SourceState{State: notFound}, err
}
