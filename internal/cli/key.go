package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type keyCommands struct {
	Create keyCreateCommand `cmd:"" help:"Make an API key and print it, once."`
	List   keyListCommand   `cmd:"" help:"List a tenant's API keys."`
	Rotate keyRotateCommand `cmd:"" help:"Replace an API key, and print the new one."`
	Revoke keyRevokeCommand `cmd:"" help:"Stop an API key from working."`
}

type keyCreateCommand struct {
	Name      string   `arg:"" help:"What the key is for. It stands in for the agent when a caller names none."`
	Scopes    []string `required:"" placeholder:"SCOPE" help:"Any of memory:read, memory:write, memory:delete, memory:partition, receipt:read, proxy, security."`
	Namespace string   `default:"default" help:"Namespace that the key reads and writes."`
	Agent     string   `placeholder:"ID" help:"The only agent that the key may act as."`
	Expires   string   `placeholder:"WHEN" help:"When the key stops working: 90d, 12h, or a date such as 2030-01-31 (default: never)."`
	TenantFlags
}

func (*keyCreateCommand) Help() string {
	return `Example:

	mnemowatch key create support-bot --scopes memory:read,memory:write --agent support-bot --expires 90d`
}

func (c *keyCreateCommand) Run(ctx context.Context, console *console) (err error) {
	request := access.KeyRequest{Name: c.Name, Namespace: c.Namespace, Agent: c.Agent}
	for scope := range strings.FieldsSeq(strings.ToLower(strings.Join(c.Scopes, " "))) {
		request.Scopes = append(request.Scopes, rbac.Permission(scope))
	}
	if request.ExpiresAt, err = access.ParseExpiry(c.Expires, time.Now()); err == nil {
		err = request.Check()
	}
	if err != nil {
		return exitError{exitUsage, err}
	}
	return c.administer(ctx, func(service *access.Service, operator rbac.Principal) error {
		key, err := service.CreateKey(ctx, operator, request)
		if err == nil {
			_, err = fmt.Fprintln(console.Out, key.Token)
		}
		return err
	})
}

type keyListCommand struct{ TenantFlags }

func (*keyListCommand) Help() string { return "Example:\n\n\tmnemowatch key list --tenant acme" }

func (c *keyListCommand) Run(ctx context.Context, console *console) error {
	return c.administerExisting(ctx, func(service *access.Service, operator rbac.Principal) error {
		keys, err := service.Keys(ctx, operator)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(console.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tNAME\tENDS IN\tSTATE\tNAMESPACE\tAGENT\tSCOPES\tLAST USED\tEXPIRES")
		for _, key := range keys {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", key.ID, key.Name, key.Hint, key.State(), key.Namespace,
				cmp.Or(key.AgentID, "any"), key.Effective(), timeOrNever(key.LastUsedAt), timeOrNever(key.ExpiresAt))
		}
		return table.Flush()
	})
}

type keyRotateCommand struct {
	Key     string        `arg:"" help:"The key's id, or its name."`
	Overlap time.Duration `default:"0s" help:"How long the old key goes on working, such as 1h."`
	TenantFlags
}

func (*keyRotateCommand) Help() string {
	return "Example:\n\n\tmnemowatch key rotate support-bot --overlap 1h"
}

func (c *keyRotateCommand) Run(ctx context.Context, console *console) error {
	return c.administerExisting(ctx, func(service *access.Service, operator rbac.Principal) error {
		id, err := service.KeyNamed(ctx, operator, c.Key)
		if err != nil {
			return err
		}
		key, err := service.RotateKey(ctx, operator, id, c.Overlap)
		if err == nil {
			_, err = fmt.Fprintln(console.Out, key.Token)
		}
		return err
	})
}

type keyRevokeCommand struct {
	Key string `arg:"" help:"The key's id, or its name."`
	TenantFlags
}

func (*keyRevokeCommand) Help() string { return "Example:\n\n\tmnemowatch key revoke support-bot" }

func (c *keyRevokeCommand) Run(ctx context.Context, console *console) error {
	return c.administerExisting(ctx, func(service *access.Service, operator rbac.Principal) error {
		id, err := service.KeyNamed(ctx, operator, c.Key)
		if err != nil {
			return err
		}
		if err = service.RevokeKey(ctx, operator, id); err == nil {
			fmt.Fprintf(console.Out, "Revoked key %d.\n", id)
		}
		return err
	})
}
