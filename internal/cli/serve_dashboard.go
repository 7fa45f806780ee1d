package cli

func serveDashboard(*server) error { return nil }
