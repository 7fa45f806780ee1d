package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/respond"
)

func serveResponse(s *server) error {
	service := respond.New(s.Core)
	handlers.MountRadius(s.Router, service)
	handlers.MountAgents(s.Router, service, s.Access)
	api.MountResponse(s.API, service)
	api.MountAgents(s.API, service, s.Access)
	return nil
}
