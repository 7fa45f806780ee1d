package cli

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/demo"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// serveDemo comes after every other feature, so that all of them see the demo's writes.
func serveDemo(s *server) error {
	if !s.Flags.Demo {
		return nil
	}
	operator, err := s.Operator(s.Context, models.DefaultName, models.DefaultName)
	if err != nil {
		return err
	}
	coverage, err := triage.New(s.Core).Coverage(s.Context, operator)
	if err != nil {
		return err
	}
	if coverage.HasMemory {
		fmt.Fprintln(s.Console.Err, "This store already holds memory, so no example data was added. Sign in as before, or run `mnemowatch user create`.")
		return nil
	}
	if err := demo.Fill(s.Context, s.Core, operator); err != nil {
		return err
	}
	if err := demo.Converse(s.Context, s.Calls.For(operator)); err != nil {
		return err
	}
	key, err := s.Access.CreateKey(s.Context, operator, access.KeyRequest{Name: "demo", Scopes: rbac.Scopes(), Namespace: models.DefaultName})
	if err != nil {
		return err
	}
	password := strings.ToLower(rand.Text())
	if _, err := s.Access.CreateUser(s.Context, operator, demo.Admin, password, rbac.Admin); fault.From(err) != nil {
		password = "(unchanged)"
	} else if err != nil {
		return err
	}
	fmt.Fprintf(s.Console.Out, "\nThe demo is ready. Sign in at %s/login\n\n  Email:    %s\n  Password: %s\n  API key:  %s\n\n", s.PublicURL, demo.Admin, password, key.Token)
	return nil
}
