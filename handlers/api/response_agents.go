package api

import (
	"context"
	"net/http"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type agentFigures struct {
	AgentID   string           `json:"agent_id"`
	Writes    int64            `json:"writes"`
	Reads     int64            `json:"reads"`
	Partial   bool             `json:"partial" doc:"Counting stopped early: the figures are at least these."`
	Findings  int64            `json:"findings" doc:"Active ones above info."`
	LastWrite *time.Time       `json:"last_write"`
	Overwrote []agentOverwrite `json:"overwrote"`
}

type agentOverwrite struct {
	AgentID string `json:"agent_id"`
	Times   int64  `json:"times"`
}

func agentFiguresOf(a *respond.Agent) agentFigures {
	overwrote := shownAs(a.Overwrote, func(o respond.Overwritten) agentOverwrite { return agentOverwrite{o.AgentID, o.Times} })
	return agentFigures{a.ID, a.Writes.Count, a.Reads.Count, a.Writes.More || a.Reads.More || a.RecentOnly, a.Findings, a.LastWriteAt.OrNil(), overwrote}
}

type agentRoster struct {
	Agents []agentFigures `json:"agents"`
	Total  int64          `json:"total"`
}

type agentRef struct {
	AgentID string `json:"agent_id"`
}

type revokedAgentKeys struct {
	Revoked []string `json:"revoked" doc:"The keys' names."`
}

type agentRevertRequest struct {
	AgentID string `json:"agent_id"`
	Since   string `json:"since" doc:"A time or a date, UTC unless it names a zone."`
	DryRun  bool   `json:"dry_run,omitempty"`
}

type agentRevert struct {
	ResponseID  int64             `json:"response_id,omitempty" doc:"For POST /responses/{id}/undo."`
	Reverted    int               `json:"reverted"`
	Quarantined int               `json:"quarantined" doc:"Entries with no earlier value to go back to."`
	Kept        int               `json:"kept" doc:"Entries where a later edit stands."`
	More        bool              `json:"more" doc:"There are more entries. Unless this was a dry run, send the request again."`
	Steps       []agentRevertStep `json:"steps,omitempty" doc:"Only for a dry run."`
}

type agentRevertStep struct {
	Suspect versionRef        `json:"suspect"`
	Action  memory.RemedyKind `json:"action" enum:"revert,quarantine,keep"`
	Lingers bool              `json:"lingers" doc:"The value that agents get afterwards still holds the agent's text."`
}

// MountAgents mounts the routes for agents. A name travels in the body, as it may hold any character.
func MountAgents(a *API, service *respond.Service, keys *access.Service) {
	Register(a, responseRoute(http.MethodGet, "/agents", "List agents, riskiest first"),
		func(ctx context.Context, p rbac.Principal, in *struct {
			Search string `query:"q" doc:"Part of a name."`
			Offset int    `query:"offset" doc:"A page holds 50."`
		}) (*Reply[agentRoster], error) {
			roster, err := service.Agents(ctx, p, in.Search, in.Offset)
			return &Reply[agentRoster]{agentRoster{shownAs(roster.Agents, agentFiguresOf), roster.Total.Count}}, err
		})
	Register(a, responseRoute(http.MethodPost, "/agents/revoke-keys", "Revoke an agent's API keys"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body agentRef }) (*Reply[revokedAgentKeys], error) {
			if err := respond.CheckAgent(in.Body.AgentID); err != nil {
				return nil, err
			}
			revoked, err := keys.RevokeAgentKeys(ctx, p, in.Body.AgentID)
			return &Reply[revokedAgentKeys]{revokedAgentKeys{shownAs(revoked, func(key *models.APIKey) string { return key.Name })}}, err
		})
	Register(a, responseRoute(http.MethodPost, "/agents/revert", "Revert what an agent wrote since a time"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body agentRevertRequest }) (*Reply[agentRevert], error) {
			since, err := amfs.ParseTime("since", in.Body.Since)
			if err != nil {
				return nil, err
			}
			compromise := respond.Compromise{AgentID: in.Body.AgentID, Since: since}
			if !in.Body.DryRun {
				done, err := service.RevertAgent(ctx, p, compromise)
				return &Reply[agentRevert]{agentRevert{done.Response.ID, done.Reverted, done.Quarantined, done.Kept, done.More, nil}}, err
			}
			plan, err := service.PlanRevert(ctx, p, compromise)
			steps := shownAs(plan.Steps, func(step respond.Step) agentRevertStep {
				return agentRevertStep{versionRefOf(memory.Item{Entry: step.Entry, Version: step.Suspect}), step.Action, step.Lingers}
			})
			return &Reply[agentRevert]{agentRevert{0, plan.Count(memory.Revert), plan.Count(memory.Quarantine), plan.Count(respond.Keep), plan.More, steps}}, err
		})
}
