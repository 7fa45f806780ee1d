package cli

// verifyCommands check what the server signed.
type verifyCommands struct{}
