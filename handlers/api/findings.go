package api

import (
	"context"
	"net/http"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/standards"
	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type triagedFinding struct {
	ID           int64                  `json:"id"`
	Category     detectors.Category     `json:"category"`
	Type         string                 `json:"type"`
	Title        string                 `json:"title"`
	Severity     string                 `json:"severity"`
	Verification detectors.Verification `json:"verification"`
	Lane         models.Lane            `json:"lane"`
	Status       models.Status          `json:"status"`
	Resolution   models.Resolution      `json:"resolution,omitempty"`
	Held         bool                   `json:"held" doc:"Policy keeps this version from agents."`
	EntryID      int64                  `json:"entry_id"`
	EntityPath   string                 `json:"entity_path"`
	Key          string                 `json:"key"`
	Version      int64                  `json:"version"`
	AgentID      string                 `json:"agent_id"`
	Excerpt      string                 `json:"excerpt" doc:"Redacted."`
	Signals      []detectors.Signal     `json:"signals"`
	OWASP        []string               `json:"owasp,omitempty"`
	CWE          []string               `json:"cwe,omitempty"`
	Occurrences  int64                  `json:"occurrences"`
	Reopened     int64                  `json:"reopened"`
	AssigneeID   int64                  `json:"assignee_id,omitempty"`
	FirstSeen    time.Time              `json:"first_seen"`
	LastSeen     time.Time              `json:"last_seen"`
	ClosedAt     *time.Time             `json:"closed_at"`
	Events       []findingEvent         `json:"events,omitempty" doc:"Notes and changes of status. Lists leave them out."`
}

type findingEvent struct {
	At     time.Time     `json:"at"`
	Actor  string        `json:"actor"`
	Status models.Status `json:"status"`
	Note   string        `json:"note,omitempty"`
}

func triagedFindingOf(f *models.Finding) triagedFinding {
	entries := standards.For(f.Category, f.Type)
	return triagedFinding{
		ID: f.ID, Category: f.Category, Type: f.Type, Title: f.Title, Severity: f.Severity.String(), Verification: f.Verification,
		Lane: f.Lane, Status: f.Status, Resolution: f.Resolution, Held: f.Held,
		EntryID: f.EntryID, EntityPath: f.EntityPath, Key: f.Key, Version: f.VersionNumber, AgentID: f.AgentID,
		Excerpt: f.Excerpt, Signals: append([]detectors.Signal{}, f.Signals.V...),
		OWASP: standards.IDs(entries, standards.OWASP), CWE: standards.IDs(entries, standards.CWE),
		Occurrences: f.Occurrences, Reopened: f.Reopened, AssigneeID: f.AssigneeID,
		FirstSeen: f.FirstSeen.Time(), LastSeen: f.LastSeen.Time(), ClosedAt: f.ClosedAt.OrNil(),
	}
}

type findingList struct {
	Findings   []triagedFinding `json:"findings"`
	Total      int64            `json:"total"`
	NextCursor *string          `json:"next_cursor"`
}

type findingDecision struct {
	Status models.Status `json:"status,omitempty" doc:"open, triaged, resolved, false_positive or suppressed"`
	Note   string        `json:"note,omitempty"`
}

// redactedVersion is an entry in the shape that agents know, with its secrets sealed.
type redactedVersion struct {
	amfs.Entry
	State    models.VersionState `json:"state"`
	AgentID  string              `json:"agent_id"`
	Tampered bool                `json:"tampered,omitempty" doc:"The version fails its signature."`
}

func redactedVersionOf(entry *models.Entry, v *models.Version) redactedVersion {
	sealed := memory.Served{Item: memory.Item{Entry: entry, Version: v}, Value: v.Value}
	return redactedVersion{Entry: amfs.EntryOf(sealed), State: v.State, AgentID: v.AgentID}
}

type findingHistory struct {
	Versions []redactedVersion `json:"versions"`
}

type remedyRequest struct {
	ExpectedVersion int64 `json:"expected_version,omitempty" minimum:"1" doc:"The entry's latest version when you looked. If it has moved, the answer is 409."`
}

type remedyResult struct {
	redactedVersion
	Resolved []int64 `json:"resolved_findings"`
}

type findingRef struct {
	ID int64 `path:"id"`
}

type findingRoutes struct{ triage *triage.Service }

// MountFindings mounts the routes for listing, deciding and remedying findings.
func MountFindings(a *API, service *triage.Service) {
	h := findingRoutes{service}
	route := func(method, path, summary string) Route {
		return Route{Method: method, Path: Security + "/findings" + path, Permission: rbac.Investigate, Summary: summary, Tag: "Findings"}
	}
	Register(a, route(http.MethodGet, "", "List findings, worst first"), h.list)
	Register(a, route(http.MethodGet, "/{id}", "Get a finding"), h.get)
	Register(a, route(http.MethodPatch, "/{id}", "Set a finding's status, or add a note"), h.update)
	Register(a, route(http.MethodGet, "/{id}/history", "List the versions of a finding's entry, redacted"), h.history)
	Register(a, route(http.MethodPost, "/{id}/quarantine", "Take a finding's entry out of every agent's reach"), h.remedy(memory.Quarantine))
	Register(a, route(http.MethodPost, "/{id}/revert", "Bring back the version before the offending edit"), h.remedy(memory.Revert))
	Register(a, route(http.MethodPost, "/{id}/undo", "Take back the entry's quarantine or revert"), h.remedy(memory.Undo))
}

func (h findingRoutes) list(ctx context.Context, p rbac.Principal, in *struct {
	triage.Filter
	Limit  int    `query:"limit" doc:"50 by default, and at most 1000"`
	Cursor string `query:"cursor"`
}) (*Reply[findingList], error) {
	page, err := h.triage.List(ctx, p, in.Filter, in.Cursor, in.Limit)
	list := findingList{Findings: make([]triagedFinding, len(page.Findings)), Total: page.Total.Count}
	for i, f := range page.Findings {
		list.Findings[i] = triagedFindingOf(f)
	}
	if page.Next != "" {
		list.NextCursor = &page.Next
	}
	return &Reply[findingList]{list}, err
}

func (h findingRoutes) get(ctx context.Context, p rbac.Principal, in *findingRef) (*Reply[triagedFinding], error) {
	f, err := h.triage.Get(ctx, p, in.ID)
	if err != nil {
		return nil, err
	}
	events, err := h.triage.Events(ctx, p, in.ID)
	shown := triagedFindingOf(f)
	for _, event := range events {
		shown.Events = append(shown.Events, findingEvent{event.At.Time(), event.Actor, event.ToStatus, event.Note})
	}
	return &Reply[triagedFinding]{shown}, err
}

func (h findingRoutes) update(ctx context.Context, p rbac.Principal, in *struct {
	ID   int64 `path:"id"`
	Body findingDecision
}) (*Reply[triagedFinding], error) {
	if _, err := h.triage.Decide(ctx, p, triage.Selection{IDs: []int64{in.ID}}, triage.Decision(in.Body)); err != nil {
		return nil, err
	}
	return h.get(ctx, p, &findingRef{in.ID})
}

func (h findingRoutes) history(ctx context.Context, p rbac.Principal, in *findingRef) (*Reply[findingHistory], error) {
	c, err := h.triage.Case(ctx, p, in.ID)
	if err != nil {
		return nil, err
	}
	versions := make([]redactedVersion, len(c.In.Versions))
	for i, v := range c.In.Versions {
		versions[i] = redactedVersionOf(c.In.Entry, v)
		versions[i].Tampered = c.In.Tampered[v.ID]
	}
	return &Reply[findingHistory]{findingHistory{versions}}, nil
}

type remedyInput struct {
	ID   int64 `path:"id"`
	Body *remedyRequest
}

func (h findingRoutes) remedy(kind memory.RemedyKind) func(context.Context, rbac.Principal, *remedyInput) (*Reply[remedyResult], error) {
	return func(ctx context.Context, p rbac.Principal, in *remedyInput) (*Reply[remedyResult], error) {
		remedy := memory.Remedy{Kind: kind, FindingID: in.ID}
		if in.Body != nil {
			remedy.Expected = in.Body.ExpectedVersion
		}
		done, err := h.triage.Remediate(ctx, p, remedy)
		if err != nil {
			return nil, err
		}
		result := remedyResult{redactedVersionOf(done.Entry, done.Written), []int64{}}
		for _, f := range done.Resolved {
			result.Resolved = append(result.Resolved, f.ID)
		}
		return &Reply[remedyResult]{result}, nil
	}
}
