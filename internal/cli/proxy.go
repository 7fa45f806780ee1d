package cli

// proxyCommands relay requests to model providers.
type proxyCommands struct{}
