package memory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A trace is the JSON object in which an agent tells how it came to a decision. Fields that are not
// known here are kept. The copies of cited values are not: they would be a way around the gate, so
// they are filled in from the versions when the trace is read.

const (
	traceExists = "TRACE_EXISTS"
	citedField  = "causal_entries"
)

// RecordTrace stores a trace, and returns it as sent, completed and with its secrets masked.
// Sending one again changes nothing, and another trace under its id is refused.
func (s *Service) RecordTrace(ctx context.Context, caller Caller, trace []byte) ([]byte, error) {
	a, err := s.Admit(ctx, caller, rbac.WriteMemory)
	if err != nil {
		return nil, err
	}
	if trace, err = s.checkJSON("The trace", trace); err != nil {
		return nil, err
	}
	sent := gjson.ParseBytes(trace)
	if !sent.IsObject() {
		return nil, fault.Invalid("body", "A trace is a JSON object.")
	}
	activity := &models.Activity{
		Kind: models.TraceActivity, TraceID: cmp.Or(sent.Get("id").String(), uuid.NewString()),
		OutcomeRef: sent.Get("outcome_ref").String(), OutcomeType: sent.Get("outcome_type").String(),
	}
	if err := s.checkNames(name{"id", activity.TraceID}); err != nil {
		return nil, err
	}
	createdAt := cmp.Or(sent.Get("created_at").String(), time.Now().UTC().Format(time.RFC3339Nano))
	for _, field := range []name{{"id", activity.TraceID}, {"agent_id", a.AgentID}, {"session_id", a.SessionID}, {"created_at", createdAt}} {
		if trace, err = sjson.SetBytes(trace, field.field, field.text); err != nil {
			return nil, err
		}
	}
	items, err := a.resolve(ctx, citationsOf(trace))
	if err != nil {
		return nil, err
	}
	activity.Body, err = editCited(trace, func(i int, cited []byte) ([]byte, error) {
		if items[i].Entry == nil {
			return cited, nil
		}
		cited, err := sjson.SetBytes(cited, "version", items[i].Version.Number)
		if err != nil {
			return nil, err
		}
		return sjson.SetRawBytes(cited, "value", []byte("null"))
	})
	if err == nil {
		err = a.storeActivity(ctx, activity, distinct(items))
	}
	if refusal := fault.From(err); refusal != nil && refusal.Code == traceExists {
		stored, lookup := a.traceWithID(ctx, activity.TraceID)
		if lookup != nil || len(stored) > 0 && bytes.Equal(asSent(stored[0].Body), asSent(activity.Body)) {
			err = lookup
		}
	}
	if err != nil {
		return nil, err
	}
	return s.Scrub(trace), nil
}

// asSent is a stored trace without what the server fills in, which a retry may find changed.
func asSent(trace []byte) []byte {
	trace, _ = editCited(trace, func(_ int, cited []byte) ([]byte, error) {
		return []byte(gjson.GetBytes(cited, "[entity_path,key]").Raw), nil
	})
	for _, field := range []string{"created_at", "session_id"} {
		trace, _ = sjson.DeleteBytes(trace, field) // fails only on a malformed path
	}
	// The ids of its masks depend on those fields too.
	trace = bytes.Clone(trace)
	for _, bounds := range seal.Placeholders(trace) {
		clear(trace[bounds[0]:bounds[1]])
	}
	return trace
}

func (a *Access) traceWithID(ctx context.Context, id string) ([]*models.Activity, error) {
	return database.Find[models.Activity](a.Fence.Within(a.s.db.Read(ctx), "activities").Where("trace_id = ? AND trace_id <> ''", id))
}

func citedIn(trace []byte) []gjson.Result {
	if list := gjson.GetBytes(trace, citedField); list.IsArray() {
		return list.Array()
	}
	return nil
}

func citationsOf(trace []byte) (cites []citation) {
	for _, cited := range citedIn(trace) {
		cites = append(cites, citation{[]Name{{cited.Get("entity_path").String(), cited.Get("key").String()}}, cited.Get("version").Int()})
	}
	return cites
}

func editCited(trace []byte, edit func(i int, cited []byte) ([]byte, error)) ([]byte, error) {
	edited := []json.RawMessage{}
	for i, cited := range citedIn(trace) {
		one, err := edit(i, []byte(cited.Raw))
		if err != nil {
			return nil, err
		}
		edited = append(edited, one)
	}
	return sjson.SetBytes(trace, citedField, edited)
}

// Traces lists the traces of a caller's namespace, and says whether there are more.
func (s *Service) Traces(ctx context.Context, caller Caller, query ActivityQuery) (traces []*models.Activity, more bool, err error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err != nil {
		return nil, false, err
	}
	if traces, more, err = a.activities(ctx, models.TraceActivity, query); err != nil {
		return nil, false, err
	}
	return traces, more, a.fillCited(ctx, traces)
}

// Trace returns one trace of a caller's namespace.
func (s *Service) Trace(ctx context.Context, caller Caller, id string) ([]byte, error) {
	a, err := s.Admit(ctx, caller, rbac.ReadMemory)
	if err = cmp.Or(err, s.checkSpelling(name{"id", id})); err != nil {
		return nil, err
	}
	traces, err := a.traceWithID(ctx, id)
	if err != nil || len(traces) == 0 {
		return nil, cmp.Or(err, error(fault.NotFound("trace")))
	}
	err = a.fillCited(ctx, traces)
	return traces[0].Body, err
}

// fillCited puts into traces the cited values that pass the gate.
func (a *Access) fillCited(ctx context.Context, traces []*models.Activity) error {
	var given []Served
	for _, trace := range traces {
		served, err := a.passAll(ctx, a.s.db.Read(ctx).Table("citations").Where("citations.activity_id = ?", trace.ID).
			Joins("JOIN versions ON versions.id = citations.version_id JOIN entries ON entries.id = versions.entry_id"))
		if err != nil {
			return err
		}
		cites := citationsOf(trace.Body)
		trace.Body, err = editCited(trace.Body, func(i int, cited []byte) ([]byte, error) {
			at := slices.IndexFunc(served, func(one Served) bool {
				return cites[i].number == one.Version.Number && cites[i].readings[0] == Name{one.Entry.EntityPath, one.Entry.Key}
			})
			if at < 0 {
				return cited, nil
			}
			return sjson.SetRawBytes(cited, "value", served[at].Value)
		})
		if err != nil {
			return err
		}
		given = append(given, served...)
	}
	return a.recordList(given)
}
