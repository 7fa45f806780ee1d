package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/purge"
)

func servePurge(s *server) error {
	s.Purge = purge.New(s.Core)
	s.Purge.AddWorkers()
	handlers.MountDeletions(s.Router, s.Purge)
	api.MountDeletions(s.API, s.Purge)
	return nil
}
