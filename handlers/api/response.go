package api

import (
	"context"
	"net/http"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type versionRef struct {
	EntryID    int64  `json:"entry_id"`
	EntityPath string `json:"entity_path"`
	Key        string `json:"key"`
	Version    int64  `json:"version"`
}

func versionRefOf(item memory.Item) versionRef {
	return versionRef{item.Entry.ID, item.Entry.EntityPath, item.Entry.Key, item.Version.Number}
}

type blastRadius struct {
	Origins  []radiusWrite   `json:"origins" doc:"The affected versions of the entry itself."`
	Readers  []radiusReader  `json:"readers"`
	Writes   []radiusWrite   `json:"writes"`
	Outcomes []radiusOutcome `json:"outcomes" doc:"Outcomes and traces."`
	CutOffs  []string        `json:"cut_offs" doc:"What was left unexplored. Empty if the radius is whole."`
}

type radiusReader struct {
	AgentID   string    `json:"agent_id"`
	Hop       int       `json:"hop"`
	Tainted   bool      `json:"tainted" doc:"It was given the origin's text."`
	Reads     int64     `json:"reads"`
	FirstRead time.Time `json:"first_read"`
	LastRead  time.Time `json:"last_read"`
}

type radiusWrite struct {
	EntryID    int64               `json:"entry_id"`
	EntityPath string              `json:"entity_path"`
	Key        string              `json:"key"`
	Version    int64               `json:"version"`
	State      models.VersionState `json:"state"`
	AgentID    string              `json:"agent_id"`
	WrittenAt  time.Time           `json:"written_at"`
	Hop        int                 `json:"hop"`
	Link       respond.Link        `json:"link,omitempty" enum:"copied,cited,followed"`
	Tainted    bool                `json:"tainted" doc:"It holds the origin's text."`
	Inferred   bool                `json:"inferred" doc:"Only the clock ties it to the read, as no session was named."`
	Source     *versionRef         `json:"source,omitempty" doc:"What its agent had read."`
}

func radiusWriteOf(w *respond.Write) radiusWrite {
	v := w.Version
	shown := radiusWrite{w.Entry.ID, w.Entry.EntityPath, w.Entry.Key, v.Number, v.State, v.AgentID, v.WrittenAt.Time(), w.Hop, w.Link, w.Tainted, w.Inferred, nil}
	if w.Source != nil {
		shown.Source = new(versionRefOf(w.Source.Item))
	}
	return shown
}

type radiusOutcome struct {
	Kind        string       `json:"kind" enum:"outcome,trace"`
	OutcomeRef  string       `json:"outcome_ref"`
	OutcomeType string       `json:"outcome_type"`
	TraceID     string       `json:"trace_id,omitempty"`
	AgentID     string       `json:"agent_id"`
	CreatedAt   time.Time    `json:"created_at"`
	Hop         int          `json:"hop"`
	Link        respond.Link `json:"link" enum:"cited,followed"`
	Inferred    bool         `json:"inferred"`
	Source      versionRef   `json:"source"`
}

// shownAs maps a list for JSON, where an empty one is not null.
func shownAs[T, Shown any](all []T, show func(T) Shown) []Shown {
	shown := make([]Shown, len(all))
	for i, one := range all {
		shown[i] = show(one)
	}
	return shown
}

func blastRadiusOf(r *respond.Radius) blastRadius {
	return blastRadius{
		Origins: shownAs(r.Origins, radiusWriteOf), Writes: shownAs(r.Writes, radiusWriteOf), CutOffs: append([]string{}, r.CutOffs...),
		Readers: shownAs(r.Readers(), func(r *respond.Reader) radiusReader {
			return radiusReader{r.AgentID, r.Hop, r.Tainted, r.Reads, r.FirstAt.Time(), r.LastAt.Time()}
		}),
		Outcomes: shownAs(r.Outcomes, func(o *respond.Outcome) radiusOutcome {
			return radiusOutcome{o.Kind, o.OutcomeRef, o.OutcomeType, o.TraceID, o.AgentID, o.CreatedAt.Time(), o.Hop(), o.Link, o.Inferred, versionRefOf(o.Source.Item)}
		}),
	}
}

type containRequest struct {
	ExpectedVersion int64   `json:"expected_version,omitempty" minimum:"1" doc:"The origin's latest version when you looked. If it has moved, the answer is 409."`
	Include         []int64 `json:"include,omitempty" doc:"Ids of other entries in the radius to quarantine too."`
	DryRun          bool    `json:"dry_run,omitempty" doc:"Say what would be written, and change nothing."`
}

type containment struct {
	ResponseID  int64             `json:"response_id,omitempty" doc:"For POST /responses/{id}/undo."`
	Quarantined []redactedVersion `json:"quarantined"`
	Resolved    []int64           `json:"resolved_findings"`
	CutOffs     []string          `json:"cut_offs"`
}

type undoneResponse struct {
	Restored int64 `json:"restored"`
	Skipped  int64 `json:"skipped" doc:"Entries that had changed since."`
}

type radiusInput struct {
	ID      int64 `path:"id"`
	Version int64 `query:"version" doc:"For an entry, the bad version. By default the current one."`
}

type containInput struct {
	ID      int64 `path:"id"`
	Version int64 `query:"version" doc:"For an entry, the bad version. By default the current one."`
	Body    *containRequest
}

func responseRoute(method, path, summary string) Route {
	return Route{Method: method, Path: Security + path, Permission: rbac.Investigate, Summary: summary, Tag: "Response"}
}

// MountResponse mounts the routes for blast radius and containment.
func MountResponse(a *API, service *respond.Service) {
	mountRadius(a, service, "/findings/{id}", "a finding", func(id, _ int64) respond.Subject { return respond.Subject{FindingID: id} })
	mountRadius(a, service, "/entries/{id}", "an entry", func(id, version int64) respond.Subject { return respond.Subject{EntryID: id, Version: version} })
	Register(a, responseRoute(http.MethodPost, "/responses/{id}/undo", "Take back a containment, or the revert of an agent's writes"),
		func(ctx context.Context, p rbac.Principal, in *findingRef) (*Reply[undoneResponse], error) {
			restored, skipped, err := service.Undo(ctx, p, in.ID)
			return &Reply[undoneResponse]{undoneResponse{restored, skipped}}, err
		})
}

func mountRadius(a *API, service *respond.Service, path, what string, subject func(id, version int64) respond.Subject) {
	Register(a, responseRoute(http.MethodGet, path+"/blast-radius", "Trace the blast radius of "+what),
		func(ctx context.Context, p rbac.Principal, in *radiusInput) (*Reply[blastRadius], error) {
			r, err := service.Radius(ctx, p, subject(in.ID, in.Version))
			if err != nil {
				return nil, err
			}
			return &Reply[blastRadius]{blastRadiusOf(r)}, nil
		})
	Register(a, responseRoute(http.MethodPost, path+"/contain", "Quarantine the origin and the copies of "+what),
		func(ctx context.Context, p rbac.Principal, in *containInput) (*Reply[containment], error) {
			var choice respond.Choice
			if in.Body != nil {
				choice = respond.Choice{Expected: in.Body.ExpectedVersion, Also: in.Body.Include, DryRun: in.Body.DryRun}
			}
			c, err := service.Contain(ctx, p, subject(in.ID, in.Version), choice)
			if err != nil {
				return nil, err
			}
			result := containment{ResponseID: c.Response.ID, Resolved: []int64{}, CutOffs: append([]string{}, c.Radius.CutOffs...)}
			for _, done := range c.Remediations {
				result.Quarantined = append(result.Quarantined, redactedVersionOf(done.Entry, done.Written))
				for _, f := range done.Resolved {
					result.Resolved = append(result.Resolved, f.ID)
				}
			}
			return &Reply[containment]{result}, nil
		})
}
