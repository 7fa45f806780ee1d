package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/internal/sso"
)

const lastSealTimeout = 3 * time.Second

func serveAccess(s *server) error {
	s.Access.PasswordsOff = s.Flags.SingleSignOn.NoPasswords
	s.Access.RegisterWorkers(s.Jobs)
	s.Audit = auditlog.New(s.Core, s.Log)
	s.Audit.RegisterWorkers(s.Jobs)
	s.Metrics.MustRegister(newStoreMetrics(s.DB))

	api.MountHealth(s.API)
	api.MountAudit(s.API, s.Audit)
	handlers.MountSignIn(s.Router, sso.New(s.Flags.SingleSignOn, s.PublicURL))
	handlers.MountAccount(s.Router)
	handlers.MountPeople(s.Router)
	handlers.MountKeys(s.Router)
	handlers.MountAudit(s.Router, s.Audit)
	return nil
}

// offerSetup prints the link that makes the first admin, if there is none.
func (s *server) offerSetup() error {
	token, err := s.Access.SetupToken(s.Context)
	if token != "" && err == nil {
		fmt.Fprintf(s.Console.Out, "\nOpen this one-time link within a day to create the first admin:\n\n  %s/setup/%s\n\n", s.PublicURL, token)
	}
	return err
}

// sealAuditLog leaves no event open to change while the server is down.
func (s *server) sealAuditLog() {
	ctx, cancel := context.WithTimeout(context.Background(), lastSealTimeout)
	defer cancel()
	if _, err := s.Audit.Seal(ctx); err != nil {
		s.Log.Warn("the newest audit events will be sealed at the next start", "error", err)
	}
}
