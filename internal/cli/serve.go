package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/outbound"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/retention"
	"github.com/mnemowatch/mnemowatch/internal/sso"
)

const lastSealTimeout = 3 * time.Second

// serverCommands run the server and administer its people and keys.
type serverCommands struct {
	Serve serveCommand `cmd:"" help:"Run the dashboard and the API."`
	User  userCommands `cmd:"" help:"Manage the people who sign in."`
	Key   keyCommands  `cmd:"" help:"Manage API keys."`
}

// serveCommand holds the server's flags. A feature with flags of its own embeds them here.
type serveCommand struct {
	NetworkFlags
	Demo              bool     `env:"MNEMOWATCH_DEMO" help:"Fill the store with an example company's memory. It is thrown away at exit unless --data is given."`
	AllowDestinations []string `env:"MNEMOWATCH_ALLOW_DESTINATIONS" placeholder:"CIDR" group:"Network" help:"Private, loopback or plain-HTTP addresses that integrations and providers may use."`
	NoLiveness        bool     `env:"MNEMOWATCH_NO_LIVENESS" group:"Network" help:"Never send a found key to its vendor, whatever a tenant's settings say. --demo implies it."`
	LogFlags
	SingleSignOn sso.Settings `embed:""`
	recall.EmbeddingSettings
	StoreFlags
	limits.Limits
	Retention retention.Periods `embed:""`
}

func (*serveCommand) Help() string {
	return `The first start prints a one-time link that makes the first admin.

Examples:

	mnemowatch serve --demo
	mnemowatch serve --addr 0.0.0.0:8741 --public-url https://memory.example.com --trusted-proxies 10.0.0.5`
}

// server is what a feature is mounted on.
type server struct {
	*core.Core
	Flags *serveCommand
	// Context ends when the server is told to stop.
	Context context.Context
	Console *console
	Log     *slog.Logger
	Metrics *prometheus.Registry
	// PublicURL is where people reach the server, with no slash at its end.
	PublicURL string
	// Outbound guards requests to addresses that users enter.
	Outbound outbound.Guard

	Access *access.Service
	Audit  *auditlog.Service
	Purge  *purge.Service
	Relay  *proxy.Relay
	Calls  *proxy.Service
	Router *handlers.Router
	API    *api.API
	Recall *recall.Service
}

func (c *serveCommand) Validate() error {
	if min(int64(c.ValueBytes), c.RequestBytes, int64(c.JSONDepth), int64(c.NameBytes), int64(c.KeyRate)) < 1 {
		return errors.New("each --max-… limit must be 1 or more")
	}
	if _, err := outbound.NewGuard(c.AllowDestinations); err != nil {
		return err
	}
	return errors.Join(c.check(), c.SingleSignOn.Check(), c.Retention.Check())
}

func (c *serveCommand) Run(ctx context.Context, console *console) error {
	listeners, err := c.listen(ctx)
	if err != nil {
		return err
	}
	defer listeners.close()
	if c.Demo && c.Data == "" {
		// DATABASE_URL may be set for a real store, which example data must never enter.
		c.DatabaseURL = ""
		if c.Data, err = os.MkdirTemp("", "mnemowatch-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(c.Data)
	}
	store, err := c.open(ctx, c.Limits)
	if err != nil {
		return err
	}
	defer store.Close()
	s, err := c.assemble(ctx, console, store, listeners.publicURL)
	if err != nil {
		return err
	}
	if err := s.offerSetup(); err != nil {
		return err
	}
	defer s.sealAuditLog()
	stopJobs, err := s.Jobs.Start(ctx, s.Log)
	if err != nil {
		return err
	}
	defer stopJobs()
	defer s.Relay.Wait()
	return listeners.serve(s)
}

// assemble builds the server with every feature mounted.
func (c *serveCommand) assemble(ctx context.Context, console *console, store *core.Core, publicURL *url.URL) (s *server, err error) {
	s = &server{Core: store, Flags: c, Context: ctx, Console: console, Log: c.logger(console.Err), Metrics: prometheus.NewRegistry(), PublicURL: publicURL.String()}
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if s.Outbound, err = outbound.NewGuard(c.AllowDestinations); err != nil {
		return nil, err
	}
	s.Access = access.New(store)
	s.Router, err = handlers.NewRouter(handlers.Config{Store: store, Access: s.Access, Log: s.Log, Metrics: s.Metrics, PublicURL: publicURL, Proxies: c.TrustedProxies})
	if err != nil {
		return nil, err
	}
	s.API = api.New(s.Router)
	for _, mount := range features {
		if err := mount(s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// offerSetup prints the link that makes the first admin, if there is none.
func (s *server) offerSetup() error {
	token, err := s.Access.SetupToken(s.Context)
	if token != "" && err == nil {
		fmt.Fprintf(s.Console.Out, "\nOpen this one-time link within a day to create the first admin:\n\n  %s/setup/%s\n\n", s.PublicURL, token)
	}
	return err
}

// sealAuditLog leaves no event open to change while the server is down.
func (s *server) sealAuditLog() {
	ctx, cancel := context.WithTimeout(context.Background(), lastSealTimeout)
	defer cancel()
	if _, err := s.Audit.Seal(ctx); err != nil {
		s.Log.Warn("the newest audit events will be sealed at the next start", "error", err)
	}
}
