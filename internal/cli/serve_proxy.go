package cli

import (
	"errors"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
)

// ProxyFlags are the server's settings for the provider proxy.
type ProxyFlags struct {
	KeepRequestsDays int `env:"MNEMOWATCH_KEEP_REQUESTS_DAYS" default:"30" group:"Retention" help:"Forget the receipts of proxied model calls after this many days, or with 0 never."`
}

func (f ProxyFlags) checkRequestDays() error {
	if f.KeepRequestsDays < 0 || f.KeepRequestsDays > 36_500 {
		return errors.New("--keep-requests-days takes 1 to 36500 days, or 0 to keep for ever")
	}
	return nil
}

func serveProxy(s *server) error {
	providers := proxy.NewProviders(s.Core, &s.Outbound)
	s.Calls = proxy.New(s.Core, s.Recall, s.Flags.KeepRequestsDays)
	s.Calls.RegisterWorkers(s.Jobs)
	s.Relay = proxy.NewRelay(s.Outbound, s.Log, s.Limits.RequestBytes)
	handlers.MountProxy(s.Router, providers, s.Calls)
	api.MountRelay(s.API, s.Relay, providers, s.Calls)
	api.MountLocalProxy(s.API, s.Calls)
	api.MountRequestReceipts(s.API, s.Calls)
	return nil
}
