package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
)

func serveAccess(s *server) error {
	s.Access.RegisterWorkers(s.Jobs)
	api.MountHealth(s.API)
	handlers.MountSignIn(s.Router)
	return nil
}
