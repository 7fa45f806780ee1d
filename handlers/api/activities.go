package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type outcomeRequest struct {
	OutcomeRef      string   `json:"outcome_ref"`
	OutcomeType     string   `json:"outcome_type"`
	CausalEntryKeys []string `json:"causal_entry_keys,omitempty"`
	AgentID         string   `json:"agent_id,omitempty"`
	SessionID       string   `json:"session_id,omitempty"`
}

type outcomeAnswer struct {
	OutcomeRef      string       `json:"outcome_ref"`
	OutcomeType     string       `json:"outcome_type"`
	AffectedEntries int          `json:"affected_entries"`
	Entries         []amfs.Entry `json:"entries"`
}

type storedOutcome struct {
	OutcomeRef       string    `json:"outcome_ref"`
	OutcomeType      string    `json:"outcome_type"`
	CausalEntryKeys  []string  `json:"causal_entry_keys"`
	CausalConfidence float64   `json:"causal_confidence"`
	CommittedAt      time.Time `json:"committed_at"`
	AgentID          string    `json:"agent_id"`
}

type outcomeList struct {
	Outcomes []storedOutcome `json:"outcomes"`
}

// traceAuthor is the part of a trace that says who sent it.
type traceAuthor struct {
	AgentID   string `json:"agent_id,omitempty"`
	SessionID string `json:"session_id,omitempty"`
}

type traceList struct {
	Traces     []json.RawMessage `json:"traces"`
	NextCursor *string           `json:"next_cursor"`
	HasMore    bool              `json:"has_more"`
}

type activityRoutes struct{ memory *memory.Service }

// MountActivities mounts the routes by which agents tell what they did with what they read.
func MountActivities(a *API, store *memory.Service) {
	r := activityRoutes{store}
	a.Raw(Route{Method: http.MethodPost, Path: V1 + "/outcomes", Permission: rbac.WriteMemory, Summary: "Record how a task ended", Tag: "Memory",
		Request: outcomeRequest{}, Response: outcomeAnswer{}}, r.recordOutcome)
	a.Raw(Route{Method: http.MethodPost, Path: V1 + "/traces", Permission: rbac.WriteMemory, Summary: "Record a decision trace", Tag: "Memory",
		Request: traceAuthor{}, Response: traceAuthor{}}, r.recordTrace)
	a.Raw(reading("/outcomes", "List outcomes", outcomeList{}, "entity_path", "since", "limit"), r.outcomes)
	a.Raw(reading("/traces", "List traces", traceList{}, "entity_path", "agent_id", "outcome_type", "since", "until", "limit", "offset", "cursor"), r.traces)
	a.Raw(reading("/traces/{id}", "Get a trace", traceAuthor{}), r.trace)
}

func (r activityRoutes) recordOutcome(c echo.Context, p rbac.Principal) error {
	var request outcomeRequest
	body, err := handlers.ReadBody(c)
	if err = cmp.Or(err, Unmarshal(body, &request)); err != nil {
		return err
	}
	affected, served, err := r.memory.RecordOutcome(c.Request().Context(), Caller(c, p, request.AgentID, request.SessionID),
		memory.Outcome{Ref: request.OutcomeRef, Type: request.OutcomeType, Cites: request.CausalEntryKeys, Body: body})
	if err != nil {
		return err
	}
	return answer(c, outcomeAnswer{r.memory.CleanName(request.OutcomeRef), request.OutcomeType, affected, amfs.EntriesOf(served)})
}

func (r activityRoutes) recordTrace(c echo.Context, p rbac.Principal) error {
	var author traceAuthor
	body, err := handlers.ReadBody(c)
	if err = cmp.Or(err, Unmarshal(body, &author)); err != nil {
		return err
	}
	trace, err := r.memory.RecordTrace(c.Request().Context(), Caller(c, p, author.AgentID, author.SessionID), body)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, trace)
}

func activityQuery(c echo.Context) (memory.ActivityQuery, error) {
	query := queryReader{Context: c}
	asked := memory.ActivityQuery{
		EntityPath: c.QueryParam("entity_path"), AgentID: c.QueryParam("agent_id"), OutcomeType: c.QueryParam("outcome_type"),
		Since: query.time("since"), Until: query.time("until"), Limit: query.count("limit"), Offset: query.count("offset"), Before: int64(query.count("cursor")),
	}
	return asked, query.err
}

func (r activityRoutes) outcomes(c echo.Context, p rbac.Principal) error {
	query, err := activityQuery(c)
	if err != nil {
		return err
	}
	activities, err := r.memory.Outcomes(c.Request().Context(), Caller(c, p, "", ""), query)
	if err != nil {
		return err
	}
	list := outcomeList{make([]storedOutcome, len(activities))}
	for i, activity := range activities {
		outcome := storedOutcome{CausalConfidence: 1}
		// A field of another type than expected keeps its default.
		_ = json.Unmarshal(activity.Body, &outcome)
		outcome.CausalEntryKeys = append([]string{}, outcome.CausalEntryKeys...)
		outcome.OutcomeRef, outcome.OutcomeType, outcome.AgentID, outcome.CommittedAt = activity.OutcomeRef, activity.OutcomeType, activity.AgentID, activity.CreatedAt.Time()
		list.Outcomes[i] = outcome
	}
	return answer(c, list)
}

func (r activityRoutes) traces(c echo.Context, p rbac.Principal) error {
	query, err := activityQuery(c)
	if err != nil {
		return err
	}
	activities, more, err := r.memory.Traces(c.Request().Context(), Caller(c, p, "", ""), query)
	if err != nil {
		return err
	}
	list := traceList{Traces: make([]json.RawMessage, len(activities)), HasMore: more}
	for i, activity := range activities {
		list.Traces[i] = activity.Body
	}
	if more {
		list.NextCursor = new(strconv.FormatInt(activities[len(activities)-1].ID, 10))
	}
	return answer(c, list)
}

func (r activityRoutes) trace(c echo.Context, p rbac.Principal) error {
	trace, err := r.memory.Trace(c.Request().Context(), Caller(c, p, "", ""), c.Param("id"))
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, trace)
}
