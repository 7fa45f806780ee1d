package cli

// recallCommands serve and rebuild recall.
type recallCommands struct{}
