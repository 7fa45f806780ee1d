package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize/english"
	"github.com/google/uuid"

	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/mcp"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/internal/recall"
)

// recallCommands serve recall outside the server.
type recallCommands struct {
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Serve memory to one MCP client on stdin and stdout."`
	Reindex reindexCommand `cmd:"" help:"Rebuild the search indexes from the stored entries."`
}

type mcpCommand struct {
	APIKey string `name:"api-key" env:"MNEMOWATCH_API_KEY,AMFS_API_KEY" placeholder:"KEY" help:"The API key to act with. Prefer the variable: other users can see flags."`
	Agent  string `env:"MNEMOWATCH_AGENT" placeholder:"ID" help:"The agent to act as (default: the key's)."`
	StoreFlags
	limits.Limits
}

func (*mcpCommand) Help() string {
	return `It opens the store itself, so no server need run. The key's scopes say which tools work.

Example:

	MNEMOWATCH_API_KEY=$(mnemowatch key create editor --scopes memory:read,memory:write) mnemowatch mcp`
}

func (c *mcpCommand) Validate() error {
	if c.APIKey == "" {
		return errors.New("set MNEMOWATCH_API_KEY to a key from: mnemowatch key create NAME --scopes memory:read,memory:write")
	}
	return nil
}

func (c *mcpCommand) Run(ctx context.Context, console *console) error {
	store, err := c.open(ctx, c.Limits)
	if err != nil {
		return err
	}
	defer store.Close()
	keys, session := access.New(store), "mcp-"+uuid.NewString()
	door := mcp.Door{
		Unmarshal: api.Unmarshal,
		// The key is looked up for each call, so that revoking it takes effect at once.
		Caller: func(ctx context.Context) (memory.Caller, error) {
			p, err := keys.Authenticate(ctx, c.APIKey)
			return memory.Caller{Principal: p, AgentID: c.Agent, SessionID: session}, err
		},
		Explain: func(_ context.Context, err error) *fault.Error {
			if fault.From(err) == nil {
				fmt.Fprintf(console.Err, "mnemowatch: %v\n", err)
			}
			return cmp.Or(fault.From(err), fault.New(http.StatusInternalServerError, "Something went wrong. The MCP server's log has the cause."))
		},
	}
	if _, err := door.Caller(ctx); err != nil {
		return fmt.Errorf("checking MNEMOWATCH_API_KEY against this store (--data or --database-url): %w", err)
	}
	services := mcp.Services{Memory: store.Memory, Recall: recall.New(store), Purge: purge.New(store)}
	if err := mcp.New(services, door).Serve(ctx, console.In, console.Out); ctx.Err() == nil {
		return err
	}
	return nil
}

type reindexCommand struct{ StoreFlags }

func (*reindexCommand) Help() string {
	return "It changes no memory and no answer, and the server may keep running.\n\nExample:\n\n\tmnemowatch reindex --data /var/lib/mnemowatch"
}

func (c *reindexCommand) Run(ctx context.Context, console *console) error {
	store, err := c.open(ctx, limits.Default())
	if err != nil {
		return err
	}
	defer store.Close()
	count, err := recall.Reindex(ctx, store)
	if err == nil {
		fmt.Fprintf(console.Out, "Reindexed %s.\n", english.Plural(count, "entry", "entries"))
	}
	return err
}
