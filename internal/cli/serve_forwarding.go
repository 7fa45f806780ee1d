package cli

import "github.com/mnemowatch/mnemowatch/internal/core"

func attachForwarding(*core.Core) {}

func serveForwarding(*server) error { return nil }
