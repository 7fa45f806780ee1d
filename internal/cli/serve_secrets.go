package cli

import (
	"time"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/credentials"
	"github.com/mnemowatch/mnemowatch/internal/liveness"
)

// SecretsFlags limit what the server does with the secrets that it finds.
type SecretsFlags struct {
	NoLiveness bool `env:"MNEMOWATCH_NO_LIVENESS" group:"Network" help:"Never send a found key to its vendor, whatever a tenant's settings say. --demo implies it."`
}

func serveSecrets(s *server) error {
	var client liveness.Client
	if !s.Flags.NoLiveness && !s.Flags.Demo {
		client = s.Outbound.Client()
	}
	service := credentials.New(s.Core, client)
	service.AddWorkers(time.Minute)
	if s.Flags.Demo {
		service.ExemptFound()
	}
	handlers.MountSecrets(s.Router, service)
	api.MountSecrets(s.API, service)
	return nil
}
