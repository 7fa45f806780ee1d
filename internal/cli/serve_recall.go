package cli

import "github.com/mnemowatch/mnemowatch/internal/core"

func attachRecall(*core.Core) {}

func serveRecall(*server) error { return nil }
