package cli

import (
	"time"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/handlers/api"
	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/internal/credentials"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/internal/liveness"
	"github.com/mnemowatch/mnemowatch/internal/mcp"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/internal/retention"
	"github.com/mnemowatch/mnemowatch/internal/siem"
	"github.com/mnemowatch/mnemowatch/internal/sso"
	"github.com/mnemowatch/mnemowatch/internal/triage"
)

// features are the parts of the server. Each builds its service, registers its workers and mounts
// its routes.
var features = []func(*server) error{
	serveAccess,
	serveMemory,
	serveDashboard,
	serveGovernance,
	serveResponse,
	serveSecrets,
	serveSources,
	serveForwarding,
	servePurge,
	serveRecall,
	serveProxy,
	serveRetention,
	// Last, so that every other feature hears of its writes.
	serveDemo,
}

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

func serveMemory(s *server) error {
	api.MountEntries(s.API, s.Memory)
	api.MountActivities(s.API, s.Memory)
	api.MountScans(s.API, s.Scans)
	return nil
}

func serveDashboard(s *server) error {
	service := triage.New(s.Core)
	handlers.MountOverview(s.Router, service)
	handlers.MountFindings(s.Router, service)
	handlers.MountMemory(s.Router, service)
	api.MountFindings(s.API, service)
	return nil
}

func serveGovernance(s *server) error {
	policies := govern.New(s.Core)
	handlers.MountRules(s.Router, policies)
	handlers.MountAllowlist(s.Router, policies)
	handlers.MountSettings(s.Router, policies)
	api.MountRules(s.API, policies)
	api.MountAllowlist(s.API, policies)
	api.MountSettings(s.API, policies)
	return nil
}

func serveResponse(s *server) error {
	service := respond.New(s.Core)
	handlers.MountRadius(s.Router, service)
	handlers.MountAgents(s.Router, service, s.Access)
	api.MountResponse(s.API, service)
	api.MountAgents(s.API, service, s.Access)
	return nil
}

func serveSecrets(s *server) error {
	var client liveness.Client
	if !s.Flags.NoLiveness && !s.Flags.Demo {
		client = s.Outbound.Client()
	}
	service := credentials.New(s.Core, client)
	service.AddWorkers(time.Minute)
	if s.Flags.Demo {
		service.ExemptFound()
	}
	handlers.MountSecrets(s.Router, service)
	api.MountSecrets(s.API, service)
	return nil
}

func serveSources(s *server) error {
	imports := importer.New(s.Core)
	imports.AddWorkers()
	handlers.MountSources(s.Router, imports)
	api.MountSources(s.API, imports)
	return nil
}

func serveForwarding(s *server) error {
	forwarding := siem.New(s.Core, s.Outbound, s.PublicURL)
	forwarding.AddWorkers()
	handlers.MountIntegrations(s.Router, forwarding)
	api.MountIntegrations(s.API, forwarding)
	return s.Metrics.Register(forwarding.Metrics())
}

func servePurge(s *server) error {
	s.Purge = purge.New(s.Core)
	s.Purge.AddWorkers()
	handlers.MountDeletions(s.Router, s.Purge)
	api.MountDeletions(s.API, s.Purge)
	return nil
}

func serveRecall(s *server) error {
	s.Recall = recall.New(s.Core)
	if err := s.Recall.UseEmbeddings(s.Context, s.Flags.EmbeddingSettings, s.Outbound, s.Log); err != nil {
		return err
	}
	s.Recall.Register()
	api.MountRecall(s.API, s.Recall)
	api.MountMCP(s.API, mcp.Services{Memory: s.Memory, Recall: s.Recall, Purge: s.Purge})
	handlers.MountRecall(s.Router, s.Recall)
	return nil
}

func serveProxy(s *server) error {
	providers := proxy.NewProviders(s.Core, &s.Outbound)
	s.Calls = proxy.New(s.Core, s.Recall, s.Flags.Retention.RequestDays)
	s.Calls.RegisterWorkers(s.Jobs)
	s.Relay = proxy.NewRelay(s.Outbound, s.Log, s.Limits.RequestBytes)
	handlers.MountProxy(s.Router, providers, s.Calls)
	api.MountRelay(s.API, s.Relay, providers, s.Calls)
	api.MountLocalProxy(s.API, s.Calls)
	api.MountRequestReceipts(s.API, s.Calls)
	return nil
}

func serveRetention(s *server) error {
	retention.Register(s.DB, s.Jobs, s.Flags.Retention)
	return nil
}
