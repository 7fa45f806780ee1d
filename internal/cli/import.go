package cli

// importCommands find and read the stores that agents already have.
type importCommands struct{}
