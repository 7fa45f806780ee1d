package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/govern"
)

func serveGovernance(s *server) error {
	policies := govern.New(s.Core)
	handlers.MountRules(s.Router, policies)
	handlers.MountAllowlist(s.Router, policies)
	handlers.MountSettings(s.Router, policies)
	api.MountRules(s.API, policies)
	api.MountAllowlist(s.API, policies)
	api.MountSettings(s.API, policies)
	return nil
}
