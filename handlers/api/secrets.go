package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/credentials"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type knownSecret struct {
	ID         string            `json:"id" doc:"A keyed hash. The secret itself is never returned."`
	Type       string            `json:"type"`
	Title      string            `json:"title"`
	Severity   string            `json:"severity"`
	HowTo      string            `json:"how_to_rotate"`
	FirstSeen  time.Time         `json:"first_seen"`
	Liveness   models.Liveness   `json:"liveness" enum:"unchecked,live,dead,probably_dead,unknown"`
	CheckedAt  *time.Time        `json:"checked_at"`
	CheckNote  string            `json:"check_note,omitempty"`
	RotatedAt  *time.Time        `json:"rotated_at"`
	Removed    bool              `json:"removed" doc:"No entry's current version holds it."`
	Entries    int64             `json:"entries"`
	Versions   int64             `json:"versions"`
	Copies     []secretCopy      `json:"copies"`
	Recipients []secretRecipient `json:"recipients" doc:"A list leaves out those who got only the placeholder."`
	Partial    bool              `json:"partial" doc:"There may be more copies or recipients than these."`
}

type secretCopy struct {
	EntryID    int64     `json:"entry_id"`
	Namespace  string    `json:"namespace"`
	EntityPath string    `json:"entity_path"`
	Key        string    `json:"key"`
	Version    int64     `json:"version"`
	AgentID    string    `json:"agent_id"`
	Source     string    `json:"source,omitempty" doc:"Where it was imported from."`
	Current    bool      `json:"current"`
	WrittenAt  time.Time `json:"written_at"`
}

type secretRecipient struct {
	AgentID  string    `json:"agent_id"`
	Exposed  bool      `json:"exposed" doc:"It may have got the secret itself, not only its placeholder."`
	Reads    int64     `json:"reads"`
	LastRead time.Time `json:"last_read"`
}

func knownSecretOf(s *credentials.Secret) knownSecret {
	return knownSecret{
		ID: s.ID, Type: s.Type, Title: s.Info().Title, Severity: s.Severity.String(), HowTo: s.Info().Advice, FirstSeen: s.FirstSeen.Time(),
		Liveness: cmp.Or(s.Liveness, "unchecked"), CheckedAt: s.CheckedAt.OrNil(), CheckNote: s.Note, RotatedAt: s.RotatedAt.OrNil(),
		Removed: s.Current == 0, Entries: s.Entries, Versions: s.Versions, Partial: s.Partial,
		Copies: shownAs(s.Copies, func(c credentials.Copy) secretCopy {
			return secretCopy{c.EntryID, c.Namespace, c.EntityPath, c.Key, c.Number, c.AgentID, c.Origin, c.Current, c.SeenAt.Time()}
		}),
		Recipients: shownAs(s.Recipients, func(r *credentials.Recipient) secretRecipient {
			return secretRecipient{r.AgentID, r.Exposed, r.Reads, r.LastAt.Time()}
		}),
	}
}

type secretList struct {
	Secrets []knownSecret `json:"secrets"`
	Total   int64         `json:"total"`
}

type secretRef struct {
	ID string `path:"id"`
}

type secretChange struct {
	Rotated bool `json:"rotated"`
}

// MountSecrets mounts the routes for the inventory of secrets.
func MountSecrets(a *API, service *credentials.Service) {
	route := func(method, path, summary string) Route {
		return Route{Method: method, Path: Security + "/secrets" + path, Permission: rbac.Investigate, Summary: summary, Tag: "Secrets"}
	}
	get := func(ctx context.Context, p rbac.Principal, in *secretRef) (*Reply[knownSecret], error) {
		dossier, err := service.Get(ctx, p, in.ID)
		if err != nil {
			return nil, err
		}
		return &Reply[knownSecret]{knownSecretOf(dossier.Secret)}, nil
	}
	Register(a, route(http.MethodGet, "", "List secrets, live ones first"), func(ctx context.Context, p rbac.Principal, in *struct {
		Rotated bool `query:"rotated" doc:"List those that were rotated, in place of those that were not."`
		Offset  int  `query:"offset" doc:"A page holds 50."`
	}) (*Reply[secretList], error) {
		inventory, err := service.List(ctx, p, in.Rotated, in.Offset)
		return &Reply[secretList]{secretList{shownAs(inventory.Secrets, knownSecretOf), inventory.Of(in.Rotated)}}, err
	})
	Register(a, route(http.MethodGet, "/{id}", "Get a secret's copies and recipients"), get)
	Register(a, route(http.MethodPatch, "/{id}", "Mark a secret rotated, or take that back"), func(ctx context.Context, p rbac.Principal, in *struct {
		ID   string `path:"id"`
		Body secretChange
	}) (*Reply[knownSecret], error) {
		if err := service.SetRotated(ctx, p, in.ID, in.Body.Rotated); err != nil {
			return nil, err
		}
		return get(ctx, p, &secretRef{in.ID})
	})
	check := route(http.MethodPost, "/{id}/check", "Have a key checked at its vendor's next turn")
	check.Status = http.StatusAccepted
	Register(a, check, func(ctx context.Context, p rbac.Principal, in *secretRef) (*Reply[knownSecret], error) {
		if err := service.Check(ctx, p, in.ID); err != nil {
			return nil, err
		}
		return get(ctx, p, in)
	})
}
