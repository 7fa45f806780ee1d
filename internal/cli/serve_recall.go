package cli

import (
	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/mcp"
	"github.com/mnemowatch/mnemowatch/internal/recall"
)

func attachRecall(store *core.Core) { recall.Attach(store) }

func serveRecall(s *server) error {
	s.Recall = recall.New(s.Core)
	if err := s.Recall.UseEmbeddings(s.Context, s.Flags.EmbeddingSettings, s.Outbound, s.Log); err != nil {
		return err
	}
	s.Recall.Register()
	api.MountRecall(s.API, s.Recall)
	api.MountMCP(s.API, mcp.Services{Memory: s.Memory, Recall: s.Recall, Purge: s.Purge})
	handlers.MountRecall(s.Router, s.Recall)
	return nil
}
