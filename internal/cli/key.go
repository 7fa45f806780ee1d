package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type keyCommands struct {
	Create keyCreateCommand `cmd:"" help:"Make an API key and print it, once."`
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
