package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
)

// Password is that of everyone whom User makes.
const Password = "a password for tests"

// A Server is a running `mnemowatch serve`.
type Server struct {
	URL   string
	Store database.Config

	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}
	output  string
}

// Each runs test against a server on each database.
func Each(t *testing.T, test func(t *testing.T, server *Server), flags ...string) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, store database.Config) { test(t, Start(t, store, flags...)) })
}

// Start serves a store on a free port until the test ends. Starting it again gives a second node,
// or after Stop or Kill a restart.
func Start(t testing.TB, store database.Config, flags ...string) *Server {
	t.Helper()
	return Launch(t, store, flags...).Ready()
}

// Launch is Start that does not wait for the server to listen.
func Launch(t testing.TB, store database.Config, flags ...string) *Server {
	t.Helper()
	s := &Server{Store: store, t: t, exited: make(chan struct{}), output: filepath.Join(t.TempDir(), "output")}
	output, err := os.Create(s.output)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	s.command = Command(t, slices.Concat([]string{"serve", "--addr", "127.0.0.1:0"}, StoreFlags(s.Store), flags)...)
	s.command.Stdout, s.command.Stderr = output, output
	if err := s.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(s.exited)
		_ = s.command.Wait()
	}()
	t.Cleanup(func() {
		s.Kill()
		if printed := s.Output(); t.Failed() {
			t.Logf("the server's output ends:\n%s", printed[max(0, len(printed)-4000):])
		}
	})
	return s
}

// Ready waits for the server to listen.
func (s *Server) Ready() *Server {
	s.t.Helper()
	s.URL = s.Printed(`listening on (\S+)\n`)
	return s
}

// StoreFlags name a store on the command line.
func StoreFlags(store database.Config) (flags []string) {
	if store.Dir != "" {
		flags = append(flags, "--data", store.Dir)
	}
	if store.URL != "" {
		flags = append(flags, "--database-url", store.URL)
	}
	return flags
}

// Output is all that the server has printed and logged.
func (s *Server) Output() string {
	s.t.Helper()
	printed, err := os.ReadFile(s.output)
	if err != nil {
		s.t.Fatal(err)
	}
	return string(printed)
}

// Printed waits for the output to match a pattern, and returns the pattern's last group.
func (s *Server) Printed(pattern string) string {
	s.t.Helper()
	var match []string
	wanted := regexp.MustCompile(pattern)
	Eventually(s.t, "the server to print "+pattern, func() bool {
		ended := s.ended()
		if match = wanted.FindStringSubmatch(s.Output()); match == nil && ended {
			s.t.Fatalf("the server ended without printing %s", pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

func (s *Server) ended() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// Pid is the server's process id.
func (s *Server) Pid() int { return s.command.Process.Pid }

// Terminate asks the server to stop, and does not wait.
func (s *Server) Terminate() { _ = s.command.Process.Signal(syscall.SIGTERM) }

// Wait waits for the server to end, and returns its exit status.
func (s *Server) Wait() int {
	s.t.Helper()
	Eventually(s.t, "the server to end", s.ended)
	return s.command.ProcessState.ExitCode()
}

// Stop ends the server gracefully, and returns its exit status.
func (s *Server) Stop() int {
	s.t.Helper()
	s.Terminate()
	return s.Wait()
}

// Kill ends the server as kill -9 does.
func (s *Server) Kill() {
	_ = s.command.Process.Kill()
	<-s.exited
}

// Run runs a command on the server's store.
func (s *Server) Run(stdin string, args ...string) Result {
	s.t.Helper()
	return Run(s.t, stdin, slices.Concat(args, StoreFlags(s.Store))...)
}

// Must is Run for a command that has to succeed. It returns what the command printed, trimmed.
func (s *Server) Must(stdin string, args ...string) string {
	s.t.Helper()
	result := s.Run(stdin, args...)
	if result.Status != 0 {
		s.t.Fatalf("mnemowatch %s: exit status %d: %s", strings.Join(args, " "), result.Status, result.Err)
	}
	return strings.TrimSpace(result.Out)
}

// Key makes an API key with comma-separated scopes, and returns a client that sends it.
func (s *Server) Key(name, scopes string, flags ...string) *Client {
	s.t.Helper()
	return s.WithKey(s.Must("", append([]string{"key", "create", name, "--scopes", scopes}, flags...)...))
}

// User makes a person, and returns a client that is signed in as them.
func (s *Server) User(email, role string, flags ...string) *Client {
	s.t.Helper()
	s.Must(Password, append([]string{"user", "create", email, "--role", role}, flags...)...)
	return s.SignIn(email, Password)
}

// PID is the server's process id.
func (s *Server) PID() int { return s.command.Process.Pid }
