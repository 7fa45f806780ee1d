package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func completions(t *testing.T, line string) []string {
	shell := e2e.Command(t)
	shell.Env = append(shell.Env, "COMP_LINE=mnemowatch "+line)
	offered, err := shell.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(offered))
}

func TestEveryCommandCompletesAndHasAnExample(t *testing.T) {
	if offered := completions(t, "scan --for"); !slices.Equal(offered, []string{"--format"}) {
		t.Errorf("scan --for completes to %q", offered)
	}
	pending := completions(t, "")
	if !slices.Contains(pending, "serve") {
		t.Fatalf("the commands complete to %q", pending)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		command := pending[0]
		help := e2e.Run(t, "", append(strings.Fields(command), "--help")...).Out
		if strings.Contains(help, "\nCommands:") {
			for _, below := range completions(t, command+" ") {
				pending = append(pending, command+" "+below)
			}
		} else if !strings.Contains(help, "Example") {
			t.Errorf("mnemowatch %s --help shows no example", command)
		}
	}
}
