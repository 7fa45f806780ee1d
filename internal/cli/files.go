package cli

// fileCommands work on files, with no server and no database.
type fileCommands struct{}
