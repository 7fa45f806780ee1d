package cli

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// completionCommand prints what makes a shell ask this program for completions.
type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `Examples:

	source <(mnemowatch completion bash)
	mnemowatch completion fish > ~/.config/fish/completions/mnemowatch.fish`
}

func (c *completionCommand) Run(console *console) error {
	const bash = "complete -o default -C mnemowatch mnemowatch"
	script := map[string]string{
		"bash": bash,
		"zsh":  "autoload -U +X compinit bashcompinit && compinit && bashcompinit\n" + bash,
		"fish": "complete -c mnemowatch -a '(env COMP_LINE=(commandline -cp) mnemowatch)'",
	}[c.Shell]
	_, err := fmt.Fprintln(console.Out, script)
	return err
}

// answerShell prints completions and exits, if a shell asked for them.
func answerShell(parser *kong.Kong) {
	if os.Getenv("COMP_LINE") != "" {
		kongplete.Complete(parser)
	}
}
