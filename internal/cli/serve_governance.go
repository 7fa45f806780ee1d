package cli

func serveGovernance(*server) error { return nil }
