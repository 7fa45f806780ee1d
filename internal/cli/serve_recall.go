package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/recall"
)

func attachRecall(store *core.Core) { recall.Attach(store) }

func serveRecall(s *server) error {
	s.Recall = recall.New(s.Core)
	s.Recall.Register()
	api.MountRecall(s.API, s.Recall)
	return nil
}
