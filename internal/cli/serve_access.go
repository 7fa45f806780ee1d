package cli

func serveAccess(*server) error { return nil }
