package cli

import (
	"context"
	"fmt"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type providerCommands struct {
	Set    providerSetCommand    `cmd:"" help:"Set a provider. Its credential is read from stdin."`
	Remove providerRemoveCommand `cmd:"" help:"Remove a provider and its credential."`
}

type providerSetCommand struct {
	Kind proxy.Kind `arg:"" enum:"openai,anthropic" help:"The API that it speaks: openai or anthropic."`
	URL  string     `help:"Its base URL (default: the vendor's own)."`
	TenantFlags
}

func (*providerSetCommand) Help() string {
	return `Examples:

	printenv ANTHROPIC_API_KEY | mnemowatch provider set anthropic
	mnemowatch provider set openai --url https://models.example.com/v1 < key.txt`
}

func (c *providerSetCommand) Run(ctx context.Context, console *console) error {
	credential, err := console.readSecret("credential")
	if err != nil {
		return err
	}
	upstream, err := proxy.NewUpstream(c.Kind, c.URL, credential)
	if err != nil {
		return exitError{exitUsage, err}
	}
	return c.inTenant(ctx, true, func(store *core.Core, operator rbac.Principal) error {
		if err := proxy.NewProviders(store, nil).Set(ctx, operator, upstream); err != nil {
			return err
		}
		if _, refusal := (outbound.Guard{}).CheckURL("url", upstream.URL); refusal != nil {
			fmt.Fprintln(console.Err, "Note:", refusal)
		}
		_, err := fmt.Fprintf(console.Out, "%s calls now go to %s\n", c.Kind.Title(), upstream.URL)
		return err
	})
}

type providerRemoveCommand struct {
	Kind proxy.Kind `arg:"" enum:"openai,anthropic" help:"openai or anthropic."`
	TenantFlags
}

func (*providerRemoveCommand) Help() string { return "Example:\n\n\tmnemowatch provider remove openai" }

func (c *providerRemoveCommand) Run(ctx context.Context) error {
	return c.inTenant(ctx, c.Tenant == models.DefaultName, func(store *core.Core, operator rbac.Principal) error {
		return proxy.NewProviders(store, nil).Remove(ctx, operator, c.Kind)
	})
}
