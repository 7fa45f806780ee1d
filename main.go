// Command mnemowatch is a self-hosted security layer for AI agents' memory.
package main

import (
	"os"

	"github.com/mnemowatch/mnemowatch/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
