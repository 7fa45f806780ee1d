package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/importer"
)

func serveSources(s *server) error {
	imports := importer.New(s.Core)
	imports.AddWorkers()
	handlers.MountSources(s.Router, imports)
	api.MountSources(s.API, imports)
	return nil
}
