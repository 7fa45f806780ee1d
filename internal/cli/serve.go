package cli

import "github.com/mnemowatch/mnemowatch/internal/core"

// serverCommands run the server and administer its people and keys.
type serverCommands struct{}

// server is what a feature is mounted on.
type server struct {
	*core.Core
}
