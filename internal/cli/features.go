package cli

// features are the parts of the server. Each builds its service, registers its workers and mounts
// its routes, in a file of its own.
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
