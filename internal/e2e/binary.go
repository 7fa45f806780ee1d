// Package e2e lets tests use mnemowatch as its users do: the real binary, over real sockets.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for anything. It is generous, for loaded machines.
const Patience = 90 * time.Second

var buildDir string

var build = sync.OnceValues(func() (string, error) {
	if buildDir == "" {
		return "", errors.New("the package's TestMain must call e2e.Main")
	}
	// go test caches a result until something that the test itself read changes, so it reads the tree.
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	binary := filepath.Join(buildDir, "mnemowatch")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-buildvcs=false", "-o", binary, "github.com/mnemowatch/mnemowatch").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building mnemowatch: %w\n%s", err, output)
	}
	return binary, nil
})

// Main runs a package's tests and then removes the binary that they shared.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "mnemowatch-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// Command prepares to run the binary, which is built on first use. Settings in the developer's
// environment do not reach it.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(binary, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "MNEMOWATCH_") || strings.HasPrefix(setting, "DATABASE_URL=")
	})
	// Whatever a test switches on, its fake keys must never reach a real vendor.
	command.Env = append(command.Env, "XDG_DATA_HOME="+t.TempDir(), "MNEMOWATCH_NO_LIVENESS=true")
	return command
}

// A Result is how a command ended.
type Result struct {
	Out, Err string
	Status   int
}

// Run runs the binary to its end.
func Run(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	var out, errs bytes.Buffer
	command := Command(t, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &errs
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{out.String(), errs.String(), command.ProcessState.ExitCode()}
}

// Eventually waits for a condition, and fails the test if it never holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
