package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"github.com/adrg/xdg"

	"github.com/mnemowatch/mnemowatch/internal/proxy/local"
)

// proxyCommands relay requests to model providers.
type proxyCommands struct {
	Provider providerCommands   `cmd:"" help:"Set the model providers that the server relays to."`
	Proxy    localProxyCommands `cmd:"" help:"Relay model calls from this machine, with memory from a server."`
}

type localProxyCommands struct {
	Run  proxyRunCommand  `cmd:"" default:"withargs" help:"Run the local proxy (the default)."`
	Init proxyInitCommand `cmd:"" help:"Write a config file to fill in, and print its client token."`
}

func (*localProxyCommands) Help() string {
	return "Example:\n\n\tmnemowatch proxy init\n\tmnemowatch proxy --addr 127.0.0.1:8765"
}

// ProxyFileFlags name the local proxy's config file.
type ProxyFileFlags struct {
	Config string `env:"MNEMOWATCH_PROXY_CONFIG" placeholder:"FILE" help:"Config file (default: mnemowatch/proxy.toml in your config directory)."`
}

func (f ProxyFileFlags) path() string {
	return cmp.Or(f.Config, filepath.Join(xdg.ConfigHome, "mnemowatch", "proxy.toml"))
}

type proxyInitCommand struct{ ProxyFileFlags }

func (*proxyInitCommand) Help() string {
	return "Example:\n\n\tmnemowatch proxy init --config proxy.toml"
}

func (c *proxyInitCommand) Run(console *console) error {
	token, err := local.Create(c.path())
	if err != nil {
		return err
	}
	fmt.Fprintf(console.Err, "Wrote %s. Fill in the server's key and a provider's credential, then run mnemowatch proxy.\nYour applications' API key:\n", c.path())
	_, err = fmt.Fprintln(console.Out, token)
	return err
}

type proxyRunCommand struct {
	ProxyFileFlags
	Addr              string   `env:"MNEMOWATCH_PROXY_ADDR" default:"127.0.0.1:8765" help:"Loopback address to listen on."`
	AllowDestinations []string `env:"MNEMOWATCH_ALLOW_DESTINATIONS" placeholder:"CIDR" help:"Private, loopback or plain-HTTP addresses that providers and the memory server may use."`
	MaxRequestBytes   int64    `env:"MNEMOWATCH_MAX_REQUEST_BYTES" default:"33554432" help:"Largest request."`
	LogFlags
}

func (*proxyRunCommand) Help() string {
	return `The provider's credential stays in the config file, and goes only to the provider.

Example:

	mnemowatch proxy --config proxy.toml --allow-destinations 10.0.0.0/8`
}

func (c *proxyRunCommand) Validate() error {
	if c.MaxRequestBytes < 1 {
		return errors.New("--max-request-bytes must be 1 or more")
	}
	return local.CheckAddr(c.Addr)
}

func (c *proxyRunCommand) Run(ctx context.Context, console *console) error {
	config, err := local.Load(c.path(), asSaved)
	if err != nil {
		return err
	}
	log := c.logger(console.Err)
	relay, err := local.New(config, c.AllowDestinations, log, c.MaxRequestBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", c.path(), err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Addr)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --addr HOST:PORT", err)
	}
	defer relay.Wait()
	web, failed := newHTTPServer(relay, log), make(chan error, 1)
	defer web.Close()
	go func() { failed <- web.Serve(listener) }()
	fmt.Fprintf(console.Out, "mnemowatch proxy is listening on http://%s\n", listener.Addr())
	return untilStopped(ctx, web, failed, log)
}
