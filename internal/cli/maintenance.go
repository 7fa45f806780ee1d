package cli

// maintenanceCommands keep the store safe.
type maintenanceCommands struct{}
