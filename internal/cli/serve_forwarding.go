package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/siem"
)

func attachForwarding(store *core.Core) { siem.Attach(store) }

func serveForwarding(s *server) error {
	forwarding := siem.New(s.Core, s.Outbound, s.PublicURL)
	forwarding.AddWorkers()
	handlers.MountIntegrations(s.Router, forwarding)
	api.MountIntegrations(s.API, forwarding)
	return s.Metrics.Register(forwarding.Metrics())
}
