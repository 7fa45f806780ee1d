package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// ruleFields are a rule's fields in a request. Those left out keep their value or default.
type ruleFields struct {
	Name       *string         `json:"name,omitempty"`
	Kind       *string         `json:"kind,omitempty" doc:"regex, keyword, entropy or condition"`
	Severity   *string         `json:"severity,omitempty" doc:"critical, high, medium (the default), low or info"`
	Scope      *string         `json:"scope,omitempty" doc:"A glob of entity paths. The default is **."`
	Action     *rules.Action   `json:"action,omitempty" doc:"flag (the default), mask, quarantine or block"`
	Enabled    *bool           `json:"enabled,omitempty"`
	Pattern    *string         `json:"pattern,omitempty"`
	Keywords   []string        `json:"keywords,omitempty"`
	MinEntropy *float64        `json:"min_entropy,omitempty"`
	Conditions []ruleCondition `json:"conditions,omitempty"`
}

type ruleCondition struct {
	Field string          `json:"field"`
	Op    string          `json:"op"`
	Value json.RawMessage `json:"value"`
}

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func (f ruleFields) apply(rule *rules.Rule) (err error) {
	setIfGiven(&rule.Name, f.Name)
	setIfGiven(&rule.Kind, f.Kind)
	setIfGiven(&rule.Scope, f.Scope)
	setIfGiven(&rule.Action, f.Action)
	setIfGiven(&rule.Pattern, f.Pattern)
	setIfGiven(&rule.MinEntropy, f.MinEntropy)
	if f.Enabled != nil {
		rule.Disabled = !*f.Enabled
	}
	if f.Keywords != nil {
		rule.Keywords = f.Keywords
	}
	if f.Conditions != nil {
		rule.Conditions = make([]rules.Condition, len(f.Conditions))
		for i, condition := range f.Conditions {
			rule.Conditions[i] = rules.Condition(condition)
		}
	}
	if f.Severity != nil {
		rule.Severity, err = rules.ParseSeverity(*f.Severity)
	}
	return govern.Explain(err)
}

type policyRule struct {
	ID         int64           `json:"id"`
	Name       string          `json:"name"`
	Kind       string          `json:"kind"`
	Severity   string          `json:"severity"`
	Scope      string          `json:"scope"`
	Action     rules.Action    `json:"action"`
	Enabled    bool            `json:"enabled"`
	Pattern    string          `json:"pattern,omitempty"`
	Keywords   []string        `json:"keywords,omitempty"`
	MinEntropy float64         `json:"min_entropy,omitempty"`
	Conditions []ruleCondition `json:"conditions,omitempty"`
	CreatedBy  string          `json:"created_by"`
	CreatedAt  time.Time       `json:"created_at"`
	UpdatedAt  time.Time       `json:"updated_at"`
}

func policyRuleOf(r govern.Rule) policyRule {
	shown := policyRule{
		ID: r.ID, Name: r.Name, Kind: r.Kind, Severity: r.Severity.String(), Scope: r.Scope, Action: r.Action, Enabled: !r.Disabled,
		Pattern: r.Pattern, Keywords: r.Keywords, MinEntropy: r.MinEntropy,
		CreatedBy: r.CreatedBy, CreatedAt: r.CreatedAt.Time(), UpdatedAt: r.UpdatedAt.Time(),
	}
	for _, condition := range r.Conditions {
		shown.Conditions = append(shown.Conditions, ruleCondition(condition))
	}
	return shown
}

type ruleID struct {
	ID int64 `path:"id"`
}

type ruleChange struct {
	ID   int64 `path:"id"`
	Body ruleFields
}

type ruleList struct {
	Rules []policyRule `json:"rules"`
}

type rulesImported struct {
	Added    int `json:"added"`
	Replaced int `json:"replaced"`
}

type policyPreview struct {
	Matches int64           `json:"matches"`
	Samples []previewSample `json:"samples"`
}

type previewSample struct {
	EntityPath string `json:"entity_path"`
	Key        string `json:"key"`
	AgentID    string `json:"agent_id"`
	Excerpt    string `json:"excerpt"`
	FindingID  int64  `json:"finding_id,omitempty"`
}

func previewReply(preview *govern.Preview, err error) (*Reply[policyPreview], error) {
	if err != nil {
		return nil, err
	}
	samples := make([]previewSample, len(preview.Samples))
	for i, s := range preview.Samples {
		samples[i] = previewSample{s.EntityPath, s.Key, s.AgentID, s.Excerpt, s.FindingID}
	}
	return &Reply[policyPreview]{policyPreview{preview.Matches, samples}}, nil
}

func ruleRoute(method, path, summary string) Route {
	return Route{Method: method, Path: Security + "/rules" + path, Permission: rbac.Investigate, Summary: summary, Tag: "Rules"}
}

// MountRules mounts the routes that manage and preview policy rules.
func MountRules(a *API, policies *govern.Service) {
	type one = Reply[policyRule]
	Register(a, ruleRoute(http.MethodGet, "", "List rules"),
		func(ctx context.Context, p rbac.Principal, _ *struct{}) (*Reply[ruleList], error) {
			stored, err := policies.Rules(ctx, p)
			list := make([]policyRule, len(stored))
			for i, rule := range stored {
				list[i] = policyRuleOf(rule)
			}
			return &Reply[ruleList]{ruleList{list}}, err
		})
	create := ruleRoute(http.MethodPost, "", "Add a rule, which applies to existing entries too")
	create.Status = http.StatusCreated
	Register(a, create, func(ctx context.Context, p rbac.Principal, in *struct{ Body ruleFields }) (*one, error) {
		var rule rules.Rule
		if err := in.Body.apply(&rule); err != nil {
			return nil, err
		}
		made, err := policies.CreateRule(ctx, p, rule)
		return &one{policyRuleOf(made)}, err
	})
	Register(a, ruleRoute(http.MethodPost, "/preview", "Count the entries that a rule would match"),
		func(ctx context.Context, p rbac.Principal, in *struct{ Body ruleFields }) (*Reply[policyPreview], error) {
			var rule rules.Rule
			if err := in.Body.apply(&rule); err != nil {
				return nil, err
			}
			return previewReply(policies.PreviewRule(ctx, p, rule, govern.Pace{}))
		})
	Register(a, ruleRoute(http.MethodGet, "/{id}", "Get a rule"),
		func(ctx context.Context, p rbac.Principal, in *ruleID) (*one, error) {
			rule, err := policies.Rule(ctx, p, in.ID)
			return &one{policyRuleOf(rule)}, err
		})
	Register(a, ruleRoute(http.MethodPatch, "/{id}", "Change a rule"),
		func(ctx context.Context, p rbac.Principal, in *ruleChange) (*one, error) {
			rule, err := policies.UpdateRule(ctx, p, in.ID, in.Body.apply)
			return &one{policyRuleOf(rule)}, err
		})
	Register(a, ruleRoute(http.MethodDelete, "/{id}", "Delete a rule"),
		func(ctx context.Context, p rbac.Principal, in *ruleID) (*struct{}, error) {
			return nil, policies.DeleteRule(ctx, p, in.ID)
		})
	mountRuleFile(a, policies)
}

func mountRuleFile(a *API, policies *govern.Service) {
	a.Raw(ruleRoute(http.MethodGet, "/export", "Export the rules as YAML"), handlers.ExportRules(policies))
	upload := ruleRoute(http.MethodPost, "/import", "Import the YAML file in the body, replacing rules of the same name")
	upload.Response = rulesImported{}
	a.Raw(upload, func(c echo.Context, p rbac.Principal) error {
		file, err := handlers.ReadBody(c)
		if err != nil {
			return err
		}
		parsed, err := govern.ParseRules(file)
		if err != nil {
			return err
		}
		done, err := policies.ImportRules(c.Request().Context(), p, parsed)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, rulesImported(done))
	})
}
