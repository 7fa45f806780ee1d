package cli

func serveProxy(*server) error { return nil }
